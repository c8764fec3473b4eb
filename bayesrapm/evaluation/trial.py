"""The games of one season that a backtest forecasts, and each entrant's forecasts of them."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.marginals import StudentT
from bayesrapm.analysis.predict import predictive
from bayesrapm.data.games import day_numbers
from bayesrapm.data.stints import Stints
from bayesrapm.estimators.base import RAPM
from bayesrapm.evaluation.outside import OutsideForecasts, OutsideRatings, home_forecast
from bayesrapm.exact.daily import earlier_seasons, first_morning, mornings
from bayesrapm.exact.game_noise import filtered_misses, fitted_misses, game_noise
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.exact.tuning import most_probable
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.targets import Target
from bayesrapm.results.format_2 import read_result

type Fitter = Callable[[Stints], xr.DataTree]
# None is home advantage alone.
type Entrant = RAPM | Fitter | OutsideRatings | OutsideForecasts | None


@dataclass(frozen=True)
class Trial:
    """`games` are positions in `stints.games`, and `shown` is all that an entrant sees of them.

    In time order the past is a prefix: each game is forecast from the first `known` games. That
    count grows every `every` days, or never if that is None.
    """

    stints: Stints
    games: np.ndarray
    shown: Stints
    known: np.ndarray
    every: int | None
    target: Target

    @property
    def season(self) -> str:
        return self.shown.seasons[0] if self.shown.seasons else ""

    @cached_property
    def margin(self) -> np.ndarray:
        """The margin of every game of `stints`, and not only of those to forecast."""
        return self.target.outcomes(self.stints)

    def table(self, entrant: Entrant, ci_prob: float, options: dict[str, Any]) -> pd.DataFrame:
        """An entrant's forecasts beside what happened. A game that it does not cover has NaN."""
        parts = list(self._forecasts(entrant, options))
        forecast = StudentT(*np.hstack([np.broadcast_arrays(*part) for part in parts]))
        margin = self.margin[self.games]
        return pd.DataFrame({"season": self.season}, self.shown.games.index).assign(
            margin=margin,
            possessions=self.stints.game_weight[self.games],
            **forecast.interval(ci_prob),
            p_home_win=1 - forecast.cdf(0),
            log_score=forecast.log_density(margin),
        )

    def _forecasts(self, entrant: Entrant, options: dict[str, Any]) -> Iterator[StudentT]:
        if entrant is None:
            played, shown = self.stints.game_weight, self.shown.game_weight
            for known in np.unique(self.known):
                earlier = self.margin[:known], played[:known]
                yield home_forecast(*earlier, shown[self.known == known], self.stints.has_home)
        elif isinstance(entrant, OutsideForecasts):
            yield entrant.forecast(self.stints, self.margin, self.games, self.known)
        elif isinstance(entrant, OutsideRatings):
            yield from (entrant.forecast(train, test) for train, test in self._periods())
        elif isinstance(entrant, RAPM):
            yield from self._refits(entrant, options)
        else:
            yield from (_forecast(entrant(train), test) for train, test in self._periods())

    def _refits(self, model: RAPM, options: dict[str, Any]) -> Iterator[StudentT]:
        if self.season and self.stints.games["season"].iloc[self.games[0] - 1] == self.season:
            model = model.withhold_totals(self.season)
        engine = options.get("engine", "pymc" if model.why_not_exact else "exact")
        is_daily = self.every == 1 and engine == "exact"
        if is_daily and (daily := daily_forecasts(model, self.stints, self.games, self.shown)):
            yield daily
            return
        draws = 1000 if engine != "exact" or model.needs_draws else 0
        for number, (train, test) in enumerate(self._periods()):
            idata = model.fit(train, **{"engine": engine, "draws": draws} | options)
            yield _forecast(idata, test)
            if self.every and not number:
                model = model.withhold_totals(self.season).for_refits(idata, self.season)

    def _periods(self) -> Iterator[tuple[Stints, Stints]]:
        """The stints to fit, and those to forecast from that fit."""
        for known in np.unique(self.known):
            train = self.stints.take_games(np.arange(len(self.stints.games)) < known)
            yield train, self.shown.take_games(self.known == known)


def _forecast(idata: xr.DataTree, test: Stints) -> StudentT:
    return predictive(read_result(idata), test, "game", trusted=True)


def daily_forecasts(
    model: RAPM, stints: Stints, games: np.ndarray, test: Stints
) -> StudentT | None:
    """What a fit on each morning would forecast of `test`, the blind stints of a season's `games`.

    It takes one pass, with the scales learned from the seasons before. This gives None if anything
    in the model depends on later games, so that it must be refitted instead.
    """
    known = stints.take_games(np.arange(len(stints.games)) <= games[-1])
    if not (known.seasons and model.can_replay_days):
        return None
    if (known.games["season"] == known.seasons[-1]).sum() != len(games):
        return None
    with one_thread_pool():
        space = model.withhold_totals(known.seasons[-1]).state_space(known)
        season = space.seasons[-1]
        checks = itertools.product(space.model.terms, (season.stints, test))
        if space.model.sequential and all(t.is_sequential(s, season.context) for t, s in checks):
            return _replay_days(space, test)
    return None


def _replay_days(whole: StateSpace, test: Stints) -> StudentT:
    model, season = whole.model, whole.seasons[-1]
    scales = most_probable(StateSpace.of(model, whole.seasons[:-1]))
    ahead = model.margins(test, season.context)
    space = StateSpace.of(model, whole.seasons, kept=ahead.index.labels)
    earlier = earlier_seasons(space, scales)
    first, misses = first_morning(space, scales, earlier), filtered_misses(space, earlier)
    ahead = ahead.within(first.index)
    played = model.margins(season.stints, season.context).within(first.index)
    outcomes = model.target.outcomes(season.stints)

    days, starts = np.unique(day_numbers(test.games["date"]), return_index=True)
    bounds = itertools.pairwise([*starts, len(test.games)])
    replay = mornings(season, season.rows(), first, space.noise, days)
    mean, variance, df = np.empty((3, len(test.games)))
    for morning, (start, end) in zip(replay, bounds, strict=True):
        so_far = list(misses)
        if start:
            so_far.append(fitted_misses(played.take(slice(start)), outcomes[:start], morning))
        noise, df[start:end] = game_noise(so_far, model, morning, season.mean_weight)
        tonight = ahead.take(slice(start, end))
        matrix = tonight.matrix(morning.mean)
        mean[start:end] = matrix @ morning.mean
        variance[start:end] = morning.variances(matrix) + noise * tonight.exposure
    return StudentT(mean, variance, df)
