"""A check of NUTS against the exact engine, and ways to test a model without compiling it."""

import warnings

import arviz as az
import numpy as np
import pymc as pm
from arviz_stats.base import array_stats

import bayesrapm as br

# No quantity may be further than this many standard errors from its reference, and over many
# quantities the errors must have about the spread of a standard normal.
WORST, TYPICAL = 5.0, 1.5


def assert_engines_agree(model, stints, reference=None, draws=1500, **options):
    """Means, sds and teammate correlations of the ratings, and every other shared variable."""
    sampled = model.fit(
        stints, engine="pymc", draws=draws, random_seed=1, progressbar=False, **options
    )
    exact = (reference or model).fit(stints, draws=5000, random_seed=2, progressbar=False)
    assert not sampled.sample_stats.diverging.any()
    assert set(exact.posterior) <= set(sampled.posterior)
    for name in set(exact.posterior) - {"career_offense", "career_defense"}:
        ours, theirs = (_entries(fit.posterior[name].values) for fit in (sampled, exact))
        assert _by_chain(array_stats.rhat, ours).max() < 1.01, name
        _assert_same_mean(f"mean of {name}", ours, theirs)
        centre = theirs.mean((0, 1))
        _assert_same_mean(f"variance of {name}", (ours - centre) ** 2, (theirs - centre) ** 2)

    ids = exact.posterior.indexes["player"]
    starters = stints.lineups[np.searchsorted(stints.game, np.unique(stints.game)[-20:]), 0, :2]
    pairs = ids.get_indexer(stints.player_ids[np.unique(starters, axis=0).ravel()]).reshape(-1, 2)
    products = []
    for fit in (sampled, exact):
        rating = fit.posterior.rating.values
        products.append(
            ((rating - rating.mean((0, 1))) / rating.std((0, 1)))[
                ..., pairs[(pairs >= 0).all(1)]
            ].prod(-1)
        )
    _assert_same_mean("teammate correlations", *products)
    return sampled


def _entries(draws, most=200):
    """(chain, draw, entry), with evenly spaced entries if there are many."""
    draws = draws.reshape(*draws.shape[:2], -1)
    return draws[..., :: -(-draws.shape[-1] // most)]


def _by_chain(statistic, draws, **options):
    return statistic(draws, chain_axis=0, draw_axis=1, **options)


def _assert_same_mean(what, ours, theirs):
    independent = theirs.var((0, 1)) / np.prod(theirs.shape[:2])
    error = np.sqrt(_by_chain(array_stats.mcse, ours, method="mean") ** 2 + independent)
    z = (ours.mean((0, 1)) - theirs.mean((0, 1))) / error
    assert np.abs(z).max() < WORST, f"{what} differs by {np.abs(z).max():.1f} standard errors"
    assert len(z) < 30 or np.sqrt(np.mean(z**2)) < TYPICAL, f"{what} differs throughout"


def random_point(model, seed):
    rng, shapes = np.random.default_rng(seed), model.eval_rv_shapes()
    return {value.name: rng.normal(0, 0.5, shapes[value.name]) for value in model.value_vars}


def trace_of(model):
    """Draws from a model's prior, in the form of a trace."""
    variables = model.free_RVs + model.deterministics
    draws = pm.draw(variables, 50, random_seed=1, mode="FAST_COMPILE")
    posterior = {each.name: values[None] for each, values in zip(variables, draws, strict=True)}
    observed, rng = pm.backends.arviz.find_observations(model), np.random.default_rng(0)
    groups = {
        "posterior": posterior,
        "observed_data": observed,
        "constant_data": {each.name: each.get_value() for each in model.data_vars},
        # Made up, since working it out would compile the model.
        "log_likelihood": {n: rng.normal(-5, 0.01, (1, 50, *y.shape)) for n, y in observed.items()},
    }
    dims = {name: list(dims) for name, dims in model.named_vars_to_dims.items()}
    coords = {name: list(labels) for name, labels in model.coords.items()}
    return az.from_dict({k: v for k, v in groups.items() if v}, coords=coords, dims=dims)


def from_the_prior(estimator, stints):
    """A result of the PyMC engine with draws from the prior, for checks that need no posterior."""
    trace = trace_of(estimator.build(stints))
    with warnings.catch_warnings(action="ignore", category=br.SamplingWarning):
        return br.as_result(trace, stints, model=estimator)
