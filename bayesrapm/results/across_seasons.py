"""The closed form of a change between seasons.

A result holds each season's posterior, but not the covariance between them. That comes from
filtering its stints again.
"""

import numpy as np
import pandas as pd

from bayesrapm.exact.filter import run_filter
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.exact.smoother import variance_of_sum
from bayesrapm.model.index import locate
from bayesrapm.model.motion import Values
from bayesrapm.model.space import Period, StateSpace
from bayesrapm.model.terms.standard import HOME
from bayesrapm.results.fit import Season
from bayesrapm.results.marginals import StudentT
from bayesrapm.results.read import Result

# Where nothing drifts a change has no variance, and rounding could make that negative.
_LEAST_VARIANCE = 1e-18


def rating_change(result: Result, player: pd.Index, start: int, end: int) -> StudentT:
    """One player's whole rating in the season numbered `end`, less that in `start`."""
    mean, weights = np.zeros(1), {}
    with one_thread_pool():
        space, scales = _as_fitted(result)
        for number, sign in ((start, -1), (end, 1)):
            period, season = space.periods[number], result.season(number)
            mean += sign * _rating_row(result, player, season) @ season.mean
            weights[space.step_number(period.year)] = sign * _rating_row(result, player, period)
        variance = result.latest.noise_variance * variance_of_sum(
            run_filter(space, scales), weights
        )
    return StudentT(mean, np.array([max(variance, _LEAST_VARIANCE)]), result.latest.df)


def _rating_row(result: Result, player: pd.Index, season: Period | Season) -> np.ndarray:
    rows = result.model.rating_rows(season.index, season.records)["rating"]
    return rows[locate(season.index.labels[result.model.sides[0]], player)].toarray()[0]


def _as_fitted(result: Result) -> tuple[StateSpace, Values]:
    model, structure = result.model, result.structure
    periods = [result.period(number) for number in range(len(structure["seasons"]))]
    space = StateSpace.of(model, periods)
    # This is 1, except that format 1 saved its variances already multiplied by the factor.
    undo = structure["variance_factor"] * space.noise**2 / result.latest.noise_variance
    if np.isclose(undo, 1, rtol=1e-9):
        return space, structure["scales"]
    players = [
        term.changed(
            **{
                name: variance._replace(base=undo * variance.base)
                for name in ("entry_variance", "drift_variance")
                if (variance := getattr(term, name))
            }
        )
        for term in model.players
    ]
    home = f"{HOME}_drift_sd"
    scales = structure["scales"] | {home: structure["scales"][home] * undo**0.5}
    return StateSpace.of(model.replacing(players), periods), scales
