"""The games of one season that a backtest forecasts, and each entrant's forecasts of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.marginals import StudentT
from bayesrapm.analysis.predict import observed, predictive
from bayesrapm.data.stints import Stints
from bayesrapm.estimators.base import RAPM
from bayesrapm.evaluation.daily import daily_forecasts
from bayesrapm.evaluation.outside import OutsideForecasts, OutsideRatings, home_forecast
from bayesrapm.model.targets import Measure
from bayesrapm.results.result import Result

type Fitter = Callable[[Stints], xr.DataTree]
# None is home advantage alone.
type Entrant = RAPM | Fitter | OutsideRatings | OutsideForecasts | None


@dataclass(frozen=True)
class Trial:
    """`games` are positions in `stints.games`, and `shown` is all that an entrant sees of them.

    In time order the past is a prefix: each game is forecast from the first `known` games. That
    grows `every` so many days, or with None not at all.
    """

    stints: Stints
    games: np.ndarray
    shown: Stints
    known: np.ndarray
    every: int | None
    measure: Measure

    @property
    def season(self) -> str:
        return self.shown.seasons[0] if self.shown.seasons else ""

    @cached_property
    def margin(self) -> np.ndarray:
        """Of every game of `stints`."""
        return observed(self.stints, "game", self.measure)

    def table(self, entrant: Entrant, ci_prob: float, options: dict[str, Any]) -> pd.DataFrame:
        """An entrant's forecasts beside what happened. A game that it does not cover has NaN."""
        parts = list(self._forecasts(entrant, options))
        forecast = StudentT(
            *np.hstack([np.broadcast_arrays(part.mean, part.variance, part.df) for part in parts])
        )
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
            model = model.withholding(self.season)
        if self.every == 1 and (
            daily := daily_forecasts(model, self.stints, self.games, self.shown, options)
        ):
            yield daily
            return
        for number, (train, test) in enumerate(self._periods()):
            engine = options.get("engine", "pymc" if model.why_not_exact else "exact")
            draws = 1000 * (engine != "exact" or model.needs_draws)
            idata = model.fit(train, **{"engine": engine, "draws": draws} | options)
            yield _forecast(idata, test)
            if self.every and not number:
                model = model.withholding(self.season).for_refits(idata, self.season)

    def _periods(self) -> Iterator[tuple[Stints, Stints]]:
        """The stints to fit, and those to forecast from that fit."""
        for known in np.unique(self.known):
            train = self.stints.take_games(np.arange(len(self.stints.games)) < known)
            yield train, self.shown.take_games(self.known == known)


def _forecast(idata: xr.DataTree, test: Stints) -> StudentT:
    return predictive(Result(idata), test, "game", trusted=True)
