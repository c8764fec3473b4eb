import numpy as np
import pytest

from bayesrapm import DataWarning, InputError, Stints, limits, read_stints


def test_rows_without_possessions_are_counted_quietly(table):
    table.loc[:2, ["home_possessions", "away_possessions"]] = 0
    assert Stints.from_frame(table, strict=True).left_out == {"no possessions": 3}


def test_one_warning_gives_causes_and_the_files_own_row_numbers(table, tmp_path):
    table.loc[0, "home_points"] = -1
    table.loc[5, "away_1"] = table.loc[5, "home_1"]
    table.loc[[0, 5], ["home_possessions", "away_possessions"]] = 1
    lines = table.to_csv(index=False).splitlines()
    path = tmp_path / "stints.csv"
    path.write_text("\n".join(["My stints", "", *lines[:3], "", *lines[3:]]))
    with pytest.warns(DataWarning) as caught:
        stints = read_stints(path)
    assert [str(warning.message) for warning in caught] == [
        f"{path}: left out 2 of 40 rows: 1 with negative counts (row 4); "
        "1 with a repeated player (row 10: player 200001; namesakes need ids of their own)."
    ]
    assert stints.left_out == {"negative counts": 1, "a repeated player": 1}


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ("home_2", "a missing player"),
        ("home_possessions", "missing counts"),
        ("game_id", "no game_id"),
    ],
)
def test_many_impossible_rows_refuse_the_table(table, column, cause):
    table[column] = table[column].mask(table.index < 4)
    with pytest.raises(InputError, match=rf"up to 5%.*10.0%: 4 with {cause} \(rows 0, 1, 2, 3\)"):
        Stints.from_frame(table)


def test_strict_reading_refuses_one_impossible_row(table):
    table.loc[3, "away_points"] = -2
    with pytest.raises(InputError, match=r"strict.*negative counts \(row 3\)"):
        Stints.from_frame(table, strict=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[:0], "empty"),
        (lambda t: t.drop(columns="away_3"), "missing column away_3"),
        (lambda t: t.drop(columns="away_points"), "missing column away_points"),
        (lambda t: t.assign(home_points="two"), "row 0, column home_points: 'two' is not a number"),
        (lambda t: t.assign(game_id="g"), "game g has two values of date: 2022-10-18 in row 0"),
        (lambda t: t.assign(date=t["date"].mask(t.index < 10)), "game 0022200001 has no date"),
        (lambda t: t.assign(home_possessions=0, away_possessions=0), "40 with no possessions"),
        (lambda t: t.rename(columns={"home_team": "home_points"}), "2 columns are called"),
        (lambda t: np.zeros(3), "expected a pandas or Polars frame"),
    ],
)
def test_an_unusable_table_names_the_cause(table, change, message):
    with pytest.raises(InputError, match=message):
        Stints.from_frame(change(table))


def test_a_file_given_twice_is_refused(table, tmp_path):
    table.to_parquet(path := tmp_path / "a.parquet")
    with pytest.raises(InputError, match=r"given twice: in .*a.parquet and in .*a.parquet"):
        read_stints([path, path])


def test_players_must_match_the_stints_and_themselves(table, players):
    with pytest.raises(InputError, match=r"players table: none of its player ids.*100001"):
        Stints.from_frame(table, players=players[2:])
    with pytest.raises(InputError, match="row 1, column player_id: '100001' is given twice"):
        Stints.from_frame(table, players=players.assign(player_id=100001))


@pytest.mark.parametrize(
    ("limit", "name"),
    [("MAX_ROWS", "a.parquet"), ("MAX_ROWS", "a.csv"), ("MAX_TEXT_BYTES", "a.csv.gz")],
)
def test_input_past_a_limit_is_refused(table, tmp_path, monkeypatch, limit, name):
    path = tmp_path / name
    (table.to_parquet if name.endswith("parquet") else table.to_csv)(path)
    # The compressed file is within its limit, though its text is not.
    monkeypatch.setattr(limits, limit, 30 if limit == "MAX_ROWS" else path.stat().st_size)
    with pytest.raises(InputError, match=r"up to .* GB of memory"):
        read_stints(path)
