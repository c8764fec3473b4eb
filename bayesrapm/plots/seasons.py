"""Ratings over time: careers and aging."""

import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayesrapm.analysis.careers import aging_curve, over_time
from bayesrapm.analysis.ratings import season_table
from bayesrapm.data.players import Players
from bayesrapm.plots import canvas
from bayesrapm.plots.choosing import positions
from bayesrapm.plots.labels import fonts, literal, player_labels
from bayesrapm.results.result import Result

_MOST_TICKS = 4
_BAND: dict[str, Any] = {"color": canvas.BLUE, "alpha": 0.18, "linewidth": 0}


def careers(idata: xr.DataTree, players: Players, *, ci_prob: float = 0.9) -> Figure:
    """Plot players' ratings from season to season.

    Parameters
    ----------
    idata
        A result of `NailRAPM` or `RandomWalkRAPM`.
    players
        Ids or names of the players to show.
    ci_prob
        The probability of the intervals that are drawn.

    Returns
    -------
    Figure
        A panel for each player, with a gap for any season missed. For the random walk, crosses
        mark the ratings that use no later season.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, seasons=2, random_seed=1).stints
    >>> idata = br.NailRAPM().fit(stints, draws=0)
    >>> len(br.plots.careers(idata, br.ratings(idata).index[:2]).axes)
    2
    """
    result = over_time(idata, "careers")
    ids = result.stints.player_ids
    labels = player_labels(result.players, ids)
    labels = labels.iloc[positions(result.players, ids, players, "this fit")]
    seasons = pd.concat(
        {year: season_table(result, number, ci_prob) for number, year in enumerate(result.years)}
    )
    years = range(result.years[0], result.years[-1] + 1)
    ticks = slice(None, None, -math.ceil(len(result.years) / _MOST_TICKS))

    columns = min(len(labels), 2)
    rows = math.ceil(len(labels) / columns)
    figure = canvas.blank("Careers", 1.6 + 1.7 * rows)
    figure.supylabel(canvas.units(result), fontsize="medium", fontfamily=fonts())
    for number, (player, label) in enumerate(labels.items(), 1):
        first = next(iter(figure.axes), None)
        axes = canvas.panel(figure, rows, columns, number, sharex=first, sharey=first)
        _career(axes, seasons.xs(player, level=1).reindex(years), ci_prob)
        axes.set_title(label, loc="left", fontsize=10, fontfamily=fonts())
        axes.set_xticks(result.years[ticks], map(literal, result.labels[ticks]), fontfamily=fonts())
        axes.set_xlim(years[0] - 0.5, years[-1] + 0.5)
    canvas.legend(figure, figure.axes[0])
    return figure


def _career(axes: Axes, career: pd.DataFrame, ci_prob: float) -> None:
    """`career` has a row for every year. Lines and bands break at the empty ones."""
    years, filtered = career.index, "filtered_mean" in career
    axes.axhline(0, color=canvas.GREY, linewidth=1)
    label = "Smoothed (all seasons)" if filtered else "Rating"
    axes.plot(years, career["mean"], "o-", color=canvas.BLUE, markersize=4, label=label)

    # The band reaches a little past each season, or a lone one would have no width.
    edges = np.add.outer(years.to_numpy(), [-0.1, 0.1]).ravel()
    lower, upper = (career[end].to_numpy().repeat(2) for end in ("lower", "upper"))
    axes.fill_between(edges, lower, upper, label=f"{canvas.percent(ci_prob)} interval", **_BAND)
    if filtered:
        label = "Filtered (seasons so far)"
        axes.plot(years, career["filtered_mean"], "x", color=canvas.ORANGE, ms=5, label=label)


def aging(idata: xr.DataTree, *, ci_prob: float = 0.9, width: float = canvas.WIDTH) -> Figure:
    """Plot the expected change in rating over the next year, by age.

    Parameters
    ----------
    idata
        A result of `NailRAPM` or `RandomWalkRAPM`, whose players table had `birth_date`.
    ci_prob
        The probability of the intervals that are drawn.
    width
        The figure's width in inches.

    Returns
    -------
    Figure
        The curve of `br.aging_curve`. The random walk's has a band for its interval.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, seasons=2, random_seed=1).stints
    >>> idata = br.NailRAPM().fit(stints, draws=0)
    >>> br.plots.aging(idata).get_suptitle()
    'Aging: the change in a year'
    """
    curve = aging_curve(idata, ci_prob=ci_prob)
    figure = canvas.blank("Aging: the change in a year", width=width)
    axes = canvas.panel(figure, xlabel="Age", ylabel=canvas.units(Result(idata)))
    axes.axhline(0, color=canvas.GREY, linewidth=1)
    axes.plot(curve.index, curve["mean"], color=canvas.BLUE, label="Mean")
    if curve["sd"].any():
        label = f"{canvas.percent(ci_prob)} interval"
        axes.fill_between(curve.index, curve["lower"], curve["upper"], label=label, **_BAND)
        canvas.legend(figure, axes)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
