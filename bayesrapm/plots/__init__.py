"""Plots with players' names. Each returns a matplotlib Figure that pyplot knows nothing of."""

from bayesrapm.plots.chances import calibration
from bayesrapm.plots.checks import coverage, penalty_path, pit
from bayesrapm.plots.comparisons import backtest, bootstrap
from bayesrapm.plots.labels import labeller
from bayesrapm.plots.leaders import ranks, ratings
from bayesrapm.plots.paths import history
from bayesrapm.plots.seasons import aging, careers
from bayesrapm.plots.sides import offense_defense
from bayesrapm.plots.teams import lineups, standings

__all__ = [
    "aging",
    "backtest",
    "bootstrap",
    "calibration",
    "careers",
    "coverage",
    "history",
    "labeller",
    "lineups",
    "offense_defense",
    "penalty_path",
    "pit",
    "ranks",
    "ratings",
    "standings",
]
