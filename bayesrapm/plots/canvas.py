"""The look that the plots share, set on each figure so that rcParams stay as the user left them."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure

from bayesrapm.plots.labels import fonts, literal
from bayesrapm.results.result import Result

BLUE, ORANGE, RED, GREY, FAINT = "#1f5fa8", "#d9661f", "#a31530", "#6b7480", "#e6e9ed"
WIDTH = 6.4


class Plot(Figure):
    """A Figure that a notebook can show even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def blank(title: str, height: float = 4.2, width: float = WIDTH) -> Figure:
    figure = Plot(figsize=(width, height), layout="constrained")
    figure.suptitle(title, x=0.012, ha="left", fontweight="bold", fontfamily=fonts(), wrap=True)
    return figure


def panel(figure: Figure, *position: int, **options: Any) -> Axes:
    axes = figure.add_subplot(*position, **options)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelsize=9)
    axes.grid(color=FAINT)
    axes.set_axisbelow(True)
    for label in (axes.xaxis.label, axes.yaxis.label):
        label.set(wrap=True, fontfamily=fonts())
    return axes


def legend(figure: Figure, axes: Axes, **options: Any) -> None:
    """One line under the figure, where it can hide no data."""
    handles, labels = axes.get_legend_handles_labels()
    options = {"ncols": len(labels), "frameon": False, "fontsize": 9} | options
    figure.legend(handles, labels, loc="outside lower center", **options)


def height_for(rows: int) -> float:
    return 1.3 + 0.22 * rows


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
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


def intervals(
    axes: Axes,
    table: pd.DataFrame,
    colour: str | Sequence[str] = BLUE,
    shift: float = 0,
    label: str | None = None,
) -> None:
    """For each row of the table, a dot at `mean` on a line from `lower` to `upper`."""
    rows = np.arange(len(table)) + shift
    axes.hlines(rows, table["lower"], table["upper"], colors=colour, linewidth=2, alpha=0.5)
    axes.scatter(table["mean"], rows, s=24, color=colour, zorder=3, label=label)


def units(result: Result) -> str:
    """What the ratings measure, to begin a label with."""
    name = literal(result.model.observation.measure.target.name)
    return name[0].upper() + name[1:]


def percent(probability: float) -> str:
    return f"{100 * probability:g}%"
