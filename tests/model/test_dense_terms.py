"""Every term against one dense regression, in which each innovation is a column of its own."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from bayesrapm.analysis.predict import expected_margins
from bayesrapm.results.format_2 import read_result
from tests import planted
from tests.planted import SIDES, dummies, members, noise_of
from tests.textbook import Solution, by_id, net_rows, side_rows

SD, DRIFT, ENTRY, STEP, PENALTY, TOGETHER = 1.5, 0.7, 2.5, 1.0, 0.1, 500
PLAIN = {"covariates": (), "player_covariates": ()}
WALK = PLAIN | {"entry_sd": ENTRY, "drift_sd": STEP, "persistence": 1, "home_drift_sd": 0}
NAMES = ("team", "arena", "pairs", "position", "tired")


def terms(over_time="constant"):
    scales = {"sd": SD, "over_time": over_time, "drift_sd": DRIFT if over_time == "drift" else None}
    return [
        br.Effect("team", **scales),
        br.Effect("home_team", name="arena", **scales),
        br.Pairs(TOGETHER, **scales),
        br.Group("position", **scales),
        planted.Tired(**scales),
    ]


@pytest.fixture(scope="module")
def league():
    """Three seasons. The last, which is only forecast, has a new team."""
    stints = br.simulate(teams=4, games=14, seasons=3, roster=8, random_seed=3).stints
    games = stints.games.copy()
    games.loc[games.year == 2002] = games[games.year == 2002].replace("Team 04", "Expansion")
    return planted.with_positions(replace(stints, games=games))


def fitted(model, league, seasons=2):
    return model.fit(league.select(season=league.seasons[:seasons]), draws=0)


def columns(league, over_time):
    """Each term's columns in the home margin. A pair's start when it has played enough."""
    frame, pairs = league.frame, planted.pair_columns(league)
    season = frame.season.factorize()[0]
    played = pairs.abs().mul(league.weight * (season < 2), axis=0).groupby(season).sum().cumsum()
    pairs *= (played >= TOGETHER).to_numpy()[season if over_time else [-1]]
    home, away = (planted.group_columns(league, league.players.position, s) for s in SIDES)
    return {
        "rating": members(league, "home") - members(league, "away"),
        "team": planted.team_columns(frame),
        "arena": dummies(frame.home_team),
        "pairs": pairs.loc[:, pairs.any()],
        "position": home - away,
        "tired": planted.tired_columns(league),
    }


@dataclass
class Dense:
    """`moves` gives each term's way over time, first sd and later sd. Two seasons are observed."""

    league: br.Stints
    columns: dict
    moves: dict

    def __post_init__(self):
        self.season, rows = self.league.frame.season.factorize()[0], []
        for name, (over_time, sd, drift) in self.moves.items():
            for label, values in self.columns[name].items():
                first = self.season[values != 0].min()
                for start in range(first, first + 1 if over_time == "constant" else 3):
                    end = start if over_time == "fresh" else 2
                    later = start > first and over_time == "drift"
                    size = drift(label) if later else sd(label)
                    rows.append((name, label, start, end, size))
        self.table = table = pd.DataFrame(rows, columns=["term", "label", "start", "end", "sd"])
        values = np.transpose([self.columns[term][label] for term, label, *_ in rows])
        self.rows = np.column_stack([np.ones(len(values)), values * self.active(self.season)])
        _, target, weight = net_rows(self.league)
        seen = self.season < 2
        target, weight = target[seen], weight[seen] / weight[seen].mean()
        noise = noise_of(self.rows[seen, :1], target, weight)
        prior = np.diag(np.append(0, (noise / table.sd) ** 2))
        self.solution = Solution.of(self.rows[seen], target, weight, prior)

    def active(self, season):
        season = np.asarray(season)[..., None]
        return (self.table.start.values <= season) & (season <= self.table.end.values)

    def of(self, term, labels, season):
        chosen = (self.table.term == term).values & self.active(season)
        own = [chosen & (self.table.label == label).values for label in labels]
        return np.pad(np.array(own, float), ((0, 0), (1, 0)))

    def moments(self, rows):
        variance = np.einsum("ij,ij->i", rows @ self.solution.covariance, rows)
        return np.column_stack([rows @ self.solution.mean, np.sqrt(variance)])

    def positions(self, labels, season, mix_seasons):
        """Each position's mean, less that of the league's possessions."""
        positions = self.league.players.position
        minutes = sum(planted.group_columns(self.league, positions, side) for side in SIDES)
        mix = (self.league.weight * np.isin(self.season, mix_seasons)) @ minutes
        average = mix.values / mix.sum() @ self.of("position", mix.index, season)
        return self.of("position", labels, season) - average

    def ratings(self, ids, season, mix_seasons):
        positions = self.positions(self.league.players.position[ids], season, mix_seasons)
        return self.moments(self.of("rating", ids, season) + positions)

    def assert_matches(self, idata, season, mix_seasons, /, **which):
        for name in NAMES:
            table = br.effects(idata, name, **which)
            rows = self.of(name, table.index, season)
            if name == "position":
                rows = self.positions(table.index, season, mix_seasons)
            assert len(table) > 2
            assert_allclose(table[["mean", "sd"]], self.moments(rows), atol=1e-7, err_msg=name)
        table = by_id(idata, **which)
        expected = self.ratings(table.index, season, mix_seasons)
        assert_allclose(table[["mean", "sd"]], expected, atol=1e-7)

    def assert_forecasts(self, idata):
        ahead = self.league.select(season=self.league.seasons[2])
        expected = self.moments(self.rows[self.season == 2])
        assert_allclose(br.predict(idata, ahead, by="stint")["mean"], expected[:, 0], atol=1e-7)
        return np.sqrt(expected_margins(read_result(idata), ahead, "stint")[1]), expected[:, 1]


