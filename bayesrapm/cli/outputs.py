"""What commands write: early checks on paths, then files, and tables for a terminal."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bayesrapm.errors import InputError
from bayesrapm.files import READ_ONLY, is_read_only, replacing
from bayesrapm.io.write import PARQUET, table_suffix, write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DECIMALS = 3
_PICTURES = (".png", ".svg", ".pdf")
_SUFFIXES = {"result": ".nc", "page": ".html"}
# A name that promises one of these formats must get it.
_FORMATS = {".csv", ".tsv", ".parquet", ".nc", ".html", ".xlsx", ".xls", ".pdf", ".json", ".png"}


def check_outputs(inputs: Iterable[str | None], **outputs: list[str | None]) -> None:
    """`outputs` are paths by what they will hold. None may be an input, or another output."""
    taken = {Path(path).resolve() for path in inputs if path}
    for kind, paths in outputs.items():
        for path in (Path(path) for path in paths if path):
            causes = {
                "this command also uses it for something else": path.resolve() in taken,
                "it is a folder": path.is_dir(),
                READ_ONLY: is_read_only(path),
                f"there is no folder {path.parent}": not path.resolve().parent.is_dir(),
                "give the name of a file": str(path) == "-",
            }
            for cause, applies in causes.items():
                if applies:
                    raise InputError(f"Cannot write {path}: {cause}.")
            _require_suffix(path, kind)
            taken.add(path.resolve())


def _require_suffix(path: Path, kind: str) -> None:
    suffix = path.suffix.lower()
    if kind == "table":
        table_suffix(path)
    elif kind == "picture" and suffix not in _PICTURES:
        raise InputError(f"Cannot write {path}: a picture is written as {', '.join(_PICTURES)}.")
    elif kind in _SUFFIXES and suffix in _FORMATS - {_SUFFIXES[kind]}:
        raise InputError(f"Cannot write {path}: a {kind} is written as {_SUFFIXES[kind]}.")


def write_rounded(table: pd.DataFrame, path: str) -> None:
    """Write text or a workbook rounded, for people to read. Parquet keeps every digit."""
    if table_suffix(path) not in PARQUET:
        # Adding zero turns -0.0 into 0.0.
        table = table.assign(**table.select_dtypes("float").round(DECIMALS) + 0.0)
    write_table(table, path)


def write_plot(figure: "Figure", path: str) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150)


def format_ratings(table: pd.DataFrame) -> str:
    two_decimals = "{:.2f}".format
    left = {"Player": table["name"], "Team": table["team"]}
    right = {
        "Poss": table["possessions"].map("{:,.0f}".format),
        "Rating": table["mean"].map(two_decimals),
        "90% interval": map("[{:.2f}, {:.2f}]".format, table["lower"], table["upper"]),
        "P(>0)": table["p_positive"].map(two_decimals),
    }
    for name, column in table.filter(["offense", "defense", "truth"]).items():
        right[name.title()] = column.map(two_decimals)
    columns = [
        _pad("#", map(str, range(1, len(table) + 1)), ">"),
        *(_pad(title, cells, "<") for title, cells in left.items() if any(cells)),
        *(_pad(title, cells, ">") for title, cells in right.items()),
    ]
    return _side_by_side(columns)


def format_table(table: pd.DataFrame) -> str:
    """Put text on the left, and numbers on the right with as many decimals as they deserve."""
    columns = []
    for name, column in table.items():
        spec = ".2f" if name.startswith("p_") else ",.0f" if name == "possessions" else ".1f"
        kind = column.dtype.kind
        cells = (
            column.map(f"{{:z{spec}}}".format, "ignore") if kind == "f" else column.astype("str")
        )
        columns.append(_pad(name, cells.fillna(""), ">" if kind in "fi" else "<"))
    return _side_by_side(columns)


def _side_by_side(columns: list[list[str]]) -> str:
    return "\n".join("  ".join(row) for row in zip(*columns, strict=True))


def _pad(title: str, cells: Iterable[str], align: str) -> list[str]:
    # A name must not be able to send the terminal a control sequence.
    texts = [title, *("".join(c if c.isprintable() else " " for c in cell) for cell in cells)]
    width = max(map(len, texts))
    return [f"{text:{align}{width}}" for text in texts]
