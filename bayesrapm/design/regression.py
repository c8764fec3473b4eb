"""One ridge regression, ready for either engine."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayesrapm.data.stints import Stints
from bayesrapm.design.prior import TermPrior
from bayesrapm.design.rows import Design, Layout
from bayesrapm.design.seasons import validation_cuts
from bayesrapm.design.statistics import Statistics


@dataclass(frozen=True)
class Regression:
    """Stints with their rows and statistics, which are computed once.

    `folds` are the statistics up to each cut of chronological validation, if that was asked for and
    there are games enough.
    """

    stints: Stints
    mean_weight: float
    design: Design
    statistics: Statistics
    folds: list[Statistics]
    layout: Layout

    @classmethod
    def of(cls, stints: Stints, layout: Layout, validate: bool = False) -> Self:
        mean_weight = layout.mean_weight(stints)
        design = layout.design(stints, mean_weight)
        cuts = validation_cuts(stints) if validate else None
        ends = [] if cuts is None else np.searchsorted(design.stint, cuts).tolist()
        *folds, statistics = Statistics.running(design, [*ends, len(design)])
        return cls(stints, mean_weight, design, statistics, folds, layout)

    @property
    def shape(self) -> tuple[int, int]:
        """Sides and players."""
        return self.design.sides, len(self.stints.player_ids)

    @property
    def possessions(self) -> float:
        """Σw, which turns the penalty λ into the penalty on raw possession weights."""
        return self.statistics.exposure * self.mean_weight

    @property
    def noise(self) -> float:
        """Nearly σ, since the players explain so little of any one stint."""
        return self.statistics.of_columns(slice(self.shape[0] * self.shape[1], None)).noise()

    @cached_property
    def terms(self) -> TermPrior:
        return TermPrior.of(self.layout, self.statistics, self.shape[0] * self.shape[1])
