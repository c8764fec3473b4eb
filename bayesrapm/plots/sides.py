"""Offense against defense, with the notable players named."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from bayesrapm.analysis.ratings import ratings
from bayesrapm.data.players import Players
from bayesrapm.errors import InputError
from bayesrapm.plots import canvas
from bayesrapm.plots.choosing import choose, titled
from bayesrapm.plots.labels import fonts
from bayesrapm.results.result import Result

OFFENSE_DEFENSE = ["offense", "defense"]
# Where a name may go, in points from its dot: nearest first, and beside it before above or below.
_OFFSETS = [
    reach * np.array(direction) / np.hypot(*direction)
    for reach in (6, 16, 28, 42, 58)
    for direction in ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1))
]


def offense_defense(
    idata: xr.DataTree,
    *,
    top: int = 10,
    players: Players | None = None,
    season: str | int | None = None,
    width: float = canvas.WIDTH,
) -> Figure:
    """Plot every player's offense against their defense.

    Parameters
    ----------
    idata
        A result of a model with `offense_defense=True`.
    top
        How many of the best players to name. The best and worst on each side are named too.
    players
        Ids or names of the players to name, in place of those.
    season
        For a model over time, the season to show; by default the latest.
    width
        The figure's width in inches.

    Returns
    -------
    Figure
        A point for each player. The best are at the upper right.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> idata = br.RidgeRAPM(0.3, offense_defense=True).fit(stints, draws=0)
    >>> br.plots.offense_defense(idata, top=3).get_suptitle()
    'Offense and defense, 2000-01'
    """
    result = Result(idata)
    if not result.model.observation.offense_defense:
        raise InputError("This fit has net ratings only. Fit a model with offense_defense=True.")
    table = ratings(idata, season=season)
    named = choose(table, top, players)
    if players is None:
        notable = {*named.index, *table[OFFENSE_DEFENSE].idxmax(), *table[OFFENSE_DEFENSE].idxmin()}
        named = choose(table, top, notable)

    figure = canvas.blank(titled("Offense and defense", result, season), max(width, 5), width)
    wanted, units = result.model.observation.measure.target.higher_is_better, canvas.units(result)
    axes = canvas.panel(
        figure,
        xlabel=f"{units} {'added' if wanted else 'avoided'} on offense",
        ylabel=f"{units} {'saved' if wanted else 'forced'} on defense",
    )
    axes.axhline(0, color=canvas.GREY, linewidth=1)
    axes.axvline(0, color=canvas.GREY, linewidth=1)
    axes.scatter(
        table["offense"], table["defense"], s=14, color=canvas.BLUE, alpha=0.25, linewidth=0
    )
    axes.scatter(named["offense"], named["defense"], s=24, color=canvas.ORANGE, zorder=3)
    axes.margins(0.14, 0.08)
    figure.draw_without_rendering()  # settles the layout, which placing names depends on
    _name_points(axes, named, table)
    return figure


def _name_points(axes: Axes, named: pd.DataFrame, everyone: pd.DataFrame) -> None:
    """Put each name in turn where it hides least: never another name, and few dots."""
    pixels = axes.figure.dpi / 72
    dots = axes.transData.transform(everyone[OFFENSE_DEFENSE].to_numpy())
    points = named[OFFENSE_DEFENSE].to_numpy()
    centres = axes.transData.transform(points)
    taken = [Bbox([centre, centre]).padded(3 * pixels) for centre in centres]

    def cost(box: Bbox, offset: np.ndarray) -> float:
        clashes = box.count_overlaps(taken) + 4 - axes.bbox.count_contains(box.corners())
        return 1000 * clashes + 2 * box.count_contains(dots) + float(np.hypot(*offset))

    style: dict[str, Any] = {"fontsize": 8.5, "fontfamily": fonts(), "ha": "center", "va": "center"}
    for label, point, centre in zip(named["label"], points, centres, strict=True):
        text = axes.annotate(label, point, (0, 0), textcoords="offset points", **style)
        half = np.array(text.get_window_extent().size) / 2 + pixels
        middles = [centre + offset * pixels + np.sign(offset) * half for offset in _OFFSETS]
        boxes = [Bbox([middle - half, middle + half]) for middle in middles]
        best = int(np.argmin(list(map(cost, boxes, _OFFSETS))))
        text.set_position((middles[best] - centre) / pixels)
        text.set_in_layout(False)
        taken.append(boxes[best])
        leader = {"arrowstyle": "-", "color": canvas.GREY, "linewidth": 0.6, "shrinkA": 0}
        axes.annotate("", point, _OFFSETS[best], textcoords="offset points", arrowprops=leader)
