"""A season's daily refits in one pass, for a model in which nothing depends on later games."""

from typing import Any

import numpy as np

from bayesrapm.analysis.marginals import StudentT
from bayesrapm.data.fading import day_numbers
from bayesrapm.data.stints import Stints
from bayesrapm.estimators.base import RAPM
from bayesrapm.estimators.walk import RandomWalkRAPM
from bayesrapm.exact.daily import earlier_seasons, first_morning, mornings
from bayesrapm.exact.game_noise import GameRows, PlayedGames, noise_of_misses, seasons_misses
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.exact.tuning import most_probable
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.terms.library import Effect


def daily_forecasts(
    model: RAPM, stints: Stints, games: np.ndarray, test: Stints, options: dict[str, Any]
) -> StudentT | None:
    """What a fit on each morning would forecast of `test`, the blind stints of a season's `games`.

    The scales are learned from the seasons before. None if the model must be refitted instead.
    """
    known = stints.take_games(np.arange(len(stints.games)) <= games[-1])
    whole = bool(stints.seasons) and (known.games["season"] == known.seasons[-1]).sum() == len(
        games
    )
    exact = options.get("engine", "exact") == "exact" and not model.why_not_exact
    if not (whole and exact and isinstance(model, RandomWalkRAPM) and model.penalty is None):
        return None
    if any(type(term) is not Effect for term in model.terms):
        return None
    with one_thread_pool():
        space = model.withholding(known.seasons[-1])._planned(known).space
        return _forecasts(space, test) if space.model.is_additive else None


def _forecasts(whole: StateSpace, test: Stints) -> StudentT:
    model, period = whole.model, whole.periods[-1]
    scales = most_probable(StateSpace.of(model, whole.periods[:-1]))
    margins = model.margins(test, period.records)
    space = StateSpace.of(model, whole.periods, kept=margins.index.labels)
    earlier = earlier_seasons(space, scales)
    assert earlier
    rows, played = GameRows.of(space, margins, space.steps[-1].index), PlayedGames.of(space, period)
    misses = seasons_misses(space, earlier)

    days, starts = np.unique(day_numbers(test.games["date"]), return_index=True)
    mean, variance, df = np.empty((3, len(test.games)))
    each_day = zip(
        mornings(model, period, first_morning(space, scales, earlier), days),
        starts,
        [*starts[1:], len(mean)],
        strict=True,
    )
    for morning, start, end in each_day:
        state, tonight = (morning.mean, morning.covariance), slice(start, end)
        so_far = [played.misses(start, *state, morning.noise_variance)] if start else []
        noise, df[tonight] = noise_of_misses(space, [*misses, *so_far])
        mean[tonight] = rows.mean(morning.mean, tonight)
        variance[tonight] = (
            morning.noise_variance * rows.variance(*state, tonight) + noise * rows.exposure[tonight]
        )
    return StudentT(mean, variance, df)
