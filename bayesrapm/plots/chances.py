"""Whether win probabilities mean what they say."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.special import betaincinv

from bayesrapm.analysis.marginals import tails
from bayesrapm.errors import require_count, require_type
from bayesrapm.evaluation.scores import HOME_ONLY, Backtest
from bayesrapm.plots import canvas
from bayesrapm.plots.labels import fonts, literal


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
    figure = canvas.blank("Calibration of win probabilities", 5.6)
    won = f"Home wins, with {canvas.percent(scores.ci_prob)} interval"
    axes = canvas.panel(figure, xlabel="Forecast chance of a home win", ylabel=won)
    axes.plot([0, 1], [0, 1], "--", color=canvas.GREY, linewidth=1)
    decided = scores.forecasts.drop(HOME_ONLY, level="model").query("margin != 0")
    for model, games in decided.groupby("model", sort=False):
        games = games.sort_values("p_home_win")
        groups = pd.DataFrame({"said": games["p_home_win"], "won": games["margin"] > 0}).groupby(
            np.arange(len(games)) * bins // len(games)
        )
        (said, share), count = groups.mean().to_numpy().T, groups.size().to_numpy()
        # Jeffreys' interval, which stays within 0 and 1 in small groups.
        lower, upper = [
            betaincinv(count * share + 0.5, count * (1 - share) + 0.5, p)
            for p in tails(scores.ci_prob)
        ]
        (line,) = axes.plot(said, share, "o-", markersize=4, linewidth=1, label=literal(str(model)))
        axes.vlines(said, lower, upper, colors=line.get_color(), alpha=0.5)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    canvas.legend(figure, axes, ncols=3, prop={"family": fonts(), "size": 9})
    return figure
