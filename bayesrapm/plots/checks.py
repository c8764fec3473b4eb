"""Checks of one fit: the choice of its penalty, and the calibration of its forecasts."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayesrapm.analysis.predict import observed, predictive
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.evaluation.coverage import coverage_table
from bayesrapm.plots import canvas
from bayesrapm.results.result import Result

DRAWN_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def penalty_path(idata: xr.DataTree, *, width: float = canvas.WIDTH) -> Figure:
    """Plot the validation error of each penalty that was tried.

    Parameters
    ----------
    idata
        A result of `RidgeRAPM` with the default penalty or "validation". The chosen penalty
        is off the grid where the evidence decided.
    width
        The figure's width in inches.

    Returns
    -------
    Figure
        The error against the penalty, with the chosen penalty marked.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> idata = br.RidgeRAPM().fit(stints, draws=0)
    >>> br.plots.penalty_path(idata).get_suptitle()
    'Validation error by penalty'
    """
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
    """Plot how often margins fell inside their forecast intervals, against how often they should.

    Parameters
    ----------
    idata
        A result, from `fit` or `load`.
    stints
        Stints with points. For a fair check, use games that the model was not fitted to.
    by
        Whether to check the margin of each "stint" or of each "game".

    Returns
    -------
    Figure
        A point for each level of interval. A calibrated model's points follow the diagonal.

    Examples
    --------
    >>> train, test = br.simulate(teams=6, games=20, random_seed=1).stints.split(test=0.3)
    >>> br.plots.coverage(br.RidgeRAPM().fit(train, draws=0), test).get_suptitle()
    'Coverage of stint margins'
    """
    table = coverage_table(Result(idata), stints, by, DRAWN_LEVELS)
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
    """Plot where real margins fell within their forecasts, with ArviZ's `plot_ecdf_pit`.

    Parameters
    ----------
    idata
        A result, from `fit` or `load`.
    stints
        Stints with points. For a fair check, use games that the model was not fitted to.
    by
        Whether to check the margin of each "stint" or of each "game".

    Returns
    -------
    Figure
        For each quantile of the forecasts, the share of margins below it less the share expected. A
        calibrated model gives a flat line.

    Examples
    --------
    >>> train, test = br.simulate(teams=6, games=20, random_seed=1).stints.split(test=0.3)
    >>> br.plots.pit(br.RidgeRAPM().fit(train, draws=0), test).get_suptitle()
    'Probability integral transform of game margins'
    """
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
