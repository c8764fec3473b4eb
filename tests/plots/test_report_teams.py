"""The report's view by team in a browser, against forecasts and lineups."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from bayesrapm.plots.report_data import summarize_teams
from bayesrapm.results.format_2 import read_result
from tests.plots.reader import written

STRENGTH, ESTIMATE = ["Strength", "Low", "High"], ["mean", "lower", "upper"]


@pytest.fixture(scope="module")
def traded(stints):
    """Two teams swap their most used players for the last season's final games."""
    frame, games = stints.frame, stints.games.index[-10:]
    slots, late = frame.filter(regex=r"_\d$").columns, frame["game_id"].isin(games)
    last = frame[frame["game_id"] == games[-1]]
    one, other = (
        last.filter(regex=rf"{side}.*_\d$").stack().mode()[0] for side in ("home", "away")
    )
    frame.loc[late, slots] = frame.loc[late, slots].replace({one: other, other: one})
    return br.Stints.from_frame(frame, players=stints.players.reset_index())


@pytest.fixture(scope="module")
def fit(traded):
    model = br.RandomWalkRAPM(terms=[br.Effect("team", sd=3)])
    return model.fit(traded, draws=0, progressbar=False)


@pytest.fixture(scope="module")
def path(fit, tmp_path_factory):
    return written(fit, tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module")
def next_game(traded):
    last = traded.games.iloc[[-1]]
    return (
        last.assign(date=last["date"] + pd.Timedelta(days=1), game_id="next", neutral=True)
        .filter(["game_id", "date", "home_team", "away_team", "neutral"])
        .reset_index(drop=True)
    )


def test_strengths_are_what_a_forecast_puts_on_the_scoreboard(visit, path, fit, next_game):
    reader = visit(path)
    strength = reader.save("strengths").set_index("Team")["Strength"]
    game = br.forecast(fit, next_game).iloc[0]
    gap = strength[game["home_team"]] - strength[game["away_team"]]
    assert gap == pytest.approx(100 * game["mean"] / game["possessions"], rel=0.03)
    assert strength.is_monotonic_decreasing and "scoreboard points" in reader.text("#teams")


@pytest.mark.parametrize("width", [1280, 390])
def test_a_team_has_its_roster_and_its_best_lineups_that_remain(visit, path, fit, next_game, width):
    reader, team = visit(path, width), next_game["home_team"][0]
    if width > 390:
        reader.press("strengths", team)
    else:
        reader.page.select_option("#team-choice", team)
    assert reader.text("#team-name") == team and reader.overflowing() == []

    minutes = br.expected_minutes(fit, next_game).query("team == @team").droplevel("game_id")
    roster = reader.save("roster").set_index("Player id")["Playing time"]
    assert roster.dropna().is_monotonic_decreasing
    assert_allclose(roster[minutes.index], minutes["minutes"] / 48, atol=0.00051)

    lineups = br.lineups(fit, team, min_possessions=25)
    remain = lineups[lineups.index.to_frame().isin(roster.index).all(axis=1)]
    shown = reader.save("lineups")
    assert len(remain) < len(lineups) and shown["Lineup"].tolist() == remain["name"][:10].tolist()
    assert_allclose(
        shown[[*STRENGTH, "Observed"]], remain[[*ESTIMATE, "net_rating"]][:10], 0, 0.0051
    )


def test_without_minutes_to_forecast_players_count_by_possessions(visit, season, tmp_path):
    stints = br.Stints.from_frame(season.frame.drop(columns="date"))
    idata = br.RidgeRAPM(0.1).fit(stints, draws=0)
    reader = visit(written(idata, tmp_path))
    table, played = reader.save("strengths"), br.ratings(idata)["possessions"]
    own = played[reader.save("roster")["Player id"]]
    exact = br.contrast(idata, 5 * own / own.sum(), 5 * played / played.sum())
    assert_allclose(table[STRENGTH].iloc[0], exact[ESTIMATE], atol=0.0051)
    assert "counts by possessions" in reader.text("#teams")


def test_a_pooled_fits_rosters_have_only_the_last_seasons_players(stints, season):
    teams = summarize_teams(read_result(br.RidgeRAPM(0.1).fit(stints, draws=0)))
    assert teams.members.index.equals(season.player_ids)
