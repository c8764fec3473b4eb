"""Plots with players' names. Each returns a matplotlib Figure that pyplot knows nothing of."""

from bayesrapm.plots.checks import backtest, bootstrap, calibration, coverage, penalty_path, pit
from bayesrapm.plots.over_time import aging, careers, history
from bayesrapm.plots.players import labeller, offense_defense, ranks, ratings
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
