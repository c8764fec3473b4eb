"""One check of the PyMC engine against the exact one, with tolerances from Monte Carlo error."""

import numpy as np
from arviz_stats.base import array_stats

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
