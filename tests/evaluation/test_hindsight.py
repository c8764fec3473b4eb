"""Nothing that happened later reaches a forecast, or the ratings of an earlier day."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.planted import detailed


class Reads(br.Term):
    def __init__(self, column):
        self.read = column
        super().__init__(sd=5)

    def columns(self, stints):
        return stints.extra[self.read]


@pytest.fixture(scope="module")
def stints():
    stints = detailed(br.simulate(teams=6, games=20, seasons=2, roster=10, random_seed=2))
    rng = np.random.default_rng(0)
    return stints.assign(
        home_dunks=rng.binomial(stints.points[:, 0].astype(int), 0.1),
        swing=stints.margin + rng.normal(size=len(stints)),
        home_height=stints.lineups[:, 0].sum(axis=1),
    )


@pytest.mark.parametrize("column", ["home_fg3m", "away_tov", "home_dunks", "swing"])
def test_a_backtest_shows_no_outcome_to_a_term_or_a_covariate(stints, column):
    with pytest.raises(br.InputError, match=f"reads something .* '{column}'"):
        br.backtest({"peek": br.RidgeRAPM(0.1, terms=[Reads(column)])}, stints)
    with pytest.raises(br.InputError, match=f"{column} tells how a game went"):
        br.backtest({"peek": br.RidgeRAPM(0.1, covariates=[column])}, stints)


@pytest.mark.parametrize("column", ["period", "home_height"])
def test_what_goes_with_the_lineups_is_shown(stints, column):
    model = br.RidgeRAPM(0.1, terms=[Reads(column)])
    earlier, later = (stints.select(season=season) for season in stints.seasons)
    expected = br.predict(model.fit(earlier, draws=0), later)["mean"]
    assert_allclose(br.backtest({"it": model}, stints).forecasts.loc["it", "mean"], expected)


@pytest.fixture(scope="module")
def traded(stints):
    """In the second season two players change places twice. Also the days on which they do."""
    frame = stints.frame
    days = frame["date"][frame["season"] == "2001-02"].quantile([0.3, 0.7], "nearest").tolist()
    slots, row = frame.filter(regex=r"_\d$"), frame.iloc[-1]
    swapped = slots.replace({row["home_1"]: row["away_1"], row["away_1"]: row["home_1"]})
    between = frame["date"].between(*days, inclusive="left")
    return br.Stints.from_frame(
        frame.assign(**slots.mask(between, swapped, axis=0)), players=stints.players
    ), days


TEAMS = [br.Group("team", sd=4)]
SCALES = {"entry_sd": 2.5, "drift_sd": 1, "persistence": 0.9}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["ridge by team", "walk by team", "nail by team", "ridge by minutes", "walk by minutes"]
)
def test_a_days_ratings_are_those_of_a_fit_made_that_morning(traded, name):
    stints, days = traded
    if name not in ("walk by team", "nail by team"):
        stints = stints.select(season="2001-02")
    morning = stints.select(end=days[1] - pd.Timedelta(days=1))

    def model(fitted):
        return {
            "ridge by team": br.RidgeRAPM(3000 / fitted.weight.sum(), terms=TEAMS),
            "ridge by minutes": br.RidgeRAPM(
                3000 / fitted.weight.sum(), player_covariates=["playing_time"]
            ),
            "walk by team": br.RandomWalkRAPM(terms=TEAMS, **SCALES),
            "nail by team": br.NailRAPM(terms=TEAMS, player_covariates=(), process_variance=1),
            "walk by minutes": br.RandomWalkRAPM(
                player_covariates=["playing_time"], covariates=(), **SCALES
            ),
        }[name]

    expected = br.ratings(model(morning).fit(morning, draws=0)).query("possessions > 0")["mean"]
    idata = model(stints).fit(stints, draws=0)
    found = br.ratings(idata, date=days[1])["mean"][expected.index]
    # The priors are multiples of a noise that each fit takes from its own games.
    assert_allclose(found, expected, atol=0.05)
    path = br.history(idata, expected.index)["mean"]
    assert_allclose(path.xs(days[1], level="date")[expected.index], found)
    assert_allclose(
        path.groupby("player_id").last()[expected.index],
        br.ratings(idata)["mean"][expected.index],
        atol=1e-6,
    )
