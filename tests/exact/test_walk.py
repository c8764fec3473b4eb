import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesrapm as br
from tests.textbook import Features, Solution, by_id, net_rows, with_margins

PURE = {"covariates": (), "player_covariates": ()}
SCALES = {"entry_sd": 2.5, "drift_sd": 1.1, "persistence": 0.85, "home_drift_sd": 0.7}


class Joint:
    """Every state of the walk in one dense Gaussian: innovations = B θ, each with its variance."""

    def __init__(self, stints, idata, last_year, observed_until=None):
        frame, forward = stints.frame, Features(stints, "player_effect" in idata.posterior)
        year = frame.season.str[:4].astype(int).to_numpy()
        lineups, target, weight = net_rows(stints)
        noise = np.sqrt(
            np.mean(weight * (target - np.average(target, weights=weight)) ** 2) / weight.mean()
        )
        first = {p: year[lineups[:, n] != 0].min() for n, p in enumerate(stints.player_ids)} | {
            "home": year[0]
        }
        states = [(p, t) for p, start in first.items() for t in range(start, last_year + 1)]
        self.place = {state: n for n, state in enumerate(states)}
        effects = len(forward.possessions)
        size = len(states) + effects

        links, precision = np.eye(size), np.zeros(size)
        precision[len(states) :] = forward.possessions / weight.mean()
        for (player, t), row in self.place.items():
            new = t == first[player]
            if player == "home":
                precision[row] = 0 if new else (noise / SCALES["home_drift_sd"]) ** 2
                links[row, row - 1] -= not new
                continue
            precision[row] = (noise / SCALES["entry_sd" if new else "drift_sd"]) ** 2
            links[row, row - 1] -= SCALES["persistence"] * (not new)
            links[row, len(states) :] = -(forward.entry if new else forward.drift)(player, t)

        rows = np.zeros((len(target), size))
        for stint, player in zip(*np.nonzero(lineups), strict=True):
            rows[stint, self.place[stints.player_ids[player], year[stint]]] = lineups[stint, player]
        rows[np.arange(len(year)), [self.place["home", t] for t in year]] = 1
        weights = weight / weight.mean()
        for t, played in forward.played.items() if effects else ():
            average = np.zeros(size)
            average[self.places(played.index, t)] = played / played.sum()
            rows, target, year = (
                np.vstack([rows, average]),
                np.append(target, 0),
                np.append(year, t),
            )
            weights = np.append(weights, 2.5e6 / weight.mean())

        seen = year <= (observed_until or last_year)
        offset = np.r_[np.zeros(len(states)), forward.mean * noise * np.sqrt(weight.mean())]
        self.solution = dense = Solution.of(
            rows[seen],
            target[seen],
            weights[seen],
            links.T * precision @ links,
            centre=np.linalg.solve(links, offset),
        )
        volume = (
            np.log(precision[precision > 0]).sum()
            + np.linalg.slogdet(dense.unit)[1]
            + np.log(weights).sum()
        )
        self.evidence = (
            math.lgamma(dense.df / 2) - dense.df / 2 * np.log(np.pi * dense.squares) + volume / 2
        )

    def places(self, ids, year):
        return [self.place[player, year] for player in ids]


@pytest.fixture(scope="module", params=["pure", "covariates", "missing season"])
def fitted(request, seasons):
    stints = (
        seasons.select(season=["2000-01", "2001-02", "2003-04"])
        if "missing" in request.param
        else seasons
    )
    settings = (
        PURE
        if request.param == "pure"
        else {"covariates": (), "player_covariates": ["age", "draft", "playing_time"]}
    )
    idata = br.RandomWalkRAPM(**SCALES, **settings).fit(stints, draws=5000, random_seed=1)
    return stints, idata, Joint(stints, idata, 2004)


def test_the_league_has_a_returner(seasons):
    years = pd.DataFrame(
        {s: seasons.player_ids.isin(seasons.select(season=s).player_ids) for s in seasons.seasons}
    )
    assert (years.iloc[:, 0] & ~years.iloc[:, 1:3].all(axis=1) & years.iloc[:, 3]).any()


