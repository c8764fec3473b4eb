"""What NAIL and the random walk share: seasons taken one after another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from bayesrapm.data.stints import Stints
from bayesrapm.design.forward import Forward, with_debuts
from bayesrapm.design.seasons import each_season, last_season
from bayesrapm.design.traits import Traits, available


@dataclass(frozen=True)
class History:
    """Each season's stints and roster, by year."""

    seasons: dict[int, Stints]
    rosters: dict[int, pd.DataFrame]

    @classmethod
    def of(cls, stints: Stints, roster: Callable[[Stints], pd.DataFrame]) -> "History":
        seasons = {last_season(season)[1]: season for season in each_season(stints)}
        rosters: dict[int, pd.DataFrame] = {}
        for year, season in seasons.items():
            rosters[year] = with_debuts(roster(season), rosters)
        return cls(seasons, rosters)

    def forward(self, covariates: Sequence[str] | None) -> Forward:
        """The forward model on these player covariates; by default, all that the data allow."""
        year, first = next(iter(self.seasons.items()))
        names = available(first) if covariates is None else covariates
        return Forward(Traits.learn(names, first, self.rosters[year]), year, over_time=True)
