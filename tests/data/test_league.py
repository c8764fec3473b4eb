"""Teams, players, seasons and games, as other tables write them."""

import numpy as np
import pandas as pd
import pytest

import bayesrapm as br
from bayesrapm.data.cells import tip_off_days
from bayesrapm.data.games import season_years
from bayesrapm.data.league import League
from bayesrapm.data.matching import match_games
from bayesrapm.data.names import look_up_players, spell_teams
from tests.leagues import NBA, small_nba

COLLEGES = ["Michigan", "Michigan St.", "Texas", "Virginia", "Miami (FL)", "Miami (OH)", "Élan"]


@pytest.mark.parametrize("ours", ["nickname", "full", "abbreviation", "id"])
@pytest.mark.parametrize("theirs", ["nickname", "full", "abbreviation", "id"])
def test_a_franchise_is_known_under_any_of_its_names(ours, theirs):
    names = NBA.reset_index().astype(str)
    assert spell_teams(names[theirs], set(names[ours])) == dict(
        zip(names[theirs], names[ours], strict=True)
    )


def test_the_wnbas_abbreviations_are_not_the_nbas():
    found = spell_teams(["LA", "NY", "CHI", "BOS"], {"Sparks", "Liberty", "Sky"})
    assert found == {"LA": "Sparks", "NY": "Liberty", "CHI": "Sky"}
    assert spell_teams(["CHI"], {"Otters", "Bulls", "Herons"}) == {}


@pytest.mark.parametrize(
    ("written", "found"),
    [
        (["ELAN"], ["Élan"]),
        (["Michigan State Spartans", "Michigan Wolverines"], ["Michigan St.", "Michigan"]),
        (["Miami"], []),
        (["West Virginia", "Virginia Tech", "Texas A&M"], []),
        (["Texas", "Texas Lutheran"], ["Texas"]),
        (["Texas Longhorns", "Texas Lutheran"], []),
        (["Élan", "Chalon Elan"], ["Élan", "Élan"]),
    ],
)
def test_a_name_within_another_counts_only_if_it_can_mean_nothing_else(written, found):
    assert list(spell_teams(written, COLLEGES).values()) == found


def test_one_error_lists_every_unknown_team_and_a_mapping_settles_them():
    stints, written = small_nba(), ["BOS", "Los Angeles", "Rip City"]
    with pytest.raises(br.InputError, match="no team 'Los Angeles'.*'Rip City'.*teams="):
        League(stints).teams(written)
    league = League(stints, {"los angeles": "LAL", "Rip City": "Trail Blazers"})
    assert league.teams(written).tolist() == ["Celtics", "Lakers", "Trail Blazers"]


def test_players_are_found_without_accents_or_suffixes_unless_those_tell_them_apart():
    names = [
        "Nikola Jokić",
        "Gary Trent Jr.",
        "P.J. Møller-Ek",
        "Al Roe",
        "Al Roe II",
        "Jo Poe Jr.",
    ]
    players = pd.DataFrame({"name": [*names, "Jo Poe III"]}, pd.Index(range(10, 17)))

    def found(*labels):
        return look_up_players(players, players.index, pd.Index(labels)).tolist()

    assert found("JOKIC, Nikola", "Gary Trent", "PJ Moller Ek", "13", "Al Roe, II") == [
        0,
        1,
        2,
        3,
        4,
    ]
    assert found("Nikola Jokic Jr", "Gary Trent Sr.", "Nobody") == [0, -1, -1]
    assert found("Gary Trent", "Gary Trent Jr") == [-1, 1]
    with pytest.raises(br.InputError, match="2 players are named 'Jo Poe'"):
        found("Jo Poe")


def days(*spans):
    return pd.DatetimeIndex(np.concatenate([pd.date_range(*span, freq="7D") for span in spans]))


