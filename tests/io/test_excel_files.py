"""What Excel saves can be read, and what we write is what its name says."""

import gzip
import zipfile

import pandas as pd
import pytest
import xlsxwriter
from python_calamine import load_workbook

import bayesrapm as br
from bayesrapm.io.tables import open_table
from bayesrapm.io.write import SHEET_ROWS


def read(path):
    with open_table(path, "any") as table:
        return table


@pytest.mark.parametrize("name", ["José Calderón", "Nenê", "Luka Šamanic", "O’Neal"])
def test_windows_1252_is_read_with_a_name_to_check(tmp_path, name):
    (tmp_path / "a.csv").write_bytes(f"id;name\r\n1;Bo\r\n\r\n2;{name}\r\n".encode("cp1252"))
    with pytest.warns(br.DataWarning, match=f"read as Windows-1252. If '({name[:4]}|Šam)"):
        assert read(tmp_path / "a.csv")["name"].to_dict() == {2: "Bo", 4: name}


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_unicode_text_is_read(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes("\ufeffid\tname\r\n1\tNikola Jokić\r\n".encode(encoding))
    assert read(tmp_path / "a.txt").to_dict() == {"id": {2: "1"}, "name": {2: "Nikola Jokić"}}


def test_stints_and_players_come_back_from_workbooks(season, tmp_path):
    br.write_stints(season, tmp_path / "a.xlsx")
    br.write_table(season.players, tmp_path / "players.xlsx")
    again = br.read_stints(tmp_path / "a.xlsx", players=tmp_path / "players.xlsx")
    assert again.digest == season.digest
    pd.testing.assert_frame_equal(again.games, season.games)
    pd.testing.assert_frame_equal(again.players, season.players, check_dtype=False)


def test_a_sheet_is_read_under_its_title_and_other_sheets_are_named(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Blank")
        sheet = book.add_worksheet("2023")
        sheet.write("B2", "Our players")
        sheet.write_row("B4", ["id", "name", "height"])
        sheet.write_row("B5", [203999, "Jokić", 2.11])
        book.add_worksheet("2024").write("A1", "id")
    with pytest.warns(br.DataWarning, match="only the sheet '2023' was read, and not 2024"):
        table = read(tmp_path / "a.xlsx")
    assert table.to_dict("index") == {5: {"id": "203999", "name": "Jokić", "height": "2.11"}}


def test_text_stays_text_in_a_workbook(tmp_path):
    names = ["=1+1", "{=1+1}", "mailto:a", "007", "-a", "Jokić"]
    frame = pd.DataFrame({"=name": names, "mean": -1.5, "long_id": 10**17 + 1})
    br.write_table(frame, tmp_path / "a.xlsx")
    with load_workbook(tmp_path / "a.xlsx") as book:
        header, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert header == ["=name", "mean", "long_id"]
    assert rows == [[name, -1.5, str(10**17 + 1)] for name in names]
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        assert b"<f" not in archive.read("xl/worksheets/sheet1.xml")


def test_a_table_too_long_for_a_sheet_is_not_cut_short(tmp_path):
    with pytest.raises(br.InputError, match="A sheet holds 1,048,575 rows"):
        br.write_table(pd.DataFrame({"a": range(SHEET_ROWS + 1)}), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "unpack", "separator"),
    [
        ("a.TSV", bytes, "\t"),
        ("a.csv.gz", gzip.decompress, ","),
        ("a.tsv.gz", gzip.decompress, "\t"),
    ],
)
def test_text_files_are_what_their_names_say(tmp_path, name, unpack, separator):
    br.write_table(pd.DataFrame({"name": ["Jokić"], "mean": 7.5}), tmp_path / name)
    text = unpack((tmp_path / name).read_bytes()).decode()
    assert text == "name,mean\r\nJokić,7.5\r\n".replace(",", separator)


@pytest.mark.parametrize("name", ["a.xls", "a.json", "a.feather", "a.parquet.gz", "a.csv.7z"])
def test_a_format_that_we_do_not_write_is_refused(season, tmp_path, name):
    with pytest.raises(br.InputError, match=f"{name}: a table is written as .csv"):
        br.write_stints(season, tmp_path / name)
    assert not list(tmp_path.iterdir())
