"""Excel workbooks."""

import io
from pathlib import Path

import pandas as pd

from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.grid import under_header

# An .xlsx file is a zip archive, and an .xls file is a compound document.
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
SHEET_ROWS, SHEET_COLUMNS = 2**20 - 1, 2**14  # what a sheet holds under its header
MAX_EXACT_INTEGER = 10**15


def read_workbook(path: Path) -> pd.DataFrame:
    """The first sheet that holds anything, as text, which is parsed as a CSV file's is."""
    from python_calamine import CalamineError, load_workbook

    try:
        with path.open("rb") as file, load_workbook(file) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False)
                for name in book.sheet_names
            }
    except CalamineError:
        raise InputError(
            "this is a zip archive, or a workbook that is damaged or has a password. Unpack it, "
            "or save the table again as .xlsx or CSV."
        ) from None
    names = [name for name, sheet in sheets.items() if sheet.height]
    if not names:
        raise InputError("the file is empty.")
    if names[1:]:
        warn(
            f"{path}: only the sheet {names[0]!r} was read, and not {', '.join(names[1:])}. "
            "Save each table in a file of its own.",
            DataWarning,
        )
    grid = pd.DataFrame(sheets[names[0]].to_python(skip_empty_area=False), dtype=object)
    grid = grid.map(_cell_text).astype("str")
    return under_header(grid.set_axis(grid.index + 1))


def _cell_text(cell: object) -> str | None:
    """A sheet keeps every number as a float."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) or None


def workbook_bytes(table: pd.DataFrame) -> bytes:
    if len(table) > SHEET_ROWS or len(table.columns) > SHEET_COLUMNS:
        raise InputError(
            f"A sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns, and this table has "
            f"{len(table):,} and {len(table.columns):,}. Write it as .csv or .parquet."
        )
    contents, settings = io.BytesIO(), {"options": {"in_memory": True}}
    formats = {"date_format": "yyyy-mm-dd", "datetime_format": "yyyy-mm-dd"}
    with pd.ExcelWriter(contents, "xlsxwriter", engine_kwargs=settings, **formats) as writer:
        sheet = writer.book.add_worksheet("Sheet1")
        # Left alone, the library turns some text into formulas and links.
        sheet.add_write_handler(str, lambda _, *cell: sheet.write_string(*cell) if cell[2] else 0)
        table.apply(_as_a_sheet_holds).to_excel(writer, index=False, freeze_panes=(1, 0))
        sheet.autofit()
    return contents.getvalue()


def _as_a_sheet_holds(column: pd.Series) -> pd.Series:
    """A sheet has no time zones, and would round a long id to 15 digits."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return column.dt.tz_localize(None)
    if pd.api.types.is_integer_dtype(column) and (column.abs() >= MAX_EXACT_INTEGER).any():
        return column.astype("str")
    return column
