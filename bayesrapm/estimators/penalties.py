"""Choosing the penalty, and reporting it."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real

import numpy as np
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, warn
from bayesrapm.exact.penalty import GRID, validation_error
from bayesrapm.exact.tuning import most_probable
from bayesrapm.model.hyperpriors import Hyperprior
from bayesrapm.model.scales import BySide, as_sides, one_or_all
from bayesrapm.model.state_space import StateSpace
from bayesrapm.results.fit import Fit

# The penalty on raw possession weights that leagues choose, a prior sd of 2.6 points; the range of
# those that need no further evidence; and the scale and degrees of freedom of a prior on its log.
USUAL_RAW_PENALTY, USUAL_RANGE = 4000.0, (2200.0, 7000.0)
USUAL_SPREAD, USUAL_DF = 0.3, 4
# With this many games, validation is trusted wherever it lands.
ENOUGH_GAMES = 1000
# No season of any league is rated with a λ this large.
ERASING = 100

_RANGE = float(np.log(GRID[0])), float(np.log(GRID[-1]))


def penalty_sides(penalty: BySide | None, offense_defense: bool) -> np.ndarray | None:
    sides = 1 + offense_defense
    if penalty is None:
        return None
    return np.broadcast_to(as_sides("penalty", penalty, sides, ", or the prior is improper"), sides)


def warn_if_erasing(penalty: object, stints: Stints) -> None:
    if isinstance(penalty, Real | Iterable) and not isinstance(penalty, str):
        largest = np.max(np.asarray(penalty, float))
        if largest > ERASING:
            warn(
                f"A penalty of {largest:g} shrinks every rating to nothing, since it is multiplied "
                "by the "
                f"possessions. For {largest:g} on raw possessions, give "
                f"{largest / stints.weight.sum():.3g}.",
                DataWarning,
            )


def by_default(space: StateSpace) -> tuple[dict[str, float], dict[str, xr.Dataset]]:
    """Validation for one season of net ratings, and the evidence for anything else.

    With more seasons or two sides, validation picks between near ties that are a factor of three
    apart. Its path is kept all the same, to be plotted.
    """
    (period,) = space.periods
    if len(period.stints.seasons) <= 1 and len(space.model.sides) == 1:
        return by_validation(space)
    chosen = by_evidence(space, usual=True)
    if not period.folds:
        return chosen, {}
    return chosen, _path(validation_error(space, _as_ratios(space, chosen)), decisive=False)


def by_evidence(space: StateSpace, usual: bool) -> dict[str, float]:
    """Every learned scale at its mode. The penalty's prior is flat in its log, or the `usual` one.

    That has heavy tails, so that enough games can overrule it.
    """
    centre = np.log(USUAL_RAW_PENALTY / space.periods[0].possessions)
    prior = Hyperprior(np.clip(centre, *_RANGE), _RANGE, lambda x: (0, 0))
    if usual:

        def loss(x: float) -> tuple[float, float]:
            spread = USUAL_DF * USUAL_SPREAD**2 + (x - centre) ** 2
            return (USUAL_DF + 1) / 2 * np.log(spread), (USUAL_DF + 1) * (x - centre) / spread

        prior = Hyperprior(centre, (centre - 7, centre + 7), loss)
    return most_probable(space, dict.fromkeys(penalty_keys(space), prior))


def by_validation(space: StateSpace) -> tuple[dict[str, float], dict[str, xr.Dataset]]:
    """The penalty with the lowest error in chronological validation, and the whole path.

    The grid is too coarse to tell offense from defense, so the marginal likelihood sets their
    ratio, and validation their geometric mean.

    On a few weeks of games the winner is mostly noise, and taken at its word it can call every
    player average, with confidence. Unless it is a usual one, the marginal likelihood then decides
    under the usual prior.
    """
    (period,), keys = space.periods, penalty_keys(space)
    if not period.folds:
        return by_evidence(space, usual=True), {}
    scales = space.model.values | dict.fromkeys(keys, 1.0)
    if len(space.model.learned) > 1:
        scales = _as_ratios(space, by_evidence(space, usual=False))
    error = validation_error(space, scales)
    best = GRID[error.argmin()]
    usual = USUAL_RANGE[0] <= best * period.possessions <= USUAL_RANGE[1]
    decisive = GRID[0] < best < GRID[-1] and (usual or len(period.stints.games) >= ENOUGH_GAMES)
    chosen = (
        scales | {key: float(best * scales[key]) for key in keys}
        if decisive
        else by_evidence(space, usual=True)
    )
    return chosen, _path(error, decisive)


def _as_ratios(space: StateSpace, scales: dict[str, float]) -> dict[str, float]:
    """The scales, with the penalties divided by their geometric mean."""
    keys = penalty_keys(space)
    mean = np.exp(np.mean(np.log([scales[key] for key in keys])))
    return scales | {key: scales[key] / mean for key in keys}


def _path(error: np.ndarray, decisive: bool) -> dict[str, xr.Dataset]:
    path = xr.Dataset({"mse": ("penalty", error)}, {"penalty": GRID}, {"decisive": int(decisive)})
    return {"validation": path}


def penalty_keys(space: StateSpace) -> list[str]:
    return [scale.key for scale in space.model.scales if scale.name == "penalty"]


def with_penalty_findings(fit: Fit, space: StateSpace) -> Fit:
    """With λ, the same penalty on raw possession weights, and the prior sd that they imply."""
    penalty, period = np.array([fit.scales[key] for key in penalty_keys(space)]), space.periods[-1]
    factors = [players.otherwise.get("entry_factor", 1) for players in fit.model.players]
    sd = np.sqrt(fit.seasons[-1].noise_variance / (penalty * period.statistics.exposure) * factors)
    found = {"penalty": penalty, "raw_penalty": penalty * period.possessions, "prior_sd": sd}
    return replace(fit, findings={**fit.findings} | {k: one_or_all(v) for k, v in found.items()})
