"""The posterior that a PyMC model's density implies, against the exact engine's, with no sampling.

Given σ and the scales, the density is normal in the other variables, and every rating and effect is
linear in them. So gradients give their means and sds, and the evidence, to rounding error.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from scipy.special import gammaln, logit

import bayesrapm as br
from tests import planted

# PyMC would put wide normals in the place of the exact engine's flat priors.
FLAT = {"home_advantage": br.Prior("Flat"), "scoring_level": br.Prior("Flat")}
BOTH = {"offense_defense": True}
CONTEXT = ["possession_imbalance", "running_lead", "back_to_back"]
BIOGRAPHY = ["age", "draft", "playing_time"]
FIXED = {"entry_sd": 2.5, "drift_sd": 1.0, "persistence": 0.9}
PLAIN = {"covariates": (), "player_covariates": ()}
TERMS = [
    br.Effect("team", sd=2, over_time="drift", drift_sd=1),
    br.Effect("home_team", name="arena", sd=1.5, over_time="fresh"),
    br.Pairs(250, sd=2),
    br.Group("position", sd=1),
    planted.Tired(sd=2, over_time="drift", drift_sd=0.5),
]
MODELS = {
    "ridge with covariates": partial(
        br.RidgeRAPM, 0.3, covariates=CONTEXT, player_covariates=BIOGRAPHY, prior_mean={1: 4.0}
    ),
    "ridge on both ends with decay": partial(br.RidgeRAPM, (0.3, 0.6), **BOTH, half_life=1),
    "ridge with terms": partial(
        br.RidgeRAPM, 0.3, **BOTH, terms=TERMS, player_covariates=["position"]
    ),
    "nail on both ends": partial(
        br.NailRAPM, 0.3, process_variance=0.3, **BOTH, covariates=CONTEXT
    ),
    "nail with terms": partial(br.NailRAPM, 0.3, process_variance=0.3, terms=TERMS),
    "walk with terms": partial(
        br.RandomWalkRAPM,
        **FIXED,
        **PLAIN,
        terms=TERMS,
        entry_sd_by=["draft"],
        drift_sd_by=["playing_time"],
        scales={"entry_ratio[draft]": 0.7, "drift_ratio[playing_time]": 1.3},
    ),
}


@pytest.fixture(scope="module")
def stints():
    league = br.simulate(teams=3, games=4, seasons=3, roster=6, random_seed=3)
    return planted.with_positions(league.stints)


def build(make, stints, **options):
    """The PyMC model of an estimator, with the same flat priors as on the exact engine."""
    return make(priors=FLAT).build(stints, **options)


@dataclass
class Implied:
    """A table of means and sds for each variable that has labels, and the log evidence."""

    tables: dict[str, pd.DataFrame]
    evidence: float


def solver(model):
    """A function from the values of a model's scales, by name, to what its density implies."""
    normal = [rv for rv in model.free_RVs if model.rvs_to_transforms[rv] is None]
    values = [model.rvs_to_values[rv] for rv in normal]
    names = [name for name in model.named_vars_to_dims if not name.endswith("_raw")]
    # Without its own prior, σ has the exact engine's: flat in the log.
    logp = model.logp(normal + model.observed_RVs + model.potentials)
    labelled = pt.concatenate(model.replace_rvs_by_values([model[name] for name in names]))
    function = model.compile_fn(
        [logp, pm.pytensorf.gradient(logp, values), labelled],
        inputs=model.value_vars,
        mode="FAST_COMPILE",
    )
    start = model.initial_point()
    ends = np.cumsum([start[each.name].size for each in values])

    def at(vector, fixed):
        parts = zip(values, np.split(vector, ends[:-1]), strict=True)
        return function(fixed | {v.name: part.reshape(start[v.name].shape) for v, part in parts})

    def given(log_sigma, scales):
        """The means, the variances over σ², and the log density with the normals integrated out."""
        fixed = scales | {"sigma_log__": np.array(log_sigma)}
        _, slope, offset = at(np.zeros(ends[-1]), fixed)
        _, slopes, moved = zip(*(at(unit, fixed) for unit in np.eye(ends[-1])), strict=True)
        precision = slope - np.array(slopes)
        loadings = np.array(moved) - offset
        peak, _, mean = at(np.linalg.solve(precision, slope), fixed)
        variance = (loadings * np.linalg.solve(precision, loadings)).sum(0) / np.exp(2 * log_sigma)
        return mean, variance, peak - np.linalg.slogdet(precision)[1] / 2

    def solve(**scales):
        scales = dict(unconstrained(name, value) for name, value in scales.items())
        log_sigma = np.array([3.5, 4, 4.5])
        means, variances, densities = zip(*(given(x, scales) for x in log_sigma), strict=True)
        # The density of log σ is c σ^-df exp(−squares / 2σ²).
        columns = [np.ones(3), -log_sigma, -np.exp(-2 * log_sigma) / 2]
        log_c, df, squares = np.linalg.solve(np.transpose(columns), densities)
        table = pd.DataFrame({"mean": means[0], "sd": np.sqrt(variances[0] * squares / (df - 2))})
        labels = [
            (n, label) for n in names for label in model.coords[model.named_vars_to_dims[n][0]]
        ]
        table.index = pd.MultiIndex.from_tuples(labels)
        evidence = log_c + gammaln(df / 2) - df / 2 * np.log(squares / 2)
        return Implied({name: table.loc[name] for name in names}, evidence)

    return solve


