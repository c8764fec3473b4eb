"""Every public callable's help gives its parameters, its returns and an example that runs."""

import doctest
import inspect
import re
from operator import attrgetter

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import bayesrapm as br
from tests.mirror import files, professional, server

# Every example runs beside a mirror on the loopback interface, so none can reach the network.
__all__ = ["files", "professional", "server"]
pytestmark = pytest.mark.filterwarnings("default:Games with no known winner")  # simulated ties

METHODS = {
    "RAPM": ["fit", "update", "build", "deviation", "prior"],
    "Stints": ["from_frame", "select", "split", "filter", "weighted", "assign"],
    "Term": ["columns"],
}
NAMES = [
    *br.__all__,
    *(f"plots.{name}" for name in br.plots.__all__),
    *(f"{owner}.{name}" for owner, names in METHODS.items() for name in names),
]
PUBLIC = {name: each for name in NAMES if callable(each := attrgetter(name)(br))}
NAMESPACE = {"br": br, "np": np, "pd": pd, "__name__": "help"}
HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)


def sections(documented):
    _, *parts = HEADING.split(inspect.cleandoc(documented.__doc__ or ""))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def described(section):
    """The names in a section that have an indented description beneath them."""
    entries = re.findall(r"^(\S.*)\n {4}\S", section, re.MULTILINE)
    return [name.strip(" *") for entry in entries for name in entry.split(",")]


def arguments(documented):
    # Errors take only a message, and users get Stints from read_stints and not from its fields.
    if documented is br.Stints or (
        inspect.isclass(documented) and issubclass(documented, Exception)
    ):
        return []
    return [name for name in inspect.signature(documented).parameters if name != "self"]


@pytest.mark.parametrize("name", PUBLIC)
def test_help_describes_each_parameter_once_and_no_others(name):
    listed = described(sections(PUBLIC[name]).get("Parameters", ""))
    assert sorted(listed) == sorted(arguments(PUBLIC[name]))


@pytest.mark.parametrize("name", [name for name in PUBLIC if not inspect.isclass(PUBLIC[name])])
def test_help_says_what_is_returned(name):
    returns = inspect.signature(PUBLIC[name]).return_annotation is not None
    assert bool(described(sections(PUBLIC[name]).get("Returns", ""))) == returns


@pytest.mark.parametrize("name", PUBLIC)
def test_an_example_prints_what_it_shows(name, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    if name == "download":
        request.getfixturevalue("files")
    text = sections(PUBLIC[name]).get("Examples", "")
    test = doctest.DocTestParser().get_doctest(text, NAMESPACE, name, None, 0)
    assert any(example.want and not example.options.get(doctest.SKIP) for example in test.examples)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    with threadpool_limits(1):  # on leagues this small, threads only wait for each other
        outcome = runner.run(test, out=report.append)
    assert not outcome.failed, "".join(report)
