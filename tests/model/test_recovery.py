"""Effects that are planted in simulated leagues are found, and absent ones are not."""

import numpy as np
import pandas as pd
import pytest

import bayesrapm as br
from tests import planted
from tests.planted import SIDES

SDS = dict.fromkeys(["team", "arena", "club", "pairs"], 2.0)
RATING_SD, NOISE, TOGETHER = 2.5, 165, 2200
TERMS = [
    br.Effect("team"),
    br.Effect("home_team", name="arena"),
    br.Group("club"),
    br.Pairs(TOGETHER),
]


@pytest.fixture(scope="module")
def league():
    """A season, with its players in twenty clubs that cut across teams, and its columns."""
    stints = br.simulate(teams=20, games=50, roster=8, random_seed=1).stints
    stints.players["club"] = stints.players.index % 20
    frame, pairs = stints.frame, planted.pair_columns(stints)
    home, away = (planted.group_columns(stints, stints.players.club, side) for side in SIDES)
    return stints, {
        "rating": planted.members(stints, "home") - planted.members(stints, "away"),
        "team": planted.team_columns(frame),
        "arena": planted.dummies(frame.home_team),
        "club": home - away,
        "pairs": pairs.loc[:, stints.weight @ pairs.abs() >= TOGETHER],
    }


def replayed(league, sds, rng):
    """The same lineups with new outcomes, and the coefficients that gave them."""
    stints, columns = league
    truth = {
        name: pd.Series(rng.normal(0, sd, columns[name].shape[1]), columns[name].columns)
        for name, sd in ({"rating": RATING_SD} | sds).items()
    }
    margin = sum(columns[name] @ values for name, values in truth.items())
    margin += 2.5 + rng.normal(0, NOISE / np.sqrt(stints.weight)) - stints.target
    return planted.planted(stints, margin), truth


def recovered(league, model, seasons):
    """Over some replays, the share of each term's 90% intervals that cover, and its mean sd."""
    stints, rng, found = league[0], np.random.default_rng(0), []
    minutes = sum(planted.group_columns(stints, stints.players.club, side) for side in SIDES)
    for _ in range(seasons):
        stints, truth = replayed(league, SDS, rng)
        truth["club"] -= np.average(truth["club"], weights=stints.weight @ minutes)
        idata = model.fit(stints, draws=0, progressbar=False)
        for name in SDS:
            table = br.effects(idata, name)
            covered = truth[name][table.index].between(table.lower, table.upper).mean()
            found.append((name, covered, idata.attrs[f"{name}_sd"]))
    return pd.DataFrame(found, columns=["term", "covered", "sd"]).groupby("term").mean()


@pytest.mark.slow
def test_given_their_scales_planted_effects_are_covered_nine_times_in_ten(league):
    penalty = (NOISE / RATING_SD) ** 2 / league[0].weight.sum()
    model = br.RidgeRAPM(penalty, terms=TERMS, scales={f"{n}_sd": sd for n, sd in SDS.items()})
    assert recovered(league, model, 100)["covered"].between(0.87, 0.93).all()


@pytest.mark.slow
def test_planted_scales_are_learned(league):
    """Scales at their mode leave out the doubt about them, which costs some coverage."""
    found = recovered(league, br.RidgeRAPM(terms=TERMS), 12)
    assert found["sd"].to_dict() == pytest.approx(SDS, rel=0.3)
    assert found["covered"].mean() > 0.82


@pytest.mark.slow
@pytest.mark.parametrize("term", TERMS, ids=lambda term: term.name)
def test_a_term_with_no_true_effect_is_shrunk_and_costs_little(league, term):
    rng, costs, sizes = np.random.default_rng(1), [], []
    for _ in range(3):
        stints, _ = replayed(league, {}, rng)
        plain, idata = (
            br.RidgeRAPM("evidence", terms=terms).fit(stints, draws=0, progressbar=False)
            for terms in ([], [term])
        )
        costs.append(br.loo(plain).elpd - br.loo(idata).elpd)
        table = br.effects(idata, term.name)
        sizes.append(np.sqrt(np.mean((table["mean"] / table["sd"]) ** 2)))
    assert max(costs) < 2 and np.mean(sizes) < 0.5


def test_drift_by_age_finds_that_the_young_change_more():
    stints = br.simulate(teams=16, seasons=5, roster=8, drift_sd=0, random_seed=2).stints
    rng, born = np.random.default_rng(0), stints.players.birth_date.dt.year[stints.player_ids]
    age = np.arange(2000, 2005)[:, None] - born.to_numpy()
    change = np.cumsum(rng.normal(0, 2 * 0.5 ** ((age - 27) / age[0].std())), axis=0)
    season = (stints.games.year - 2000).to_numpy()[stints.game, None, None]
    stints = planted.planted(stints, change[season, stints.lineups].sum(2) @ [1, -1])
    loose = {"drift_ratio": br.Prior("LogNormal", mu=0, sigma=1)}
    idata = br.RandomWalkRAPM(drift_sd_by=["age"], priors=loose).fit(
        stints, draws=0, progressbar=False
    )
    assert idata.attrs["drift_ratio"][0] == pytest.approx(0.5, abs=0.15)
