"""Ratings through a season."""

import matplotlib.dates as mdates
import xarray as xr
from matplotlib.figure import Figure

from bayesrapm.plots import canvas
from bayesrapm.plots.choosing import titled
from bayesrapm.plots.labels import fonts, player_labels
from bayesrapm.results.history import history as daily_table
from bayesrapm.results.names import Players
from bayesrapm.results.read import Result


def history(
    idata: xr.DataTree, players: Players, *, season: str | int | None = None, ci_prob: float = 0.9
) -> Figure:
    """Each player's rating on every morning of a season, from earlier games, with its interval."""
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
    axes.set_ylabel(result.model.observation.measure.target.name.capitalize())
    axes.legend(frameon=False, prop={"family": fonts()})
    return figure
