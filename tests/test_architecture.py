"""docs/architecture.md is true of the package."""

import ast
import re
import sys
from pathlib import Path

import bayesrapm as br

PACKAGE = Path(br.__file__).parent
PAGE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")
SOURCES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py")}


def classes_met(job):
    """The package's classes whose code the job runs, and those of which it makes instances."""
    run, made = set(), set()

    def watch(frame, event, _):
        owner = frame.f_globals.get(frame.f_code.co_qualname.split(".")[0])
        if event == "call" and isinstance(owner, type):
            run.add(owner)
        made.add(type(frame.f_locals.get("self")))

    sys.setprofile(watch)
    try:
        job()
    finally:
        sys.setprofile(None)
    return ({c.__name__ for c in each if "bayesrapm." in c.__module__} for each in (run, made))


def test_the_page_names_every_class_of_a_ridge_fit_and_they_are_few(season):
    br.ratings(br.RidgeRAPM().fit(season))  # so that imports are not counted
    run, made = classes_met(lambda: br.ratings(br.RidgeRAPM().fit(season)))
    assert {"Model", "DenseGaussian", "Result"} <= run
    assert len(run) <= 25
    assert [name for name in run | made if f"`{name}`" not in PAGE] == []


def test_every_file_and_name_on_the_page_exists():
    files = set(re.findall(r"`([\w/]+\.py)`", PAGE))
    assert len(files) > 20
    assert [name for name in files if not (PACKAGE / name).exists()] == []
    source = " ".join(map(ast.unparse, SOURCES.values()))
    names = set(re.findall(r"`(\w+)`", PAGE)) - {"BAYESRAPM_DATA", "chromium", "pytest"}
    assert [name for name in names if not re.search(rf"\b{name}\b", source)] == []


def test_no_code_outside_the_terms_tests_which_class_a_term_is():
    br.RidgeRAPM()  # which loads every term
    terms = {each.__name__ for each in subclasses(br.Term) if "bayesrapm." in each.__module__}
    found = [
        f"{path.name}: {ast.unparse(node)}"
        for path, tree in SOURCES.items()
        for node in ast.walk(tree)
        if path.parent.name != "terms"
        and isinstance(node, ast.Call | ast.Compare)
        and re.match(r"isinstance\(|type\(", ast.unparse(node))
        and terms & set(re.findall(r"\w+", ast.unparse(node)))
    ]
    assert "Pairs" in terms
    assert found == []


def subclasses(base):
    return [each for child in base.__subclasses__() for each in (child, *subclasses(child))]
