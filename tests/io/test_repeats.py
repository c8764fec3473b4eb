import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bayesrapm as br
from bayesrapm import DataWarning, InputError, Stints
from tests.tables import one_row_per_possession, renamed

COPIES = {
    "appended": lambda t: pd.concat([t, t]),
    "appended twice": lambda t: pd.concat([t, t, t]),
    "overlapping exports": lambda t: pd.concat([t[: len(t) // 2], t[len(t) // 3 :]]),
    "each row in turn": lambda t: t.loc[t.index.repeat(2)],
    "without zeros": lambda t: pd.concat([t, t.assign(game_id=t["game_id"].str.lstrip("0"))]),
}


@pytest.mark.parametrize("layout", [pd.DataFrame, one_row_per_possession])
@pytest.mark.parametrize("kind", COPIES)
def test_copied_rows_count_once(rows, kind, layout):
    once = layout(rows.assign(game_id=rows["game_id"].str.replace("G", "0")))
    twice = COPIES[kind](once)
    with pytest.warns(DataWarning, match="rows are copies of others"):
        stints = Stints.from_frame(twice)
    pd.testing.assert_frame_equal(stints.frame, Stints.from_frame(once).frame)
    assert stints.left_out == {"a copy": len(twice) - len(once)}
    with pytest.raises(InputError, match="copies of others"):
        Stints.from_frame(twice, strict=True)


@pytest.mark.parametrize("by_possession", [False, True])
def test_scattered_copies_count_once(league, rows, by_possession):
    rows["seconds"] = rows.index % 97
    if by_possession:
        rows = one_row_per_possession(rows).assign(poss_num=lambda table: table.index)
    with pytest.warns(DataWarning, match="rows are copies of others"):
        stints = Stints.from_frame(pd.concat([rows, rows[::20]]).sort_index(kind="stable"))
    assert_array_equal(stints.game_weight, league.game_weight)


def by_substitution(rows):
    """Only the rows that differ from the one above in their players or their period."""
    place = rows.filter(regex=r"_\d$|game_id|period")
    return rows[(place != place.shift()).any(axis=1)].reset_index(drop=True)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("beside", [False, True])
def test_a_few_copies_out_of_place_count_once(rows, count, beside):
    once = by_substitution(rows)
    twice = pd.concat([once, once[once["home_possessions"] > 2][:60:20][:count]])
    with pytest.warns(DataWarning, match="copies of others"):
        stints = Stints.from_frame(twice.sort_index(kind="stable") if beside else twice)
    assert stints.digest == Stints.from_frame(once).digest
    assert stints.left_out == {"a copy": count}


def test_a_twin_is_kept_where_other_rows_also_follow_without_a_substitution(rows):
    once = by_substitution(rows)
    more = once[once["home_possessions"] > 2][:2].copy()
    more.loc[more.index[0], "home_points"] += 2
    table = pd.concat([once, more]).sort_index(kind="stable")
    assert len(Stints.from_frame(table, strict=True)) == len(table)


def test_short_twins_in_a_row_are_kept(rows):
    once = by_substitution(rows)
    short = once.query("home_possessions + away_possessions < 3")[:1]
    table = pd.concat([once, short]).sort_index(kind="stable")
    assert len(Stints.from_frame(table, strict=True)) == len(table)


@pytest.mark.parametrize(("lineup", "roster"), [(1, 1), (1, 3), (3, 4), (5, 5), (5, 6)])
def test_rows_that_repeat_by_chance_are_kept(lineup, roster):
    league = br.simulate(teams=4, games=40, lineup=lineup, roster=roster, random_seed=1).stints
    assert not league.left_out and league.lead is not None
    stints = Stints.from_frame(one_row_per_possession(league.frame), strict=True)
    assert_array_equal(stints.game_weight, league.game_weight)


def test_one_game_under_two_ids_is_refused(rows):
    again = rows[rows["game_id"] == "G0000002"].assign(game_id="x")
    with pytest.raises(InputError, match="Games G0000002 and x are one game given twice"):
        br.read_stints([rows, again])


def views(rows):
    """Each stint as its home team lists it, and as its away team does."""
    for own, other in [("home", "away"), ("away", "home")]:
        view = rows.rename(columns={f"{own}_team": "team", f"{other}_team": "opp"})
        yield renamed(renamed(view, f"^{own}", "team"), f"^{other}", "opp").assign(location=own)


def test_both_teams_views_of_a_stint_count_once(league, rows):
    home, away = views(rows)
    first_games = rows["game_id"] < "G0000010"
    for table in (
        pd.concat([home, away]).sort_index(kind="stable"),
        away,
        pd.concat([home[first_games], away]),
        pd.concat([home[::2], away]),
    ):
        stints = Stints.from_frame(table, strict=True)
        pd.testing.assert_frame_equal(stints.frame, rows)


@pytest.mark.parametrize("dropped", [["location"], ["location", "team", "opp"]])
def test_views_without_a_home_side_count_once(league, rows, dropped):
    table = pd.concat(views(rows)).sort_index(kind="stable")
    stints = Stints.from_frame(table.drop(columns=dropped), strict=True)
    assert not stints.has_home
    assert_array_equal(np.abs(stints.lead), np.abs(league.lead))


def test_views_at_a_neutral_site_count_once(league, rows):
    table = pd.concat(views(rows))
    table["location"] = table["location"].mask(table["game_id"] == "G0000002", "Neutral")
    stints = Stints.from_frame(table, strict=True)
    assert len(stints) == len(league) and list(stints.games.index[~stints.at_home]) == ["G0000002"]


@pytest.mark.parametrize("dropped", [[], ["home_team", "away_team"]])
def test_views_passed_off_as_home_and_away_are_refused(rows, dropped):
    other = {"home": "away", "away": "home"}
    exchanged = renamed(rows, "^home|^away", lambda side: other[side[0]])
    with pytest.raises(InputError, match="call the sides team and opponent"):
        Stints.from_frame(pd.concat([rows, exchanged]).drop(columns=dropped))


def test_stints_that_only_one_team_lists_are_all_kept(league, rows):
    home, away = views(rows)
    early = rows["period"] <= 2
    stints = Stints.from_frame(pd.concat([home[early], away[~early]]).sort_index())
    assert stints.digest == league.digest
