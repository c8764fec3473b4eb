"""What the plots share: their look, and text that matplotlib can draw.

The look is set on each figure, so that rcParams stay as the user left them.
"""

import io
from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from bayesrapm.data.names import distinct_names
from bayesrapm.results.result import Result

BLUE, ORANGE, RED, GREY, FAINT = "#1f5fa8", "#d9661f", "#a31530", "#6b7480", "#e6e9ed"
GUIDE_LINE: dict[str, Any] = {"color": GREY, "linewidth": 1}
WIDTH = 6.4
LONGEST_NAME = 32
# Fonts that Linux, macOS and Windows have for the scripts that matplotlib's own font lacks.
_FALLBACKS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")


class Plot(Figure):
    """A Figure that a notebook can show even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(title: str, height: float = 4.2, width: float = WIDTH) -> Figure:
    figure = Plot(figsize=(width, height), layout="constrained")
    figure.suptitle(title, x=0.012, ha="left", fontweight="bold", fontfamily=fonts(), wrap=True)
    return figure


def add_panel(figure: Figure, *position: int, **options: Any) -> Axes:
    axes = figure.add_subplot(*position, **options)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelsize=9)
    axes.grid(color=FAINT)
    axes.set_axisbelow(True)
    for label in (axes.xaxis.label, axes.yaxis.label):
        label.set(wrap=True, fontfamily=fonts())
    return axes


def add_legend(figure: Figure, axes: Axes, **options: Any) -> None:
    """Put the legend under the figure, where it can hide no data."""
    handles, labels = axes.get_legend_handles_labels()
    options = {"ncols": len(labels), "frameon": False, "fontsize": 9} | options
    figure.legend(handles, labels, loc="outside lower center", **options)


def name_panel(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", fontsize=10, fontfamily=fonts())


def height_for(rows: int) -> float:
    return 1.3 + 0.22 * rows


def name_rows(axes: Axes, labels: list[str]) -> None:
    """Label rows 0, 1, 2... from the top down."""
    axes.set_yticks(range(len(labels)), labels, fontfamily=fonts())
    measurer = RendererAgg(1, 1, axes.figure.dpi)  # or each label would make a whole canvas
    for label in axes.get_yticklabels():  # no name may take more than half the figure
        excess = 2 * label.get_window_extent(measurer).width / axes.figure.bbox.width
        label.set_fontsize(float(label.get_fontsize()) / max(excess, 1))
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    axes.spines["left"].set_visible(False)


def draw_intervals(
    axes: Axes, table: pd.DataFrame, colour: Any = BLUE, shift: float = 0, label: str | None = None
) -> None:
    """Draw each row of the table as a dot at `mean` on a line from `lower` to `upper`."""
    rows = np.arange(len(table)) + shift
    axes.hlines(rows, table["lower"], table["upper"], colors=colour, linewidth=2, alpha=0.5)
    axes.scatter(table["mean"], rows, s=24, color=colour, zorder=3, label=label)


def units(result: Result) -> str:
    """What the ratings measure, capitalized to begin a label."""
    name = escape(result.model.target.name)
    return name[0].upper() + name[1:]


def percent(probability: float) -> str:
    return f"{100 * probability:g}%"


def player_labels(
    players: pd.DataFrame, ids: pd.Index, families: list[str] | None = None
) -> pd.Series:
    """By id, a label that no other player has: the name, or the id if no font can draw that."""
    families = families or fonts()
    names = players.reindex(columns=["name"])["name"].fillna("").astype(str)
    names[~names.map(_glyphs(*families).issuperset).astype(bool)] = ""
    names[names.str.len() > LONGEST_NAME] = names.str[: LONGEST_NAME - 1] + "…"
    labels = distinct_names(names.to_frame(), ids)
    return pd.Series([escape(label, families) for label in labels], ids)


def escape(text: str, families: list[str] | None = None) -> str:
    """Make text safe to draw. Two dollar signs would start mathematics; a missing glyph warns."""
    glyphs = _glyphs(*families or fonts())
    drawable = (each if each in glyphs else ascii(each)[1:-1] for each in text)
    return "".join(drawable).replace("$", r"\$")


def fonts() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return [*mpl.rcParams["font.family"], *(name for name in _FALLBACKS if name in installed)]


@cache
def _glyphs(*families: str) -> frozenset[str]:
    files = [findfont(FontProperties(family=[family])) for family in families]
    return frozenset(chr(code) for file in files for code in get_font(file).get_charmap())
