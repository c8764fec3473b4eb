import numpy as np
import pandas as pd
import pytest

from bayesrapm import DataWarning, InputError, Stints, read_stints
from tests.tables import matchup_totals, one_row_per_possession, renamed


def in_lists(rows, pack, name=str):
    lists = {
        f"{side}_lineup": [
            pack(list(map(name, ids))) for ids in rows.filter(regex=rf"{side}_\d").values
        ]
        for side in ("home", "away")
    }
    return rows.drop(columns=rows.filter(regex=r"_\d").columns).assign(**lists)


def as_matrix(league, rows):
    signs = np.zeros((len(league), len(league.player_ids)), dtype=int)
    for side, sign in enumerate([1, -1]):
        np.put_along_axis(signs, league.lineups[:, side], sign, axis=1)
    rest = rows.drop(columns=rows.filter(regex=r"_\d").columns)
    return rest.join(pd.DataFrame(signs, columns=league.player_ids))


@pytest.mark.parametrize(
    ("pattern", "spelling"),
    [
        (r"^(home|away)_(\d)", r"\1_P\2"),
        (r"^(.)..._(\d)", r"P\2\1"),
        (r"^(home|away)_(\d)", lambda m: f"{m[1]}_{int(m[2]) - 1}"),
        (r"^away_(\d)", r"visitor_player\1"),
        (r"^(home|away)_team", r"\1"),
        ("game_id", "contest_id"),
    ],
)
def test_common_spellings_need_no_mapping(rows, pattern, spelling):
    pd.testing.assert_frame_equal(Stints.from_frame(renamed(rows, pattern, spelling)).frame, rows)


def test_flags_called_home_and_away_are_not_teams(rows):
    table = rows.drop(columns=["home_team", "away_team"]).assign(home=rows.index % 2, away=0)
    assert {"home", "away"} < set(Stints.from_frame(table).extra)


def test_off_p1_and_words_for_the_side(possessions, table):
    theirs = renamed(possessions, "_player_", "_p").drop(columns="offense_team_id")
    stints = Stints.from_frame(theirs.assign(offense_is_home=["Home", "away"] * 120))
    assert stints.digest == Stints.from_frame(table).digest


def test_possessions_with_home_and_away_lineups(league, rows):
    stints = Stints.from_frame(one_row_per_possession(rows), strict=True)
    pd.testing.assert_frame_equal(matchup_totals(stints), matchup_totals(league))


@pytest.mark.parametrize("dropped", [[], ["poss_team"]])
def test_home_lineups_mapped_to_the_offense_are_refused(rows, dropped):
    sides = {"offense": "home", "defense": "away"}
    columns = {f"{a}_{n}": f"{b}_{n}" for a, b in sides.items() for n in range(1, 6)}
    with pytest.raises(InputError, match="Home and away lineups are not offense and defense"):
        Stints.from_frame(one_row_per_possession(rows).drop(columns=dropped), columns=columns)


def test_tallies_are_summed_for_the_side_that_made_them(possessions, schedule):
    home_has_it = possessions.index % 2 == 0
    counted = possessions.assign(fg3a=np.where(home_has_it, 2, 1), dreb=home_has_it * 1)
    tallies = Stints.from_frame(counted, schedule=schedule).extra.drop_duplicates()
    assert tallies.to_dict("records") == [
        {"home_fg3a": 6, "home_dreb": 0, "away_fg3a": 3, "away_dreb": 3}
    ]


def test_names_with_commas_stay_whole(league, rows):
    def name(player):
        return (
            f"O'Doe{player:03d}, Jo" if player % 2 else f"O'Doe{player:03d}, Al".replace("'", "’")
        )

    stints = Stints.from_frame(in_lists(rows, str, name))
    assert set(stints.player_ids) == set(map(name, league.player_ids))
    with pytest.raises(InputError, match="splits into 10 players"):
        Stints.from_frame(in_lists(rows, ", ".join, name))


def test_a_sixth_player_loses_only_that_row(league, rows):
    listed = in_lists(rows, ",".join)
    listed.loc[10, "away_lineup"] += ",999"
    for table in (listed, rows.assign(home_6=pd.Series({10: 999}))):
        with pytest.warns(DataWarning, match=r"1 with too many players \(row 10\)"):
            assert Stints.from_frame(table).digest == league.filter(rows.index != 10).digest


def test_a_column_for_each_player(league, rows, tmp_path):
    as_matrix(league, rows.assign(late=rows["period"] // 4)).to_csv(tmp_path / "a.csv")
    stints = read_stints(tmp_path / "a.csv")
    assert stints.digest == league.digest and "late" in stints.extra


def test_a_mapping_applies_to_the_schedule(possessions, schedule, table):
    theirs = schedule.rename(columns={"game_id": "fixture", "game_date": "tip_off"})
    columns = {"game_id": "fixture", "date": "tip_off"}
    for stints in (possessions, possessions.rename(columns={"game_id": "fixture"})):
        mapped = Stints.from_frame(stints, schedule=theirs, columns=columns)
        pd.testing.assert_frame_equal(mapped.games, Stints.from_frame(table).games)
    with pytest.raises(InputError, match="no column 'when'"):
        Stints.from_frame(possessions, schedule=schedule, columns={"date": "when"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="away_points"), r"nearest layout is home and away \("),
        (
            lambda t: renamed(renamed(t, "^home", "off"), "^away", "def").drop(columns="def_2"),
            "missing column defense_2.*nearest layout is offense and defense",
        ),
        (
            lambda t: one_row_per_possession(t).drop(columns="poss_team"),
            "missing column offense_team.*by possession",
        ),
        (lambda t: t.filter(regex=r"^\D+$"), "no lineups"),
        (lambda t: t[["game_id"]].assign(EVENTMSGTYPE=1), "play-by-play.*pbpstats"),
    ],
)
def test_a_message_names_the_nearest_layout_and_stays_short(rows, change, message):
    clutter = pd.DataFrame(2, rows.index[:50], ["x" * n + "y" for n in range(300)])
    with pytest.raises(InputError, match=message) as caught:
        Stints.from_frame(change(rows[:50]).join(clutter))
    assert len(str(caught.value)) < 500


def test_json_is_called_what_it_is(tmp_path):
    (tmp_path / "a.json").write_text('{"game": {"actions": []}}')
    with pytest.raises(InputError, match=r"a.json: this is JSON.*pbpstats"):
        read_stints(tmp_path / "a.json")


def test_spaces_around_text_do_not_make_another_value(table):
    assert set(Stints.from_frame(table.assign(coach=["Al", " Al"] * 20)).extra["coach"]) == {"Al"}