def unconstrained(name, value):
    if name == "persistence":
        return f"{name}_logodds__", np.array(logit(value))
    return f"{name}_log__", np.array(np.log(value))


def assert_same_posterior(implied, estimator, stints):
    exact = estimator.fit(stints, draws=0)
    ratings = br.ratings(exact)
    expected = {"rating": ratings[["mean", "sd"]]}
    for end in {"offense", "defense"} & set(ratings):
        expected[end] = ratings[[end, f"{end}_sd"]]
    for term in estimator.terms:
        if not isinstance(term, br.Group):  # a group's effect is checked as part of the ratings
            expected[term.name] = br.effects(exact, term.name)[["mean", "sd"]]
    if isinstance(estimator, br.RandomWalkRAPM):
        first = br.ratings(exact, season=stints.seasons[0])[["mean", "sd"]]
        expected["career"] = first.rename(lambda player: f"{player} {stints.seasons[0]}")
    for name, table in expected.items():
        assert_allclose(implied.tables[name].loc[table.index], table, atol=1e-6, err_msg=name)
    return exact


@pytest.mark.parametrize("name", MODELS)
def test_the_density_implies_the_exact_posterior(name, stints):
    two = stints.select(season=stints.seasons[:2])
    assert_same_posterior(solver(build(MODELS[name], two))(), MODELS[name](), two)


@pytest.mark.slow
def test_so_does_the_default_walks_on_both_ends(stints):
    """Its home advantage has a proper prior, which both engines share."""
    two = stints.select(season=stints.seasons[:2])
    make = partial(br.RandomWalkRAPM, **FIXED, **BOTH)
    model = make(priors={"scoring_level": br.Prior("Flat")}).build(two)
    assert_same_posterior(solver(model)(), make(), two)


def test_so_does_the_density_that_goes_stint_by_stint(stints):
    make = partial(br.RidgeRAPM, 0.3, **BOTH, half_life=1, covariates=CONTEXT)
    assert_same_posterior(solver(build(make, stints, by_stint=True))(), make(), stints)


def test_so_does_a_walk_with_a_missing_season_and_no_home_side(stints):
    frame = stints.select(season=stints.seasons[::2]).frame.assign(has_home=False)
    gapped = br.Stints.from_frame(frame)
    estimator = br.RandomWalkRAPM(**FIXED | {"persistence": 1}, **PLAIN)
    assert_same_posterior(solver(estimator.build(gapped))(), estimator, gapped)


def ridge_with(penalty="learn", team_sd=None, **settings):
    scales = {"team_sd": team_sd} if team_sd else {}
    return br.RidgeRAPM(penalty, terms=[br.Effect("team")], scales=scales, **settings)


def walk_with(**settings):
    return br.RandomWalkRAPM(covariates=(), player_covariates=["age"], **settings)


@pytest.mark.parametrize(
    ("make", "settings"),
    [
        (ridge_with, [{"penalty": 0.1, "team_sd": 4}, {"penalty": 2.0, "team_sd": 0.05}]),
        (walk_with, [FIXED, {"entry_sd": 6.0, "drift_sd": 0.2, "persistence": 0.6}]),
    ],
    ids=["ridge", "walk"],
)
def test_learned_scales_have_the_exact_evidence_and_posterior_at_any_value(make, settings, stints):
    solve = solver(build(make, stints))
    gaps = []
    for scales in settings:
        implied = solve(**scales)
        exact = assert_same_posterior(implied, make(**scales), stints)
        gaps.append(implied.evidence - exact.attrs["log_marginal_likelihood"])
    assert np.ptp(gaps) < 1e-6


def test_the_check_fails_when_the_prior_is_wrong_by_a_thousandth(stints):
    implied = solver(build(partial(br.RidgeRAPM, 0.3), stints))()
    assert_same_posterior(implied, br.RidgeRAPM(0.3), stints)
    with pytest.raises(AssertionError, match="rating"):
        assert_same_posterior(implied, br.RidgeRAPM(0.3003), stints)
