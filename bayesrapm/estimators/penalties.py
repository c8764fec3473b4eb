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

# The penalty on raw possession weights that NBA seasons choose: a prior sd of about 3 points.
USUAL_RAW_PENALTY = 4000.0


def as_sides(penalty: Penalty, offense_defense: bool) -> np.ndarray:
    """A penalty for each side."""
    if isinstance(penalty, str):
        raise InputError(f"penalty must be a positive number for this model; got {penalty!r}.")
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

    The lowest error at an end of the grid is no minimum, but a sign of too few games. Taken at its
    word it would call every player average, with confidence. The marginal likelihood then decides,
    under a weak prior about the usual penalty.
    """
    games, usual = regression.stints.games, USUAL_RAW_PENALTY / regression.possessions
    if not regression.folds:
        dates = f" on {games['date'].nunique()} dates" if "date" in games else ""
        raise InputError(
            f"Too few games to choose the penalty by validation, which needs {FEWEST_TO_VALIDATE} "
            f"on five dates; got {len(games)}{dates}. Give a penalty: {usual:.2g} is the prior "
            "that suits the NBA, at this size."
        )
    deviations = prior.deviations(regression.statistics)
    ratio = np.ones(1)
    if len(prior.mean) > 1:
        best = np.log(maximise_evidence(deviations, prior))
        ratio = np.exp(best - best.mean())
    folds = [prior.deviations(fold) for fold in regression.folds]
    error = validation_error(folds, prior.scaled(ratio))
    inside = 0 < error.argmin() < len(GRID) - 1
    penalty = (
        GRID[error.argmin()] * ratio if inside else maximise_evidence(deviations, prior, usual)
    )
    return penalty, xr.Dataset(
        {"mse": ("penalty", error)}, {"penalty": GRID}, {"decisive": int(inside)}
    )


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
