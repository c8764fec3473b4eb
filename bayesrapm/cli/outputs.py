"""Checking where a command will write, before it does the work."""

from pathlib import Path

from bayesrapm.errors import InputError

_SUFFIXES = {"table": (".csv", ".parquet"), "result": (".nc",), "page": (".html",)}
# A name that promises one of these formats must get it.
_FORMATS = {".csv", ".tsv", ".parquet", ".nc", ".html", ".xlsx", ".xls", ".pdf", ".json", ".png"}


def check_outputs(outputs: dict[str, list[str | None]], inputs: list[str | None]) -> None:
    """`outputs` are paths by what they will hold. None may be an input, or another output."""
    taken = {Path(path).resolve() for path in inputs if path}
    for kind, paths in outputs.items():
        for path in (Path(path) for path in paths if path):
            misnamed = str(path) == "-" or path.suffix.lower() in _FORMATS - set(_SUFFIXES[kind])
            causes = {
                "this command also uses it for something else": path.resolve() in taken,
                "it is a folder": path.is_dir(),
                f"there is no folder {path.parent}": not path.resolve().parent.is_dir(),
                f"a {kind} is written as {' or '.join(_SUFFIXES[kind])}": misnamed,
            }
            for cause, applies in causes.items():
                if applies:
                    raise InputError(f"Cannot write {path}: {cause}.")
            taken.add(path.resolve())