@pytest.mark.parametrize(
    ("last", "span", "label", "year"),
    [
        ("2020-01-10", ("2020-01-11", "2020-04-15"), None, 2019),
        ("2020-01-10", ("2020-01-11", "2020-04-15"), "2020", 2019),
        ("2020-01-10", ("2020-01-11", "2020-04-15"), "2018-19", 2019),
        ("2020-01-10", ("2019-10-05", "2019-10-20"), None, 2019),
        ("2020-01-10", ("2019-01-05", "2019-04-01"), None, 2018),
        ("2020-03-11", ("2020-07-30", "2020-08-14"), "2019-20", 2019),
        ("2020-08-05", ("2020-08-08", "2020-10-11"), None, 2019),
        ("2020-04-15", ("2020-10-01", "2021-08-20"), None, 2020),
        ("2020-04-15", ("2020-10-20", "2021-04-15"), "2019-20", 2020),
        ("2020-04-15", ("2022-10-20", "2023-04-15"), "2023", 2022),
    ],
)
def test_a_season_follows_from_its_dates(last, span, label, year):
    played = pd.DataFrame({"date": days(("2019-10-22", last)), "season": "2019-20", "year": 2019})
    games = pd.DataFrame({"date": days(span)} | ({"season": label} if label else {}))
    assert set(season_years(games, played)) == {year}


def test_seasons_that_are_only_counted_may_be_months_apart():
    played = pd.DataFrame({"date": days(("2020-01-01", "2020-03-01")), "season": "S3", "year": 3})
    games = pd.DataFrame({"date": days(("2020-03-20", "2020-05-01")), "season": "S4"})
    assert set(season_years(games, played)) == {4}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["2023-01-07T01:00Z", "2023-01-07T20:00Z", "2023-01-08T00:00Z"], [6, 7, 7]),
        (["2023-01-07T00:00:00Z", "2023-01-08T00:00:00Z"], [7, 8]),
        (["2023-01-07 19:30", "2023-01-08 00:00"], [7, 8]),
        (["Jan 7, 2023 1:00 PM", "Jan 8, 2023 3:30 PM"], [7, 8]),
        (["2023-01-07T08:30Z", "2023-01-07T06:30Z", "2023-01-08T03:00Z"], [7, 7, 8]),
    ],
)
def test_an_american_evening_in_utc_is_the_day_before(written, expected):
    assert tip_off_days(pd.Series(written)).dt.day.tolist() == expected


def games(text, ids=None):
    """From "AB1 CD2", for A hosting B on day 1 and C hosting D on day 2."""
    rows = [
        (each[0], each[1], pd.Timestamp("2023-01-01") + pd.Timedelta(days=int(each[2:])))
        for each in text.split()
    ]
    table = pd.DataFrame(rows, columns=["home_team", "away_team", "date"])
    return table.set_axis(list(ids or [f"{text} {n}" for n in table.index]))


@pytest.mark.parametrize(
    ("listed", "places"),
    [
        ("AB1 AB2 CD2 AC5 BD5 BD6", [0, 1, 2, 3, 4, -1]),
        ("AB2 AB3 CD2 AC6 BD6", [0, 1, 2, 3, 4]),  # a day late
        ("BD6 AC6 CD9", [-1, -1, -1]),  # rematches on the next day
        ("AB1 AB2 CD2 AC3 BD5 AC9", [0, 1, 2, 3, 4, -1]),  # postponed
        ("AB1 AB2 CD2 BD5 CA8 AC9", [0, 1, 2, 4, -1, 3]),  # brought forward
        ("AC3 AB8 CD9", [-1, -1, -1]),  # games left, one of them overdue
    ],
)
def test_games_match_one_to_one(listed, places):
    assert match_games(games(listed), games("AB1 AB2 CD2 AC5 BD5")).tolist() == places


def test_ids_count_only_if_both_lists_use_the_same_ones():
    known = games("AB1 CD1 AC3", ["1", "2", "3"])
    assert match_games(games("AB8 CD8 AC9", ["1", "2", "3"]), known).tolist() == [-1, -1, -1]
    assert match_games(games("AB1 CD1 AC9", ["1", "2", "3"]), known).tolist() == [0, 1, 2]
    assert match_games(games("CD8 AB8", ["1", "3"]), known).tolist() == [-1, -1]


def test_among_hundreds_of_schools_a_longer_name_is_another_school():
    schools = {"Washington", "Duke", *(f"School {number}" for number in range(100))}
    assert spell_teams(["Mary Washington", "Duke"], schools) == {"Duke": "Duke"}
    in_full = ["Washington Huskies", "Duke Blue Devils"]
    assert list(spell_teams(in_full, schools).values()) == ["Washington", "Duke"]