def moving(over_time, sd, drift=None):
    return over_time, lambda label: sd, lambda label: drift


def test_ridge_with_every_term(league):
    idata = fitted(br.RidgeRAPM(PENALTY, terms=terms()), league)
    _, target, weight = net_rows(league.select(season=league.seasons[:2]))
    noise = noise_of(np.ones((len(target), 1)), target, weight / weight.mean())
    moves = {"rating": moving("constant", noise / np.sqrt(PENALTY * len(target)))}
    moves |= dict.fromkeys(NAMES, moving("constant", SD))
    dense = Dense(league, columns(league, over_time=False), moves)
    dense.assert_matches(idata, 1, [0, 1])
    assert_allclose(*dense.assert_forecasts(idata), atol=1e-7)


@pytest.mark.parametrize("over_time", ["constant", "drift", "fresh"])
def test_the_walk_with_every_term(league, over_time):
    idata = fitted(br.RandomWalkRAPM(**WALK, terms=terms(over_time)), league)
    moves = {"rating": moving("drift", ENTRY, STEP)}
    moves |= dict.fromkeys(NAMES, moving(over_time, SD, DRIFT))
    dense = Dense(league, columns(league, over_time=True), moves)
    for season in (0, 1):
        dense.assert_matches(idata, season, [season], season=league.seasons[season])
    ahead = br.projection(idata)
    assert_allclose(ahead[["mean", "sd"]], dense.ratings(ahead.index, 2, [1]), atol=1e-7)
    # A returner's covariance with the rest is not kept, and is small.
    assert_allclose(*dense.assert_forecasts(idata), rtol=0.03)


def test_sds_that_depend_on_a_players_column(league):
    league = replace(league, players=league.players.assign(size=league.players.index % 5))
    scales = {"entry_ratio[size]": 1.4, "drift_ratio[size]": 0.6}
    model = br.RandomWalkRAPM(**WALK, entry_sd_by=["size"], drift_sd_by=["size"], scales=scales)
    first = by_id(fitted(br.RidgeRAPM(1), league, 1))
    size = league.players["size"]
    z = size - np.average(size[first.index], weights=first.possessions)
    z /= size[first.index].std(ddof=0)
    moves = {"rating": ("drift", lambda p: ENTRY * 1.4 ** z[p], lambda p: STEP * 0.6 ** z[p])}
    dense, ahead = Dense(league, columns(league, True), moves), br.projection(fitted(model, league))
    expected = dense.moments(dense.of("rating", ahead.index, 2))
    assert_allclose(ahead[["mean", "sd"]], expected, atol=1e-7)


@pytest.mark.parametrize("over_time", ["constant", "drift", "fresh"])
def test_nail_carries_each_effects_mean_and_variance(league, over_time):
    model = br.NailRAPM(PENALTY, precision="uniform", **PLAIN, terms=terms(over_time))
    idata, every, carried = fitted(model, league), columns(league, over_time=True), {}
    for label in league.seasons[:2]:
        rows = (league.frame.season == label).to_numpy()
        design = pd.concat(every, axis=1)[rows].loc[:, lambda table: table.any()]
        _, target, weight = (each[rows] for each in net_rows(league))
        weight = weight / weight.mean()
        noise, centre, precision = noise_of(np.ones((len(target), 1)), target, weight), [0], [0]
        for key in design:
            mean, variance = 0, SD**2
            if key in carried and (key[0] == "rating" or over_time != "fresh"):
                mean, variance = np.add(carried[key], [0, DRIFT**2 * (over_time == "drift")])
            centre.append(mean)
            precision.append(PENALTY * len(target) if key[0] == "rating" else noise**2 / variance)
        matrix = np.column_stack([np.ones(len(target)), design])
        dense = Solution.of(matrix, target, weight, np.diag(precision), centre=np.array(centre))
        carried |= dict(zip(design, np.column_stack([dense.mean, dense.sd**2])[1:], strict=True))
    for name in set(NAMES) - {"position"}:
        table = br.effects(idata, name)
        expected = np.array([carried[name, label] for label in table.index]) ** [1, 0.5]
        assert_allclose(table[["mean", "sd"]], expected, atol=1e-7, err_msg=name)
    positions = br.effects(idata, "position")["mean"]
    assert np.ptp(positions - [carried["position", label][0] for label in positions.index]) < 1e-7


