"""Each table is of the season, the players and the probability that were asked for."""

import html

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesrapm as br
from tests.forecasting.scripted import DAY, fit, script, walk
from tests.planted import with_positions

FIRST = "2000-01"


def moving(season, turn, team, quarter):
    """A and B exchange their 200s after the first season, and the 300s retire."""
    second = 1 - team if season and team < 2 else team
    return 100 + team, 300 + team if (season, quarter) == (0, team % 4) else 200 + second


@pytest.fixture(scope="module")
def table():
    """Three seasons of ten games, and the first day of a fourth."""
    return script([10, 10, 10, 1], moving)[:-8]


@pytest.fixture(scope="module")
def idata(table):
    return fit(table, walk(drift_sd=5, persistence=0.5, terms=[br.Effect("team", sd=3)]))


def test_intervals_have_the_probability_that_is_asked_for(idata):
    for found in (
        br.career(idata, 100, ci_prob=0.5),
        br.ratings(idata, date="2001-10-09", ci_prob=0.5),
        br.history(idata, 100, season=FIRST, ci_prob=0.5),
    ):
        assert_allclose(found["upper"] - found["mean"], stats.norm.ppf(0.75) * found["sd"], 0.03)


def test_improvement_is_by_default_since_the_season_before(idata):
    change = br.improvement(idata, 100)["mean"]
    assert change == pytest.approx(br.career(idata, 100)["mean"].diff().iloc[-1])


def test_a_finished_season_has_only_its_own_players_and_ranks(idata):
    ratings = br.ratings(idata, season=FIRST)
    assert ratings.index.is_unique and len(ratings) == 18
    ranks = br.ranks(idata, season=FIRST, min_possessions=250)
    assert ratings["possessions"].min() == 250 and set(ranks.index) == set(ratings.index)


def test_an_earlier_seasons_effects_are_those_of_a_fit_that_ends_there(table):
    model = br.NailRAPM(0.1, process_variance=1, persistence=1, terms=[br.Effect("team", sd=3)])
    whole, first = (fit(table[:rows], model) for rows in (240, 120))
    assert_allclose(br.effects(whole, "team", season=FIRST), br.effects(first, "team"), atol=1e-6)


def test_a_date_has_the_teams_and_possessions_of_its_season_before_that_day(idata, table):
    morning = br.ratings(idata, date="2001-10-05")
    assert morning.loc[200, ["team", "possessions"]].tolist() == ["B", 200]
    assert br.ratings(idata, date=table["date"].max() + 400 * DAY)["possessions"].eq(0).all()


def test_a_history_is_refused_for_a_player_who_came_later():
    idata = fit(script([2, 2], lambda s, _, team, __: (100 + team, 200 + 100 * s + team)), walk())
    with pytest.raises(br.InputError, match="no player '300'"):
        br.history(idata, 300, season=FIRST)


def test_projections_are_of_later_seasons_and_in_the_order_of_the_first(seasons):
    model = br.RandomWalkRAPM(entry_sd=2, drift_sd=1, persistence=0.5)
    idata = model.fit(seasons.select(season=seasons.seasons[:2]), draws=0)
    means = br.projection(idata, ahead=[1, 8])["mean"]
    assert means.xs(1, level="ahead").is_monotonic_decreasing
    assert not means.xs(8, level="ahead").is_monotonic_decreasing
    with pytest.raises(br.InputError, match="ahead must be at least 1"):
        br.projection(idata, ahead=0)


def draws_of(idata, name):
    values = idata["posterior"][name]
    return pd.DataFrame(np.vstack(values), columns=values[values.dims[-1]].to_numpy())


@pytest.mark.parametrize("penalty", [0.3, "learn"])
def test_a_groups_effect_is_measured_from_the_average_player(season, penalty):
    stints = with_positions(season.select(end=season.games["date"].iloc[20]))
    model = br.RidgeRAPM(penalty, terms=[br.Group("position", sd=3)])
    idata = model.fit(stints, draws=500, random_seed=0)
    mix = br.ratings(idata)["possessions"].groupby(stints.players["position"]).sum()
    draws = draws_of(idata, "position")
    draws = draws.sub(draws @ mix / mix.sum(), axis=0)
    effects = br.effects(idata, "position").sort_index()
    assert effects["mean"] @ mix == pytest.approx(0, abs=1e-2)
    assert_allclose(effects["sd"], draws.std(), rtol=0.06)


@pytest.mark.parametrize("penalty", [(0.1, 1.0), "learn"], ids=str)
def test_offense_and_defense_are_each_summarised_from_their_own_distribution(season, penalty):
    model = br.RidgeRAPM(penalty, offense_defense=True)
    idata = model.fit(season.select(end=season.games["date"].iloc[20]), draws=250, random_seed=0)
    ratings = br.ratings(idata).sort_index()
    for end in ("offense", "defense"):
        assert_allclose(ratings[f"{end}_sd"], draws_of(idata, end).std(), rtol=0.1)


def test_without_draws_offense_and_defense_are_ranked_by_their_sum():
    prior = pd.DataFrame(
        {"offense": [3, 0], "defense": [0, 5]}, pd.Index([100, 101], name="player_id")
    )
    idata = fit(script([2]), br.RidgeRAPM(10.0, offense_defense=True, prior_mean=prior))
    assert br.ranks(idata, min_possessions=0).index[:2].tolist() == [101, 100]


def test_a_report_says_what_was_fitted(tmp_path):
    players = pd.DataFrame({"player_id": [100, 200], "name": ["Ana", "Bea"]})
    model = br.RidgeRAPM((0.25, 0.75), offense_defense=True, terms=[br.Pairs(100, name="duets")])
    idata = fit(script([2]), model, players=players)
    assert br.effects(idata, "duets")["name"]["100 & 200"] == "Ana & Bea"
    br.report(idata, tmp_path / "report.html")
    page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
    home = br.effects(idata, "home_advantage")["mean"].item()
    for words in ("2000-10-01 to 2000-10-03", "0.25 / 0.75", f">{home:.2f}<", '["duets",'):
        assert words in page


def test_a_report_says_that_validation_chose_the_penalty(tmp_path):
    br.report(fit(script([12]), br.RidgeRAPM()), tmp_path / "report.html")
    assert " by validation (" in (tmp_path / "report.html").read_text("utf-8")
