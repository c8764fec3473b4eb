"""Comparisons: the posterior against the bootstrap, and models against a baseline."""

import pandas as pd
from matplotlib.figure import Figure

from bayesrapm.data.players import Players
from bayesrapm.errors import InputError, require_type
from bayesrapm.evaluation.scores import POOLED, Backtest
from bayesrapm.plots import canvas
from bayesrapm.plots.choosing import choose
from bayesrapm.plots.labels import fonts, literal

_VERDICTS = {
    "better": canvas.BLUE,
    "no harm": canvas.GREY,
    "neither": canvas.ORANGE,
    "worse": canvas.RED,
}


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
    shown = choose(table, top, players)
    resampled = table.filter(like="bootstrap_").rename(
        columns=lambda column: column.removeprefix("bootstrap_")
    )
    height = max(canvas.height_for(len(shown) + 4), 4)
    figure = canvas.blank("Posterior against bootstrap", height, 9.6)
    left = canvas.panel(figure, 1, 2, 1, xlabel="Rating")
    right = canvas.panel(figure, 1, 2, 2, xlabel="Possessions", ylabel="Standard deviation")
    left.axvline(0, color=canvas.GREY, linewidth=1)
    for label, rows, colour, shift in (
        ("Posterior", table, canvas.BLUE, -0.17),
        ("Bootstrap of games", resampled, canvas.ORANGE, 0.17),
    ):
        canvas.intervals(left, rows.loc[shown.index], colour, shift, label)
        right.scatter(table["possessions"], rows["sd"], s=12, color=colour, alpha=0.5, linewidth=0)
    canvas.name_rows(left, shown["label"].tolist())
    right.set_ylim(bottom=0)
    canvas.legend(figure, left)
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
    figure = canvas.blank(f"Game RMSE against {literal(scores.baseline)}", height)
    for number, (model, rows) in enumerate(models, 1):
        axes = canvas.panel(figure, len(models), 1, number, sharex=next(iter(figure.axes), None))
        axes.axvline(0, color=canvas.GREY, linewidth=1)
        canvas.intervals(axes, rows, rows["verdict"].map(_VERDICTS).tolist())
        canvas.name_rows(axes, [literal(season) for _, season in rows.index])
        axes.set_title(literal(str(model)), loc="left", fontsize=10, fontfamily=fonts())
        axes.tick_params(labelbottom=number == len(models))
    level = canvas.percent(scores.ci_prob)
    axes.set_xlabel(f"Difference, with paired {level} interval. Lower is better.")
    for verdict, colour in _VERDICTS.items():
        axes.plot([], [], "o", color=colour, markersize=5, label=verdict.capitalize())
    canvas.legend(figure, axes)
    return figure
