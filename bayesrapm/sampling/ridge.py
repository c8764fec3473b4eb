"""A ridge regression as a PyMC model. A season of NAIL is one too."""

from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.linalg import eigh

from bayesrapm.design.prior import RidgePrior
from bayesrapm.design.regression import Regression
from bayesrapm.design.roster import describe
from bayesrapm.design.seasons import last_season
from bayesrapm.design.statistics import Statistics
from bayesrapm.sampling.likelihood import observe_rows, observe_squares, observe_statistics
from bayesrapm.sampling.variables import Parts, Tensor, data, name_ratings


def ridge_model(
    regression: Regression,
    prior: RidgePrior,
    penalty: np.ndarray | None,
    effects: Sequence[str],
    parts: Parts,
) -> pm.Model:
    """`penalty` has a value for each side, or is None to be learned."""
    stints, statistics, sides = regression.stints, regression.statistics, parts.layout.sides
    players = prior.mean.size
    with pm.Model(coords={"player": stints.player_ids, "side": sides}) as model:
        sigma = parts.sigma(regression.noise)
        terms = parts.terms(prior.terms, sigma, stints.seasons or [""])
        effect = parts.effects(effects, prior.effect_precision, sigma)
        # Each deviation has sd σ unit / √learned, and a fixed penalty is part of the unit.
        fixed = np.ones(len(sides)) if penalty is None else penalty
        unit = prior.precision(fixed, statistics.exposure)[:players] ** -0.5
        learned = parts.scale("penalty") if penalty is None else pt.ones(len(sides))

        isotropic = penalty is not None or len(sides) == 1
        diagonal = isotropic and parts.uses_statistics and parts.has_gaussian_ratings
        if diagonal:
            others = pt.concatenate([terms - data(prior.terms.mean), effect])
            deviation = _observe_in_eigenbasis(
                prior.deviations(statistics), unit, learned[0], others, sigma
            )
        else:
            side, player = np.divmod(np.arange(players), len(stints.player_ids))
            table = describe(stints, player, np.take(sides, side), last_season(stints)[0])
            deviation = parts.deviations(sigma * data(unit) * learned[data(side)] ** -0.5, table)

        rating = data(prior.mean.ravel()) + deviation
        if effects:
            rating += data(prior.loadings[:players]) @ effect
        name_ratings(rating, sides, "", "player")
        pm.Deterministic("coefficients", pt.concatenate([rating, terms, effect]))
        if not parts.uses_statistics:
            observe_rows([regression.design], pt.concatenate([rating, terms]), sigma, parts)
        elif not diagonal:
            observe_statistics([statistics], pt.concatenate([rating, terms]), sigma)
    return model


def _observe_in_eigenbasis(
    statistics: Statistics, unit: np.ndarray, penalty: Tensor, others: Tensor, sigma: Tensor
) -> Tensor:
    """Deviations u = unit ∘ Ua, where U diagonalises the rescaled Gram matrix.

    A rotation leaves the prior a ~ N(0, σ²/λ) as it is and makes the likelihood a plain sum, so a
    gradient costs one pass over the players instead of one over their pairs. NUTS moves each a as
    `centre + width z`, which removes the funnel between a and λ. That is a change of variables
    only: z is given whatever distribution makes a follow its prior.
    """
    players, gram, moment = len(unit), statistics.gram, statistics.moment
    eigenvalues, rotation = eigh(unit[:, None] * gram[:players, :players] * unit, driver="evd")
    basis, spectrum = unit[:, None] * rotation, data(np.maximum(eigenvalues, 0))
    cross = data(gram[players:, :players] @ basis)
    score = data(moment[:players] @ basis) - (cross * others[:, None]).sum(0)

    centre, width = score / (spectrum + penalty), sigma / pt.sqrt(spectrum + penalty)
    z = pm.Normal("rating_raw", -centre / width, sigma / pt.sqrt(penalty) / width, shape=players)
    rotated = centre + width * z

    fitted = (data(gram[players:, players:]) * others).sum(1)
    explained = (others * (2 * data(moment[players:]) - fitted)).sum()
    explained += (rotated * (2 * score - spectrum * rotated)).sum()
    observe_squares([statistics], explained, sigma)
    return data(basis) @ rotated
