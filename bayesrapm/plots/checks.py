"""Plots that check a model: its penalty, its calibration, the bootstrap and backtests."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.special import betaincinv

from bayesrapm.analysis.marginals import tails
from bayesrapm.analysis.predict import predictive
from bayesrapm.data.names import Players
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError, require_count, require_type
from bayesrapm.evaluation.coverage import coverage_table
from bayesrapm.evaluation.scores import HOME_ONLY, POOLED, Backtest
from bayesrapm.plots import canvas
from bayesrapm.plots.canvas import escape, fonts
from bayesrapm.plots.players import choose_rows
from bayesrapm.results.format_2 import read_result

DRAWN_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_VERDICTS = {
    "better": canvas.BLUE,
    "no harm": canvas.GREY,
    "neither": canvas.ORANGE,
    "worse": canvas.RED,
}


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
    result = read_result(idata)
    if "validation" not in idata:
        raise InputError(
            "This fit's penalty was not chosen by validation. Fit RidgeRAPM with no penalty."
        )
    error = idata["validation"]["mse"].to_series()
    penalty = "Penalty λ"
    if result.model.has_offense_defense:
        penalty += " (geometric mean of both sides)"
    figure = canvas.new_figure("Validation error by penalty", width=width)
    axes = canvas.add_panel(
        figure, xscale="log", xlabel=penalty, ylabel="Weighted mean squared error"
    )
    axes.plot(error.index, error, "o-", color=canvas.BLUE, markersize=4)
    chosen = float(np.exp(np.mean(np.log(idata.attrs["penalty"]))))
    height = np.interp(np.log(chosen), np.log(error.index), error)
    axes.plot(chosen, height, "o", color=canvas.ORANGE, ms=9, label=f"Chosen: λ = {chosen:.3g}")
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.minorticks_off()
    canvas.add_legend(figure, axes)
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
    table = coverage_table(read_result(idata), stints, by, DRAWN_LEVELS)
    figure = canvas.new_figure(f"Coverage of {by} margins", 5.2)
    axes = _add_calibration_panel(figure, "Interval", "Margins inside it", "Calibrated")
    axes.plot(table["coverage"], "o-", color=canvas.BLUE, ms=4, label="Observed")
    axes.plot(table["weighted"], "x", color=canvas.ORANGE, label="Weighted by possessions")
    canvas.add_legend(figure, axes)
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

    result = read_result(idata)
    forecasts = predictive(result, stints, by)
    quantiles = forecasts.cdf(result.model.target.outcomes(stints, by))
    margins = xr.Dataset({"margin": (by, quantiles)})
    figure = canvas.new_figure(f"Probability integral transform of {by} margins")
    axes = canvas.add_panel(figure)
    # Left to itself, ArviZ would open a figure in pyplot.
    targets = {
        "/": xr.Dataset({"figure": np.array(figure, object)}),
        "plot": xr.Dataset({"margin": np.array(axes, object)}),
    }
    collection = PlotCollection(margins, xr.DataTree.from_dict(targets), backend="matplotlib")
    plot_ecdf_pit(
        xr.DataTree.from_dict({"pit": margins}),
        group="pit",
        sample_dims=[by],
        plot_collection=collection,
        visuals={
            "title": False,
            "ecdf_lines": {"color": canvas.BLUE},
            "suspicious_points": {"color": canvas.ORANGE},
        },
    )
    axes.set(xlabel="Forecast quantile of the margin", ylabel="Share at or below it, less expected")
    axes.set_ylim(1.15 * np.array(axes.get_ylim()))  # ArviZ's limits cut through the peak
    return figure


def calibration(scores: Backtest, *, bins: int = 10) -> Figure:
    """Plot how often home teams won against each model's probability that they would.

    Parameters
    ----------
    scores
        What `br.backtest` returns.
    bins
        Each model's games are sorted by probability into this many groups of equal size.

    Returns
    -------
    Figure
        A point for each group, with an interval. A calibrated model's points follow the diagonal.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, seasons=2, random_seed=1).stints
    >>> figure = br.plots.calibration(br.backtest({"ridge": br.RidgeRAPM()}, stints), bins=4)
    >>> figure.get_suptitle()
    'Calibration of win probabilities'
    """
    require_type("scores", scores, Backtest, "what br.backtest returns")
    require_count("bins", bins)
    figure = canvas.new_figure("Calibration of win probabilities", 5.6)
    won = f"Home wins, with {canvas.percent(scores.ci_prob)} interval"
    axes = _add_calibration_panel(figure, "Forecast chance of a home win", won)
    decided = scores.forecasts.drop(HOME_ONLY, level="model").query("margin != 0")
    for model, games in decided.groupby("model", sort=False):
        games = games.sort_values("p_home_win")
        group = np.arange(len(games)) * bins // len(games)
        said = games["p_home_win"].groupby(group).mean()
        wins = (games["margin"] > 0).groupby(group).sum()
        losses = (games["margin"] < 0).groupby(group).sum()
        # Jeffreys' interval, which stays within 0 and 1 in small groups.
        lower, upper = (betaincinv(wins + 0.5, losses + 0.5, p) for p in tails(scores.ci_prob))
        label = escape(str(model))
        (line,) = axes.plot(said, wins / (wins + losses), "o-", ms=4, lw=1, label=label)
        axes.vlines(said, lower, upper, colors=line.get_color(), alpha=0.5)
    canvas.add_legend(figure, axes, ncols=3, prop={"family": fonts(), "size": 9})
    return figure


def _add_calibration_panel(figure: Figure, xlabel: str, ylabel: str, diagonal: str = "") -> Axes:
    """Add axes in percent, with the diagonal that a calibrated model follows."""
    axes = canvas.add_panel(figure, xlabel=xlabel, ylabel=ylabel)
    axes.plot([0, 1], [0, 1], "--", label=diagonal, **canvas.GUIDE_LINE)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return axes


def bootstrap(table: pd.DataFrame, *, top: int = 20, players: Players | None = None) -> Figure:
    """Plot the posterior's uncertainty about ratings beside the bootstrap's.

    Parameters
    ----------
    table
        What `br.bootstrap` returns.
    top
        How many of the best players to show.
    players
        Ids or names of the players to show, in place of the best.

    Returns
    -------
    Figure
        On the left, both intervals of the chosen players. On the right, both sds of every player,
        against possessions.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> table = br.bootstrap(br.RidgeRAPM(0.3), stints, resamples=50, random_seed=1)
    >>> left, right = br.plots.bootstrap(table, top=5).axes
    >>> len(left.get_yticklabels())
    5
    """
    if not isinstance(table, pd.DataFrame) or "bootstrap_sd" not in table:
        raise InputError("Expected the table that br.bootstrap returns, with bootstrap_ columns.")
    shown = choose_rows(table, top, players)
    resampled = table.filter(like="bootstrap_").rename(columns=lambda name: name.partition("_")[2])
    height = max(canvas.height_for(len(shown) + 4), 4)
    figure = canvas.new_figure("Posterior against bootstrap", height, 9.6)
    left = canvas.add_panel(figure, 1, 2, 1, xlabel="Rating")
    right = canvas.add_panel(figure, 1, 2, 2, xlabel="Possessions", ylabel="Standard deviation")
    left.axvline(0, **canvas.GUIDE_LINE)
    for label, rows, colour, shift in (
        ("Posterior", table, canvas.BLUE, -0.17),
        ("Bootstrap of games", resampled, canvas.ORANGE, 0.17),
    ):
        canvas.draw_intervals(left, rows.loc[shown.index], colour, shift, label)
        right.scatter(table["possessions"], rows["sd"], s=12, color=colour, alpha=0.5, linewidth=0)
    canvas.name_rows(left, shown["label"].tolist())
    right.set_ylim(bottom=0)
    canvas.add_legend(figure, left)
    return figure


def backtest(scores: Backtest) -> Figure:
    """Plot each model's error in a backtest, less that of the baseline.

    Parameters
    ----------
    scores
        What `br.backtest` returns.

    Returns
    -------
    Figure
        A panel for each model, with the difference in game RMSE and its interval, pooled and by
        season. Lower is better, and the colour gives the verdict.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, seasons=2, random_seed=1).stints
    >>> scores = br.backtest({"firm": br.RidgeRAPM(0.3), "loose": br.RidgeRAPM(0.01)}, stints)
    >>> br.plots.backtest(scores).get_suptitle()
    'Game RMSE against firm'
    """
    require_type("scores", scores, Backtest, "what br.backtest returns")
    table = scores.comparisons.rename(columns={"difference": "mean"})
    if len(table.index.unique("season")) == 2:  # one season, which the pooled row only repeats
        table = table.drop(POOLED, level="season")
    models = table.groupby("model", sort=False)
    height = canvas.height_for(len(table) + 2 * len(models))
    figure = canvas.new_figure(f"Game RMSE against {escape(scores.baseline)}", height)
    for number, (model, rows) in enumerate(models, 1):
        axes = canvas.add_panel(
            figure, len(models), 1, number, sharex=next(iter(figure.axes), None)
        )
        axes.axvline(0, **canvas.GUIDE_LINE)
        canvas.draw_intervals(axes, rows, rows["verdict"].map(_VERDICTS).tolist())
        canvas.name_rows(axes, [escape(season) for _, season in rows.index])
        canvas.name_panel(axes, escape(str(model)))
        axes.tick_params(labelbottom=number == len(models))
    level = canvas.percent(scores.ci_prob)
    axes.set_xlabel(f"Difference, with paired {level} interval. Lower is better.")
    for verdict, colour in _VERDICTS.items():
        axes.plot([], [], "o", color=colour, markersize=5, label=verdict.capitalize())
    canvas.add_legend(figure, axes)
    return figure