def test_the_smoother_and_the_evidence_equal_one_dense_solve(fitted):
    stints, idata, joint = fitted
    for season in stints.seasons:
        table = by_id(idata, season=season)
        places = joint.places(table.index, int(season[:4]))
        assert_allclose(
            table[["mean", "sd"]].T,
            [joint.solution.mean[places], joint.solution.sd[places]],
            atol=1e-8,
        )
    assert idata.attrs["log_marginal_likelihood"] == pytest.approx(joint.evidence, abs=1e-8)


def test_the_filter_equals_a_dense_solve_without_later_seasons(fitted):
    stints, idata, joint = fitted
    earlier, table = (
        Joint(stints, idata, 2004, observed_until=2001).solution,
        by_id(idata, season="2001-02"),
    )
    places, noise = (
        joint.places(table.index, 2001),
        joint.solution.squares / (joint.solution.df - 2),
    )
    assert_allclose(table["filtered_mean"], earlier.mean[places], atol=1e-8)
    assert_allclose(table["filtered_sd"] ** 2, noise * np.diag(earlier.unit)[places], atol=1e-8)


def test_projections_equal_the_dense_solve_even_for_those_who_left(fitted):
    stints, idata, joint = fitted
    table = br.projection(idata, stints.player_ids)
    places = joint.places(table.index, 2004)
    assert_allclose(table["mean"], joint.solution.mean[places], atol=1e-8)
    assert_allclose(table["sd"], joint.solution.sd[places], atol=1e-8)


def test_career_draws_have_the_joint_covariance_across_seasons(fitted):
    _, idata, joint = fitted
    labels = [label.split() for label in idata.posterior.player_season.values]
    places = [joint.place[int(player), int(season[:4])] for player, season in labels]
    root = np.linalg.cholesky(joint.solution.covariance[np.ix_(places, places)])
    whitened = np.linalg.solve(
        root, (np.vstack(idata.posterior.career.values) - joint.solution.mean[places]).T
    )
    error = 1 / np.sqrt(whitened.shape[1])
    assert np.abs(whitened.mean(1)).max() < 4.5 * error
    assert np.abs(np.cov(whitened) - np.eye(len(places))).max() < 6 * error


def test_improvement_uses_the_covariance_between_seasons(fitted):
    _, idata, joint = fitted
    player = br.ratings(idata).index.intersection(br.ratings(idata, season="2000-01").index)[0]
    weights = np.zeros(len(joint.solution.mean))
    weights[[joint.place[player, 2003], joint.place[player, 2000]]] = 1, -1
    change, sd = (
        br.improvement(idata, player, "2000-01", "2003-04"),
        np.sqrt(weights @ joint.solution.covariance @ weights),
    )
    assert_allclose(
        change[["mean", "sd"]], [weights @ joint.solution.mean, sd], atol=4 * sd / np.sqrt(20000)
    )


def test_improvement_without_draws_equals_the_dense_solve(fitted):
    stints, idata, joint = fitted
    idata, dense = idata.drop_nodes("posterior"), joint.solution
    played = pd.DataFrame(
        {s: stints.player_ids.isin(stints.select(season=s).player_ids) for s in stints.seasons},
        stints.player_ids,
    )
    for player, seasons in played.drop_duplicates().iterrows():  # one of each kind of career
        for start, end in combinations(played.columns[seasons], 2):
            weights = np.zeros(len(dense.mean))
            weights[[joint.place[player, int(s[:4])] for s in (start, end)]] = -1, 1
            scale = np.sqrt(dense.squares / dense.df * weights @ dense.unit @ weights)
            change = stats.t(dense.df, weights @ dense.mean, scale)
            assert_allclose(
                br.improvement(idata, player, start, end, ci_prob=0.8),
                [change.mean(), change.std(), *change.interval(0.8), change.sf(0)],
                atol=1e-8,
            )


@pytest.mark.parametrize(
    "settings", [{}, {"offense_defense": True}, {"covariates": ["running_lead", "period"]}]
)
def test_with_no_drift_it_is_pooled_ridge(seasons, settings):
    still = {"drift_sd": 0, "persistence": 1, "home_drift_sd": 0, "penalty": 0.05}
    walk = br.RandomWalkRAPM(**still, **PURE | settings).fit(seasons, draws=0)
    pooled, table = (
        br.RidgeRAPM(0.05, **settings).fit(seasons, draws=0),
        by_id(walk, season="2001-02"),
    )
    assert_allclose(
        table[["mean", "sd"]], br.ratings(pooled).loc[table.index, ["mean", "sd"]], atol=1e-8
    )
    assert walk.attrs["log_marginal_likelihood"] == pytest.approx(
        pooled.attrs["log_marginal_likelihood"], abs=1e-7
    )


