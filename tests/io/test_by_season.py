import numpy as np
import pandas as pd
import pytest

import bayesrapm as br
from bayesrapm.io.by_season import align_to_stints, read_by_season

YEARS = range(2018, 2023)
LABELS = {
    "span": lambda year: f"{year}-{year % 100 + 1}",
    "long span": lambda year: f"{year}/{year + 1}",
    "late span": lambda year: f"{year + 1}-{year % 100 + 2}",
    "start": str,
    "end": lambda year: str(year + 1),
}


def league(year, turnover=20):
    """A season's 120 players. The longest-serving leave each summer."""
    return np.arange(120) + turnover * (year - YEARS[0])


def played(label, years=YEARS, games=12, turnover=20):
    slots = [f"{side}_{slot}" for side in ("home", "away") for slot in range(1, 6)]
    seasons = [
        pd.DataFrame(league(year, turnover).reshape(10, 12).T[:games], columns=slots).assign(
            season=LABELS[label](year), game_id=1000 * year + np.arange(games)
        )
        for year in years
    ]
    counts = {"home_possessions": 90, "away_possessions": 90, "home_points": 99, "away_points": 95}
    return br.Stints.from_frame(pd.concat(seasons).assign(**counts))


def listed(label, years=YEARS, players=slice(None), turnover=20):
    """Each row's value is the year in which its season really starts."""
    rows = [
        (LABELS[label](year), player, year)
        for year in years
        for player in league(year, turnover)[players]
    ]
    return read_by_season(pd.DataFrame(rows, columns=["season", "player_id", "year"]), "ratings")


STRETCHES = [{}, {"years": YEARS[:2]}, {"years": [2020]}, {"years": [2020], "games": 5}]


@pytest.mark.parametrize("stretch", STRETCHES)
@pytest.mark.parametrize(
    ("theirs", "ours", "message"),
    [
        ("end", "start", "a year later .* their 2023 is taken as 2022,"),
        ("end", "span", "a year later .* their 2023 is taken as 2022-23,"),
        ("late span", "span", "a year later .* their 2023-24 is taken as 2022-23,"),
        ("start", "end", "a year earlier .* their 2022 is taken as 2023,"),
        ("span", "end", "a year earlier .* their 2022-23 is taken as 2023,"),
    ],
)
def test_a_shift_is_mended_with_a_warning(theirs, ours, message, stretch):
    with pytest.warns(br.DataWarning, match=f"The ratings are labelled {message}"):
        table = align_to_stints(listed(theirs), played(ours, **stretch), "The ratings")
    pd.testing.assert_frame_equal(table, listed(ours))


@pytest.mark.parametrize("stretch", STRETCHES)
@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("span", "span"), ("end", "end"), ("start", "span"), ("span", "start"), ("long span", "span")],
)
def test_the_same_years_are_spelled_as_in_the_stints(theirs, ours, stretch):
    table = align_to_stints(listed(theirs), played(ours, **stretch), "The ratings")
    pd.testing.assert_frame_equal(table, listed(ours))


@pytest.mark.parametrize("year", [2019, 2021])
@pytest.mark.parametrize("players", [slice(None), slice(40, 80)])
def test_a_neighbouring_season_is_not_taken_for_the_stints_own(year, players):
    table = listed("start", [year], players)
    assert align_to_stints(table, played("start", [2020]), "The ratings").equals(table)


def test_a_lone_season_that_lists_everyone_is_moved():
    with pytest.warns(br.DataWarning, match="their 2021 is taken as 2020"):
        table = align_to_stints(listed("end", [2020]), played("start", [2020]), "The ratings")
    assert table.equals(listed("start", [2020]))


def test_a_few_players_do_not_overrule_a_label():
    table = listed("start", [2019], turnover=0)
    assert align_to_stints(
        table, played("start", [2020], games=2, turnover=0), "The ratings"
    ).equals(table)


def test_without_turnover_labels_stand_and_doubtful_ones_are_refused():
    table = listed("start", turnover=0)
    assert align_to_stints(table, played("start", turnover=0), "The ratings").equals(table)
    with pytest.raises(br.InputError, match="like 2022 and the stints like 2022-23, and their pl"):
        align_to_stints(table, played("span", turnover=0), "The ratings")


def test_other_ids_and_unnumbered_seasons_are_refused():
    with pytest.raises(br.InputError, match="no player in common: ids look like x0 against 0"):
        align_to_stints(
            listed("span").rename(index="x{}".format, level=1), played("span"), "The ratings"
        )
    with pytest.raises(br.InputError, match="no season in common: spring against 2021-22, 2022-23"):
        align_to_stints(
            listed("span").rename(index=lambda _: "spring", level=0), played("span"), "These"
        )


@pytest.mark.parametrize("header", ["id", "personId", "PERSON_ID"])
def test_other_names_for_the_player(header):
    table = read_by_season(pd.DataFrame({"season": [2020], header: [7], "pts": [31]}), "box scores")
    assert table.to_dict() == {"pts": {("2020", "7"): 31}}


def test_ratings_by_end_year_forecast_as_rightly_labelled_ones_do():
    league = br.simulate(teams=10, games=10, seasons=3, random_seed=1)
    right = league.truth[["season", "player_id", "rating"]]
    late = right.assign(season=right["season"].str[:4].astype(int) + 1)
    expected = br.backtest({"x": right}, league.stints).forecasts
    with pytest.warns(br.DataWarning, match="The outside ratings are labelled a year later"):
        pd.testing.assert_frame_equal(br.backtest({"x": late}, league.stints).forecasts, expected)


@pytest.mark.parametrize("name", ["published/darko.csv", "published/rapm.csv", "box-scores.csv"])
def test_real_tables_stay_put_and_come_back_when_moved(real_data, nba, name):
    table = read_by_season(real_data / name, "ratings")
    by_end_year = table.rename(index=lambda label: str(int(label[:4]) + 1), level="season")
    one = nba.select(season="2017-18")
    for stints in (nba, nba.select(season=nba.seasons[:3]), one, one.select(end="2017-10-20")):
        assert align_to_stints(table, stints, "These").equals(table)
        with pytest.warns(br.DataWarning, match="a year later"):
            assert align_to_stints(by_end_year, stints, "These").equals(table)


def read_points(*cells):
    table = pd.DataFrame({"season": 2020, "id": range(len(cells)), "pts": cells, "ast": 1})
    return read_by_season(table, "box scores")["pts"].tolist()


def test_numbers_are_read_or_refused_but_never_passed_over():
    assert read_points("1.695E+03", "2.5E+01") == [1695, 25]
    assert read_points("1.695", "2", "0.250") == [1.695, 2, 0.25]
    with pytest.raises(br.InputError, match="'1.695' stands among whole numbers"):
        read_points("980", "1.695", "12")
    with pytest.raises(br.InputError, match="'1 695' is not a number"):
        read_points("1 695", "1 217")
