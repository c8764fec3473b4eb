"""Penalties as users give them and read them."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from bayesrapm.design.prior import RidgePrior
from bayesrapm.design.regression import Regression
from bayesrapm.design.seasons import FEWEST_TO_VALIDATE
from bayesrapm.errors import InputError, require_positive
from bayesrapm.exact.penalty import GRID, maximise_evidence, validation_error

type Penalty = float | Sequence[float]


def as_sides(penalty: Penalty, offense_defense: bool) -> np.ndarray:
    """A penalty for each side."""
    values = np.atleast_1d(penalty).tolist()
    if len(values) not in (1, 1 + offense_defense):
        raise InputError(
            f"penalty must be one number, or two with offense_defense=True; got {penalty}."
        )
    for value in values:
        require_positive("penalty", value, ", or the prior is improper")
    return np.broadcast_to(np.array(values, float), 1 + offense_defense)


def validate(regression: Regression, prior: RidgePrior) -> tuple[np.ndarray, xr.Dataset]:
    """The penalty with the lowest error in chronological validation, and the whole path.

    The grid is too coarse to tell offense from defense, so the marginal likelihood sets their
    ratio, and validation their geometric mean.
    """
    if not regression.folds:
        raise InputError(
            f"Too few games to choose the penalty by validation, which needs {FEWEST_TO_VALIDATE} "
            f"spread over several dates; got {len(regression.stints.games)}. Give a penalty "
            '(0.03 suits an NBA season), or use penalty="evidence".'
        )
    ratio = np.ones(1)
    if len(prior.mean) > 1:
        best = np.log(maximise_evidence(prior.deviations(regression.statistics), prior))
        ratio = np.exp(best - best.mean())
    folds = [prior.deviations(fold) for fold in regression.folds]
    error = validation_error(folds, prior.scaled(ratio))
    return GRID[error.argmin()] * ratio, xr.Dataset({"mse": ("penalty", error)}, {"penalty": GRID})


def findings(
    penalty: np.ndarray, possessions: float, prior_variance: np.ndarray
) -> dict[str, float | np.ndarray]:
    """λ, the same penalty on raw possession weights, and the prior sd that they imply."""
    found = {
        "penalty": penalty,
        "raw_penalty": penalty * possessions,
        "prior_sd": np.sqrt(prior_variance),
    }
    return {name: by_side(values) for name, values in found.items()}


def by_side(values: np.ndarray) -> float | np.ndarray:
    """A number, or for offense and defense a pair."""
    return float(values[0]) if len(values) == 1 else np.array(values)