def test_one_season_is_ridge(season):
    train, test = season.split()
    walk, ridge = (
        m.fit(train, draws=0) for m in (br.RandomWalkRAPM(penalty=0.05, **PURE), br.RidgeRAPM(0.05))
    )
    assert_allclose(by_id(walk)[["mean", "sd"]], by_id(ridge)[["mean", "sd"]], atol=1e-8)
    assert_allclose(br.predict(walk, test), br.predict(ridge, test), atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("offense_defense", [False, True])
def test_learned_scales_are_the_posterior_mode(seasons, offense_defense):
    def log_posterior(entry_sd, drift_sd, persistence):
        scales = {"entry_sd": entry_sd, "drift_sd": drift_sd, "persistence": persistence}
        idata = br.RandomWalkRAPM(offense_defense=offense_defense, **scales).fit(seasons, draws=0)
        z = np.r_[
            (np.log(entry_sd) - 0.9) / 0.7,
            np.log(drift_sd) / 0.7,
            np.log(persistence / (1 - persistence)) - 2.2,
        ]
        return idata.attrs["log_marginal_likelihood"] - z @ z / 2

    attrs = br.RandomWalkRAPM(offense_defense=offense_defense).fit(seasons, draws=0).attrs
    best = {name: attrs[name] for name in ("entry_sd", "drift_sd", "persistence")}
    for name, value in best.items():
        for factor in (0.98, 1.02):
            assert log_posterior(**best | {name: value * factor}) < log_posterior(**best)


def test_drift_by_age_finds_who_changes_most():
    """Ratings of the young are made to move, and those of the old to stay."""
    stints = br.simulate(teams=12, seasons=4, drift_sd=0, aging=False, random_seed=2).stints
    young = (stints.players.loc[stints.player_ids, "birth_date"] > "1977-01-01").to_numpy()
    season = stints.games["year"].to_numpy()[stints.game] - 2000
    moves = np.random.default_rng(0).normal(0, 4, (4, len(young))).cumsum(0) * young
    edge = moves[season[:, None, None], stints.lineups].sum(2) @ [1, -1]
    stints = with_margins(stints, stints.margin + edge * stints.weight / 100)
    idata = br.RandomWalkRAPM(drift_sd_by=["age"], **PURE).fit(stints, draws=0)
    assert idata.attrs["drift_ratio"][0] < 0.7
    ahead, now = br.projection(idata).sort_index(), by_id(idata)
    growth = ahead["sd"] ** 2 - idata.attrs["persistence"] ** 2 * now["sd"] ** 2
    is_young = now.index.isin(stints.player_ids[young])
    assert growth[is_young].mean() > 2 * growth[~is_young].mean()


@pytest.mark.slow
def test_it_recovers_a_simulated_leagues_scales_aging_and_ratings():
    league = br.simulate(seasons=12, entry_sd=2.5, drift_sd=1.0, persistence=0.9, random_seed=3)
    idata = br.RandomWalkRAPM().fit(league.stints, draws=0, progressbar=False)
    found = [idata.attrs[name] for name in ("entry_sd", "drift_sd", "persistence")]
    # About three posterior sds of each.
    assert (np.abs(np.subtract(found, [2.5, 1.0, 0.9])) < [0.4, 0.25, 0.06]).all()
    curve = br.aging_curve(idata, range(21, 34))
    assert ((curve["mean"] - league.aging[curve.index]).abs() < 3 * curve["sd"] + 0.1).all()

    covered = []
    for season, truth in league.truth.groupby("season"):
        table = br.ratings(idata, season=season).join(truth.set_index("player_id")["rating"])
        relative = table["rating"] - np.average(table["rating"], weights=table["possessions"])
        covered.extend(relative.between(table["lower"], table["upper"]))
    assert 0.88 < np.mean(covered) < 0.92
