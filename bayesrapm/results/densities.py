"""The densities of a result's rows and of its prior, and replicates of its rows, by draw."""

from collections.abc import Callable

import numpy as np

from bayesrapm import live
from bayesrapm.errors import InputError
from bayesrapm.model.rows import Rows
from bayesrapm.model.statistics import Statistics
from bayesrapm.results.fit import ADOPTED, NORMAL, OWN
from bayesrapm.results.read import Result
from bayesrapm.sampling.likelihoods import LIKELIHOODS, Likelihood

# The group in which a model with a likelihood of its own keeps each stint's log density.
BY_STINT = "stint_log_likelihood"


def likelihood_of(result: Result, number: int) -> Likelihood | None:
    """A season's likelihood, unless it is normal or was written in a model of one's own."""
    name = result.structure["seasons"][number]["likelihood"]
    if name != OWN:
        return LIKELIHOODS.get(name)
    if own := live.recall(result.structure["likelihood_token"]):
        return own
    raise InputError(
        "This needs the code of the fit's likelihood, which a file does not hold. Open the "
        "result with load(path, code=[likelihood])."
    )


def row_values(
    result: Result, number: int, every: Rows, rng: np.random.Generator | None
) -> Callable[[slice], np.ndarray]:
    """A function from some of a season's rows to their log densities, by (row, draw).

    Given an `rng`, it returns replicates of their targets instead.
    """
    season, observation = result.season(number, draws=True), result.model.observation
    if season.likelihood == ADOPTED:
        return _adopted(result, every, rng)
    draws, sigma = season.draws.T.copy(), season.sigma

    def moments(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        return every.take(rows).matrix @ draws, np.outer(every.weight[rows] ** -0.5, sigma)

    def normal(rows: slice) -> np.ndarray:
        mean, sd = moments(rows)
        if rng:
            return mean + sd * rng.standard_normal(mean.shape)
        density = -0.5 * ((every.target[rows, None] - mean) / sd) ** 2
        density -= np.log(sigma * np.sqrt(2 * np.pi))
        density += np.log(every.weight[rows, None]) / 2
        return density

    if season.likelihood == NORMAL:
        return normal
    from bayesrapm.sampling.pointwise import compiled

    likelihood = likelihood_of(result, number)
    assert likelihood
    function = compiled(likelihood, observation.measure.level, rng)
    values, chances = likelihood.observed(every, observation, season.mean_weight)
    parameters = [result.flat(name) for name in likelihood.priors]
    per_100 = np.ones(len(every))
    if rng and likelihood.counts:
        per_100 = observation.measure.target.sign * 100 / (every.weight * season.mean_weight)
    return lambda rows: (
        per_100[rows, None]
        * function(*moments(rows), chances[rows], values[rows].astype(float), *parameters)
    )


def log_prior(result: Result, number: int, rows: Rows) -> np.ndarray:
    """log p(θ, σ) up to a constant, for a season in closed form: posterior less likelihood."""
    season, seen = result.season(number, draws=True), Statistics.of(rows)
    posterior, sigma = season.posterior, season.sigma
    assert posterior
    distance = (season.draws - posterior.location) @ posterior.precision_cholesky
    squares = (distance**2).sum(1) + posterior.df * posterior.scale**2
    squares -= seen.residual_squares(season.draws)
    power = len(posterior.location) + posterior.df + 1 - seen.count
    return -power * np.log(sigma) - squares / (2 * sigma**2)


def _adopted(
    result: Result, every: Rows, rng: np.random.Generator | None
) -> Callable[[slice], np.ndarray]:
    """A model of one's own gives each stint's density, which its rows share."""
    if rng or BY_STINT not in result.idata.children:
        raise InputError(
            "This model has a likelihood of its own. For replicates, use "
            "pm.sample_posterior_predictive. For LOO, give as_result the PyMC model, or a trace "
            "that has been through pm.compute_log_likelihood, with the stints along one axis of "
            "each observed variable."
        )
    density, rows_each = result.flat("stints", group=BY_STINT), np.bincount(every.stint)
    return lambda rows: density[:, every.stint[rows]].T / rows_each[every.stint[rows], None]