def test_on_offense_and_defense_a_group_has_two_means_and_an_effect_is_halved(league):
    stints, positions = league.select(season=league.seasons[0]), league.players.position
    idata = br.RidgeRAPM(PENALTY, offense_defense=True, terms=terms()).fit(stints, draws=0)
    rows, target, weight, stint = side_rows(stints)
    weight, players = weight / stints.weight.mean(), len(stints.player_ids)
    pairs = planted.pair_columns(stints)
    shared = {
        "team": planted.team_columns(stints.frame),
        "arena": dummies(stints.frame.home_team),
        "pairs": pairs.loc[:, stints.weight @ pairs.abs() >= TOGETHER],
        "tired": planted.tired_columns(stints),
    }
    shared = pd.concat(shared, axis=1)
    groups = dummies(positions[stints.player_ids])
    pooled = rows[:, 2:] @ np.kron(np.eye(2), groups)
    design = np.hstack([rows, pooled, shared.to_numpy()[stint] * rows[:, 1:2]])
    precision = np.full(design.shape[1], (noise_of(rows[:, :2], target, weight) / SD) ** 2)
    precision[: rows.shape[1]] = [0, 0] + [PENALTY * len(stints)] * 2 * players
    dense = Solution.of(design, target, weight, np.diag(precision), flat=2)

    expected = pd.DataFrame({"mean": dense.mean, "sd": dense.sd})[-shared.shape[1] :]
    for name, own in expected.set_index(shared.columns).groupby(level=0):
        table = br.effects(idata, name).loc[own.index.droplevel()]
        assert_allclose(table[["mean", "sd"]], own, atol=1e-7)
    table, effects = by_id(idata), br.effects(idata, "position")
    mix = table.possessions @ groups / table.possessions.sum()
    means = dense.mean[rows.shape[1] :][:6].reshape(2, 3)
    own = dense.mean[2 : rows.shape[1]].reshape(2, -1)
    for side, deviation, mean in zip(("offense", "defense"), own, means, strict=True):
        assert_allclose(table[side], deviation + groups @ mean - mix @ mean, atol=1e-7)
        assert_allclose(effects.loc[side, "mean"][groups.columns], mean - mix @ mean, atol=1e-7)


def test_a_categorical_covariate_is_its_centred_indicators(league):
    indicators = dummies(league.players.position)
    spelled = replace(league, players=league.players.join(indicators))
    named = fitted(br.RidgeRAPM(PENALTY, player_covariates=["position"]), league)
    table, stints = by_id(named), spelled.select(season=league.seasons[:2])
    features = indicators.loc[table.index]
    features -= table.possessions @ features / table.possessions.sum()
    lineups, target, weight = net_rows(stints)
    prior = np.r_[0, [PENALTY * len(target)] * len(table), [7000 / weight.mean()] * 3]
    design = np.column_stack([np.ones(len(target)), lineups, lineups @ features])
    mean = Solution.of(design, target, weight / weight.mean(), np.diag(prior)).mean
    assert_allclose(table["mean"], mean[1:-3] + features @ mean[-3:], atol=1e-7)


def test_loo_with_every_term_equals_a_refit_without_the_game(league):
    stints, every = league.select(season=league.seasons[:2]), columns(league, over_time=False)
    design = pd.concat(every, axis=1)[: len(stints)]
    rows, (_, target, weight) = np.c_[np.ones(len(stints)), design], net_rows(stints)
    weight = weight / weight.mean()
    others = (noise_of(rows[:, :1], target, weight) / SD) ** 2
    precision = [PENALTY * len(stints) if term == "rating" else others for term, _ in design]
    found = br.loo(br.RidgeRAPM(PENALTY, terms=terms()).fit(stints, draws=0)).elpd_i
    for game in (0, 30):
        out = stints.game == game
        rest = Solution.of(rows[~out], target[~out], weight[~out], np.diag([0, *precision]))
        expected = rest.predictive(rows[out], weight[out]).logpdf(target[out])
        assert found[game] == pytest.approx(expected, abs=1e-7)
