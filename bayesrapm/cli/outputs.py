"""Checking where a command will write before it does the work, and writing there."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bayesrapm.errors import InputError
from bayesrapm.files import is_read_only, replacing
from bayesrapm.io.write import PARQUET, table_suffix, write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DECIMALS = 3
_PICTURES = (".png", ".svg", ".pdf")
_SUFFIXES = {"result": ".nc", "page": ".html"}
# A name that promises one of these formats must get it.
_FORMATS = {".csv", ".tsv", ".parquet", ".nc", ".html", ".xlsx", ".xls", ".pdf", ".json", ".png"}


def check_outputs(outputs: dict[str, list[str | None]], inputs: list[str | None]) -> None:
    """`outputs` are paths by what they will hold. None may be an input, or another output."""
    taken = {Path(path).resolve() for path in inputs if path}
    for kind, paths in outputs.items():
        for path in (Path(path) for path in paths if path):
            causes = {
                "this command also uses it for something else": path.resolve() in taken,
                "it is a folder": path.is_dir(),
                "it is read-only. Allow writing, or choose another name": is_read_only(path),
                f"there is no folder {path.parent}": not path.resolve().parent.is_dir(),
                "give the name of a file": str(path) == "-",
            }
            for cause, applies in causes.items():
                if applies:
                    raise InputError(f"Cannot write {path}: {cause}.")
            _require_suffix(path, kind)
            taken.add(path.resolve())


def write_rounded(table: pd.DataFrame, path: str) -> None:
    """Text and workbooks are for people to read. Parquet keeps every digit."""
    if table_suffix(path) not in PARQUET:
        # Adding zero turns -0.0 into 0.0.
        table = table.assign(**table.select_dtypes("float").round(DECIMALS) + 0.0)
    write_table(table, path)


def write_plot(figure: "Figure", path: str) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150)


def _require_suffix(path: Path, kind: str) -> None:
    if kind == "table":
        table_suffix(path)
    elif kind == "picture":
        if path.suffix.lower() not in _PICTURES:
            raise InputError(
                f"Cannot write {path}: a picture is written as {', '.join(_PICTURES)}."
            )
    elif path.suffix.lower() in _FORMATS - {_SUFFIXES[kind]}:
        raise InputError(f"Cannot write {path}: a {kind} is written as {_SUFFIXES[kind]}.")
