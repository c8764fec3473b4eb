"""Who is best: ratings and ranks, a row for each player."""

from itertools import pairwise

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayesrapm.analysis import ratings as summaries
from bayesrapm.analysis.ranks import MIN_POSSESSIONS
from bayesrapm.analysis.ranks import ranks as rank_summary
from bayesrapm.data.players import Players
from bayesrapm.plots import canvas
from bayesrapm.plots.choosing import choose, titled
from bayesrapm.results.result import Result

ROWS_DRAWN = 25
# The last rank of each band. They widen because first and fifth differ more than 51st and 55th.
BANDS = (1, 5, 10, 25, 50, 100)


def ratings(
    idata: xr.DataTree,
    *,
    top: int = ROWS_DRAWN,
    players: Players | None = None,
    season: str | int | None = None,
    ci_prob: float = 0.9,
    width: float = canvas.WIDTH,
) -> Figure:
    """Plot players' ratings with their intervals.

    Parameters
    ----------
    idata
        A result, from `fit` or `load`.
    top
        How many of the best players to show.
    players
        Ids or names of the players to show, in place of the best.
    season
        For a model over time, the season to show; by default the latest.
    ci_prob
        The probability of the intervals that are drawn.
    width
        The figure's width in inches.

    Returns
    -------
    Figure
        A row for each player, best first.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> idata = br.RidgeRAPM().fit(stints, draws=0)
    >>> figure = br.plots.ratings(idata, top=10)
    >>> figure.get_suptitle()
    'Ratings, 2000-01'
    >>> figure.savefig("ratings.png")
    """
    shown = choose(summaries.ratings(idata, season=season, ci_prob=ci_prob), top, players)
    result = Result(idata)
    figure = canvas.blank(titled("Ratings", result, season), canvas.height_for(len(shown)), width)
    axes = canvas.panel(figure)
    axes.axvline(0, color=canvas.GREY, linewidth=1)
    canvas.intervals(axes, shown)
    canvas.name_rows(axes, shown["label"].tolist())
    axes.set_xlabel(f"{canvas.units(result)}, with {canvas.percent(ci_prob)} interval")
    return figure


def ranks(
    idata: xr.DataTree,
    *,
    top: int = ROWS_DRAWN,
    players: Players | None = None,
    season: str | int | None = None,
    min_possessions: float = MIN_POSSESSIONS,
    width: float = canvas.WIDTH,
) -> Figure:
    """Plot each player's chance of ranking first, 2nd to 5th, 6th to 10th and so on.

    Parameters
    ----------
    idata
        A result, from `fit` or `load`.
    top
        How many of the best players to show.
    players
        Ids or names of the players to show, in place of the best.
    season
        For a model over time, the season to show; by default the latest.
    min_possessions
        Only players with at least this many possessions are ranked.
    width
        The figure's width in inches.

    Returns
    -------
    Figure
        A bar for each player, best first, divided by those chances.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> idata = br.RidgeRAPM().fit(stints, draws=0)
    >>> br.plots.ranks(idata, top=5).get_suptitle()
    'Ranks, 2000-01'
    """
    table = rank_summary(idata, season=season, min_possessions=min_possessions, top=BANDS)
    where = f"the ranks, which take {min_possessions:g} possessions (min_possessions)"
    title = titled("Ranks", Result(idata), season)
    return rank_bands(choose(table, top, players, where), len(table), title, width)


def rank_bands(shown: pd.DataFrame, eligible: int, title: str, width: float) -> Figure:
    """Draw rows of `ranks(top=BANDS)`, out of `eligible` players."""
    ends = [end for end in BANDS if end < eligible]
    at_most = [np.zeros(len(shown)), *(shown[f"p_top_{end}"] for end in ends), np.ones(len(shown))]
    colours = colormaps["YlGnBu"](np.linspace(0.97, 0.1, len(ends) + 1))

    figure = canvas.blank(title, canvas.height_for(len(shown) + 2), width)
    axes = canvas.panel(figure, xlim=(0, 1), xlabel=f"Chance of each rank, of {eligible:,} players")
    for (before, last), (left, right), colour in zip(
        pairwise([0, *ends, eligible]), pairwise(at_most), colours, strict=True
    ):
        label = f"{before + 1}–{last}" if last > before + 1 else str(last)
        axes.barh(range(len(shown)), right - left, 0.75, left, color=colour, label=label)
    canvas.name_rows(axes, shown["label"].tolist())
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    spacing = {"handlelength": 1, "handletextpad": 0.4, "columnspacing": 1.2}
    canvas.legend(figure, axes, ncols=min(len(colours), int(1.2 * width) or 1), **spacing)
    return figure
