"""Ratings through a season."""

import matplotlib.dates as mdates
import xarray as xr
from matplotlib.figure import Figure

from bayesrapm.analysis.history import history as daily_table
from bayesrapm.data.players import Players
from bayesrapm.plots import canvas
from bayesrapm.plots.choosing import titled
from bayesrapm.plots.labels import fonts, player_labels
from bayesrapm.results.result import Result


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
    result, table = Result(idata), daily_table(idata, players, season=season, ci_prob=ci_prob)
    figure = canvas.blank(titled("Ratings by day", result, season), 4)
    axes = canvas.panel(figure)
    for player, label in player_labels(result.players, table.index.unique("player_id")).items():
        path = table.loc[player]
        (line,) = axes.plot(path.index, path["mean"], label=label)
        axes.fill_between(
            path.index,
            path["lower"],
            path["upper"],
            color=line.get_color(),
            alpha=0.12,
            linewidth=0,
        )
    axes.xaxis.set_major_formatter(mdates.ConciseDateFormatter(axes.xaxis.get_major_locator()))
    axes.set_ylabel(canvas.units(result))
    axes.legend(frameon=False, prop={"family": fonts()})
    return figure
