"""Plots of ratings over time: through a season, over a career, and by age."""

import math
from typing import Any

import matplotlib.dates as mdates
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayesrapm.analysis.careers import aging_curve, require_over_time
from bayesrapm.analysis.history import history as daily_table
from bayesrapm.analysis.ratings import season_table
from bayesrapm.data.names import Players
from bayesrapm.plots import canvas
from bayesrapm.plots.canvas import escape, fonts, player_labels
from bayesrapm.plots.players import locate_players, title_with_season
from bayesrapm.results.format_2 import read_result

_MOST_TICKS = 4
_BAND: dict[str, Any] = {"color": canvas.BLUE, "alpha": 0.18, "linewidth": 0}


def history(
    idata: xr.DataTree, players: Players, *, season: str | int | None = None, ci_prob: float = 0.9
) -> Figure:
    """Plot players' ratings on every morning of a season, as `br.history` gives them.

    Parameters
    ----------
    idata
        A result of the exact engine, from stints with dates.
    players
        Ids or names of the players to show.
    season
        For a model over time, the season to show; by default the latest.
    ci_prob
        The probability of the intervals that are drawn.

    Returns
    -------
    Figure
        A line for each player, with a band for its interval.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> idata = br.RidgeRAPM().fit(stints, draws=0)
    >>> figure = br.plots.history(idata, br.ratings(idata).index[:2])
    >>> len(figure.axes[0].lines)
    2
    """
    result = read_result(idata)
    table = daily_table(idata, players, season=season, ci_prob=ci_prob)
    figure = canvas.new_figure(title_with_season("Ratings by day", result, season), 4)
    axes = canvas.add_panel(figure, ylabel=canvas.units(result))
    for player, label in player_labels(result.players, table.index.unique("player_id")).items():
        path = table.loc[player]
        (line,) = axes.plot(path.index, path["mean"], label=label)
        colour = line.get_color()
        axes.fill_between(path.index, path["lower"], path["upper"], color=colour, alpha=0.12, lw=0)
    axes.xaxis.set_major_formatter(mdates.ConciseDateFormatter(axes.xaxis.get_major_locator()))
    axes.legend(frameon=False, prop={"family": fonts()})
    return figure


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
    result = require_over_time(read_result(idata), "careers")
    ids = result.stints.player_ids
    labels = player_labels(result.players, ids)
    labels = labels.iloc[locate_players(result.players, ids, players, "this fit")]
    seasons = pd.concat(
        {year: season_table(result, number, ci_prob) for number, year in enumerate(result.years)}
    )
    years = range(result.years[0], result.years[-1] + 1)
    ticks = slice(None, None, -math.ceil(len(result.years) / _MOST_TICKS))

    columns = min(len(labels), 2)
    rows = math.ceil(len(labels) / columns)
    figure = canvas.new_figure("Careers", 1.6 + 1.7 * rows)
    figure.supylabel(canvas.units(result), fontsize="medium", fontfamily=fonts())
    for number, (player, label) in enumerate(labels.items(), 1):
        first = next(iter(figure.axes), None)
        axes = canvas.add_panel(figure, rows, columns, number, sharex=first, sharey=first)
        _draw_career(axes, seasons.xs(player, level=1).reindex(years), ci_prob)
        canvas.name_panel(axes, label)
        axes.set_xticks(result.years[ticks], map(escape, result.labels[ticks]), fontfamily=fonts())
        axes.set_xlim(years[0] - 0.5, years[-1] + 0.5)
    canvas.add_legend(figure, figure.axes[0])
    return figure


def _draw_career(axes: Axes, career: pd.DataFrame, ci_prob: float) -> None:
    """`career` has a row for every year. Lines and bands break at the empty ones."""
    years = career.index
    filtered = "filtered_mean" in career
    axes.axhline(0, **canvas.GUIDE_LINE)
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
    figure = canvas.new_figure("Aging: the change in a year", width=width)
    axes = canvas.add_panel(figure, xlabel="Age", ylabel=canvas.units(read_result(idata)))
    axes.axhline(0, **canvas.GUIDE_LINE)
    axes.plot(curve.index, curve["mean"], color=canvas.BLUE, label="Mean")
    if curve["sd"].any():
        label = f"{canvas.percent(ci_prob)} interval"
        axes.fill_between(curve.index, curve["lower"], curve["upper"], label=label, **_BAND)
        canvas.add_legend(figure, axes)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
