import csv
import gzip

import pandas as pd
import pytest

from bayesrapm import InputError, Stints, read_stints, write_stints, write_table
from bayesrapm.data.cells import dates


def as_csv(table, **options):
    return table.to_csv(**{"index": False} | options)


def float_ids(table):
    return table.astype(dict.fromkeys(table.select_dtypes("int64"), float))


FORMS = {
    "semicolons": lambda t: as_csv(t, sep=";", decimal=","),
    "tabs": lambda t: as_csv(t, sep="\t"),
    "byte-order mark": lambda t: "\ufeff" + as_csv(t),
    "CRLF": lambda t: as_csv(t, lineterminator="\r\n"),
    "headers": lambda t: as_csv(t.rename(columns=lambda c: f" {c.title().replace('_', ' ')}")),
    "blank rows": lambda t: as_csv(t).replace("\n", "\n\n  \n,,\n", 2),
    "title": lambda t: "Exported table\n\n" + as_csv(t),
    "padded title": lambda t: "Exported table" + "," * (t.shape[1] - 1) + "\n" + as_csv(t),
    "pasted together": lambda t: as_csv(t[:2]) + as_csv(t[2:]),
    "unnamed index": lambda t: as_csv(t, index=True),
    "float ids": lambda t: as_csv(float_ids(t)),
    "grouped ids": lambda t: as_csv(
        t.assign(**t.filter(regex=r"_\d|player_id").map("{:,}".format))
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_give_the_clean_result(table, players, tmp_path, form):
    table["home_possessions"] += 0.44
    for name, frame in {"stints": table, "players": players}.items():
        (tmp_path / f"{name}.csv").write_bytes(FORMS[form](frame).encode())
    stints = read_stints(tmp_path / "stints.csv", players=tmp_path / "players.csv")
    clean = Stints.from_frame(table, players=players)
    pd.testing.assert_frame_equal(stints.frame, clean.frame)
    pd.testing.assert_frame_equal(stints.players, clean.players)


def test_a_files_name_is_not_a_pattern(table, tmp_path):
    table.to_csv(tmp_path / "a[1].csv.gz", index=False)
    table[:10].to_csv(tmp_path / "a1.csv.gz", index=False)
    assert len(read_stints(tmp_path / "a[1].csv.gz")) == 40


@pytest.mark.parametrize(
    "spelling",
    ["2022-10-18T19:30:00-07:00", "2022/10/18", "20221018", "10/18/2022 7:30 PM", "10/18/22",
     "18/10/2022", "18.10.22", "OCT 18, 2022", "Tuesday, 18th October 2022", "18-Oct-22",
     44852, 1666065600, 1666065600000.0, pd.Timestamp("2022-10-18 23:00", tz="US/Pacific")],
)  # fmt: skip
def test_date_spellings(spelling):
    assert dates(pd.Series([spelling, None])).tolist() == [pd.Timestamp("2022-10-18"), pd.NaT]


def test_one_date_settles_the_order_of_a_column():
    assert dates(pd.Series(["01/02/2024", "13/02/2024"]))[0] == pd.Timestamp("2024-02-01")
    assert dates(pd.Series(["01/02/65", "02/13/65"]))[0] == pd.Timestamp("1965-01-02")


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("date", "01/02/2024", "'01/02/2024' can be read as more than one date. Write dates year"),
        ("date", "18/10/22", "'18/10/22' can be read as more than one date"),
        ("date", "2024-02-30", "'2024-02-30' is not a date"),
        ("home_possessions", "1,234", "'1,234' may have a decimal comma or a thousands separator"),
    ],
)
def test_doubtful_values_are_not_guessed(table, tmp_path, column, value, message):
    table.assign(**{column: value}).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=f"a.csv: row 2, column {column}: {message}"):
        read_stints(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", None, "No such file"),
        ("a.csv", b"", "empty"),
        ("a.csv", b"\n\n", "empty"),
        ("a.csv", b"id,name\n1,Jos\x81\n", "not UTF-8, UTF-16 or Windows-1252"),
        ("a.csv", b"a,b,c\n1,2,3\n1,2,3,4\n", "row 3 has more cells than the header"),
        ("a.csv.gz", gzip.compress(b"a,b\n1,2\n" * 99, mtime=0)[:30], "cut short"),
        ("a.parquet", b"PAR1 and no more", "cut short"),
        ("a.xlsx", b"PK\x03\x04", "a workbook that is damaged"),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_stints(tmp_path / name)


def test_written_text_cannot_become_a_formula(tmp_path):
    names = ["=1+1", "+a", "-a", "@a", "\ta", "\r=a"]
    frame = pd.DataFrame({"=name": names, "mean": -1.5}, pd.Index(names, name="id"))
    write_table(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["id", "'=name", "mean"]
    assert rows == [[f"'{name}", f"'{name}", "-1.5"] for name in names]
    write_table(frame, tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet")["=name"].tolist() == names


def test_written_files_read_back_and_parquet_carries_the_names(table, players, tmp_path):
    stints = Stints.from_frame(table, players=players[:2])
    write_table(stints.players, tmp_path / "players.csv")
    for name, given in {"a.parquet": None, "a.csv": tmp_path / "players.csv"}.items():
        write_stints(stints, tmp_path / name)
        again = read_stints(tmp_path / name, players=given)
        assert again.digest == stints.digest
        pd.testing.assert_frame_equal(again.players, stints.players)


def test_commas_inside_a_lineup_do_not_hide_the_tabs(tmp_path):
    header = "game_id\thome_lineup\taway_lineup\thome_poss\taway_poss\n"
    (tmp_path / "a.tsv").write_text(header + "g\t1,2,3,4,5\t6,7,8,9,10\t3\t3\n" * 3)
    assert read_stints(tmp_path / "a.tsv").player_ids.tolist() == list(range(1, 11))


def test_arrow_backed_dates(table):
    days = pd.to_datetime(table["date"]).dt.date.astype("date32[pyarrow]")
    assert dates(days).equals(dates(table["date"]))
