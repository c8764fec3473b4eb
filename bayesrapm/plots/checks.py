"""Checks of one fit: the choice of its penalty, and the calibration of its forecasts."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.evaluation.coverage import coverage_table
from bayesrapm.plots import canvas
from bayesrapm.results.predict import observed, predictive
from bayesrapm.results.read import Result

LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def penalty_path(idata: xr.DataTree, *, width: float = canvas.WIDTH) -> Figure:
    """The validation error of each penalty that was tried, with the chosen one marked."""
    result = Result(idata)
    if "validation" not in idata:
        raise InputError(
            "This fit's penalty was not chosen by validation. Fit RidgeRAPM with no penalty."
        )
    error = idata["validation"]["mse"].to_series()
    penalty = (
        "Penalty λ" + " (geometric mean of both sides)" * result.model.observation.offense_defense
    )
    figure = canvas.blank("Validation error by penalty", width=width)
    axes = canvas.panel(figure, xscale="log", xlabel=penalty, ylabel="Weighted mean squared error")
    axes.plot(error.index, error, "o-", color=canvas.BLUE, markersize=4)
    chosen = float(np.exp(np.mean(np.log(idata.attrs["penalty"]))))
    height = np.interp(np.log(chosen), np.log(error.index), error)
    axes.plot(
        chosen, height, "o", color=canvas.ORANGE, markersize=9, label=f"Chosen: λ = {chosen:.3g}"
    )
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.minorticks_off()
    canvas.legend(figure, axes)
    return figure


def coverage(idata: xr.DataTree, stints: Stints, *, by: str = "stint") -> Figure:
    """How often intervals held the margins of `stints`, against how often they should have."""
    table = coverage_table(Result(idata), stints, by, LEVELS)
    figure = canvas.blank(f"Coverage of {by} margins", 5.2)
    axes = canvas.panel(figure, xlabel="Interval", ylabel="Margins inside it")
    axes.plot([0, 1], [0, 1], "--", color=canvas.GREY, linewidth=1, label="Calibrated")
    axes.plot(table.index, table["coverage"], "o-", color=canvas.BLUE, ms=4, label="Observed")
    axes.plot(
        table.index, table["weighted"], "x", color=canvas.ORANGE, label="Weighted by possessions"
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    canvas.legend(figure, axes)
    return figure


def pit(idata: xr.DataTree, stints: Stints, *, by: str = "game") -> Figure:
    """ArviZ's `plot_ecdf_pit` of where each margin fell in its forecast. Flat is calibrated."""
    from arviz_plots import PlotCollection, plot_ecdf_pit

    result = Result(idata)
    values = predictive(result, stints, by).cdf(
        observed(stints, by, result.model.observation.measure)
    )
    margins = xr.Dataset({"margin": (by, values)})
    figure = canvas.blank(f"Probability integral transform of {by} margins")
    axes = canvas.panel(figure)
    # Left to itself, ArviZ would open a figure in pyplot.
    targets = {
        "/": xr.Dataset({"figure": np.array(figure, object)}),
        "plot": xr.Dataset({"margin": np.array(axes, object)}),
    }
    plot_ecdf_pit(
        xr.DataTree.from_dict({"pit": margins}),
        group="pit",
        sample_dims=[by],
        plot_collection=PlotCollection(
            margins, xr.DataTree.from_dict(targets), backend="matplotlib"
        ),
        visuals={
            "title": False,
            "ecdf_lines": {"color": canvas.BLUE},
            "suspicious_points": {"color": canvas.ORANGE},
        },
    )
    axes.set(xlabel="Forecast quantile of the margin", ylabel="Share at or below it, less expected")
    axes.set_ylim(1.15 * np.array(axes.get_ylim()))  # ArviZ's limits cut through the peak
    return figure
