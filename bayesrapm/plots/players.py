"""Plots of players in one season, and the choice of which players a plot shows."""

from collections.abc import Hashable
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import matplotlib as mpl
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import Bbox

from bayesrapm.analysis.ratings import MIN_POSSESSIONS
from bayesrapm.analysis.ratings import ranks as rank_table
from bayesrapm.analysis.ratings import ratings as rating_table
from bayesrapm.data.names import Players, find_players
from bayesrapm.errors import InputError, require_count
from bayesrapm.model.seasons import player_season_labels
from bayesrapm.plots import canvas
from bayesrapm.plots.canvas import escape, fonts, player_labels
from bayesrapm.results.format_2 import read_result
from bayesrapm.results.result import Result

if TYPE_CHECKING:
    from arviz_base.labels import MapLabeller

ROWS_DRAWN = 25
# The last rank of each band. They widen because first and fifth differ more than 51st and 55th.
BANDS = (1, 5, 10, 25, 50, 100)
OFFENSE_DEFENSE = ["offense", "defense"]
# Where a name may go, in points from its dot: nearest first, and beside it before above or below.
_OFFSETS = [
    reach * np.array(direction) / np.hypot(*direction)
    for reach in (6, 16, 28, 42, 58)
    for direction in ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1))
]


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
    shown = choose_rows(rating_table(idata, season=season, ci_prob=ci_prob), top, players)
    result = read_result(idata)
    title = title_with_season("Ratings", result, season)
    figure = canvas.new_figure(title, canvas.height_for(len(shown)), width)
    axes = canvas.add_panel(figure)
    axes.axvline(0, **canvas.GUIDE_LINE)
    canvas.draw_intervals(axes, shown)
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
    table = rank_table(idata, season=season, min_possessions=min_possessions, top=BANDS)
    where = f"the ranks, which take {min_possessions:g} possessions (min_possessions)"
    title = title_with_season("Ranks", read_result(idata), season)
    return draw_rank_bands(choose_rows(table, top, players, where), len(table), title, width)


def draw_rank_bands(shown: pd.DataFrame, eligible: int, title: str, width: float) -> Figure:
    """Draw rows of `ranks(top=BANDS)`, out of `eligible` players."""
    ends = [end for end in BANDS if end < eligible]
    at_most = [np.zeros(len(shown)), *(shown[f"p_top_{end}"] for end in ends), np.ones(len(shown))]
    colours = colormaps["YlGnBu"](np.linspace(0.97, 0.1, len(ends) + 1))

    figure = canvas.new_figure(title, canvas.height_for(len(shown) + 2), width)
    axes = canvas.add_panel(
        figure, xlim=(0, 1), xlabel=f"Chance of each rank, of {eligible:,} players"
    )
    for (before, last), (left, right), colour in zip(
        pairwise([0, *ends, eligible]), pairwise(at_most), colours, strict=True
    ):
        label = f"{before + 1}–{last}" if last > before + 1 else str(last)
        axes.barh(range(len(shown)), right - left, 0.75, left, color=colour, label=label)
    canvas.name_rows(axes, shown["label"].tolist())
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    spacing = {"handlelength": 1, "handletextpad": 0.4, "columnspacing": 1.2}
    canvas.add_legend(figure, axes, ncols=min(len(colours), int(1.2 * width) or 1), **spacing)
    return figure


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
    result = read_result(idata)
    if not result.model.has_offense_defense:
        raise InputError("This fit has net ratings only. Fit a model with offense_defense=True.")
    table = rating_table(idata, season=season)
    named = choose_rows(table, top, players)
    if players is None:
        notable = {*named.index, *table[OFFENSE_DEFENSE].idxmax(), *table[OFFENSE_DEFENSE].idxmin()}
        named = choose_rows(table, top, notable)

    title = title_with_season("Offense and defense", result, season)
    figure = canvas.new_figure(title, max(width, 5), width)
    wanted = result.model.target.higher_is_better
    units = canvas.units(result)
    axes = canvas.add_panel(
        figure,
        xlabel=f"{units} {'added' if wanted else 'avoided'} on offense",
        ylabel=f"{units} {'saved' if wanted else 'forced'} on defense",
    )
    axes.axhline(0, **canvas.GUIDE_LINE)
    axes.axvline(0, **canvas.GUIDE_LINE)
    axes.scatter(table["offense"], table["defense"], s=14, color=canvas.BLUE, alpha=0.25, lw=0)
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


def labeller(idata: xr.DataTree) -> "MapLabeller":
    """Make ArviZ's plots show players' names in place of their ids.

    Parameters
    ----------
    idata
        A result, from `fit` or `load`.

    Returns
    -------
    MapLabeller
        Pass it as the `labeller` of an ArviZ plot, such as `az.plot_forest`.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> idata = br.RidgeRAPM().fit(stints, draws=0)
    >>> best = br.ratings(idata).iloc[0]
    >>> br.plots.labeller(idata).dim_coord_to_str("player", best.name, 0) == best["name"]
    True
    """
    from arviz_base.labels import MapLabeller

    result = read_result(idata)
    # ArviZ draws in the default font, with no fallbacks.
    names = player_labels(result.players, result.stints.player_ids, mpl.rcParams["font.family"])
    ids_by_season = [roster.index for roster in result.rosters.values()]
    rosters = dict(zip(result.labels, ids_by_season, strict=True))
    named = {label: pd.Index(names[ids]) for label, ids in rosters.items()}
    seasons: dict[Hashable, Hashable] = dict(
        zip(player_season_labels(rosters), player_season_labels(named), strict=True)
    )
    return MapLabeller(coord_map={"player": names.to_dict(), "player_season": seasons})


def choose_rows(
    table: pd.DataFrame, top: int, players: Players | None, where: str = "this fit"
) -> pd.DataFrame:
    """The rows of `players`, or else the first `top`, in the table's order and with a `label`."""
    require_count("top", top)
    labelled = table.assign(label=player_labels(table, table.index))
    if players is None:
        return labelled.head(top)
    return labelled.iloc[sorted(locate_players(table, table.index, players, where))]


def locate_players(known: pd.DataFrame, ids: pd.Index, players: Players, where: str) -> list[int]:
    if found := find_players(known, ids, players, where).tolist():
        return found
    raise InputError("players must name at least one player; got none.")


def season_label(result: Result, season: str | int | None = None) -> str:
    """The season that the ratings are of, or the span that they pool. It may be unknown."""
    if result.model.over_time:
        return result.labels[result.number(season)]
    return result.span


def title_with_season(subject: str, result: Result, season: str | int | None) -> str:
    return ", ".join(filter(None, [subject, escape(season_label(result, season))]))
