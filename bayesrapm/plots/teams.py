"""Teams: their wins in a season, and their best lineups."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from bayesrapm.errors import InputError, require_count
from bayesrapm.plots import canvas
from bayesrapm.plots.canvas import escape


def standings(table: pd.DataFrame) -> Figure:
    """Plot each team's expected wins with their interval.

    Parameters
    ----------
    table
        What `br.standings` returns.

    Returns
    -------
    Figure
        A row for each team, and a panel for each group.

    Examples
    --------
    >>> earlier, later = br.simulate(teams=6, games=20, random_seed=1).stints.split(0.5)
    >>> table = br.standings(br.RidgeRAPM().fit(earlier, draws=0), later.games)
    >>> len(br.plots.standings(table).axes[0].get_yticklabels())
    6
    """
    _require_table(table, "standings", "won")
    groups = table.groupby(table.get("group", pd.Series("", table.index)), sort=False)
    height = canvas.height_for(len(table) + 2 * len(groups))
    figure = canvas.new_figure("Wins at the end of the season", height)
    places: Any = figure.add_gridspec(len(groups), height_ratios=groups.size())
    for number, (group, rows) in enumerate(groups):
        axes = canvas.add_panel(figure, places[number], sharex=next(iter(figure.axes), None))
        canvas.draw_intervals(axes, rows)
        canvas.name_rows(axes, [escape(team) for team in rows.index])
        canvas.name_panel(axes, escape(group))
    axes.set_xlabel("Wins, with their interval")
    return figure


def lineups(table: pd.DataFrame, *, top: int = 15) -> Figure:
    """Plot the best lineups' ratings with their intervals, beside the possessions that they played.

    Parameters
    ----------
    table
        What `br.lineups` returns.
    top
        How many lineups to show.

    Returns
    -------
    Figure
        A row for each lineup, best first.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> idata = br.RidgeRAPM().fit(stints, draws=0)
    >>> figure = br.plots.lineups(br.lineups(idata, "Team 01"), top=5)
    >>> len(figure.axes[0].get_yticklabels())
    5
    """
    _require_table(table, "lineups", "on_off")
    require_count("top", top)
    shown = table.head(top)
    lines = 2 if table.index.nlevels > 3 else 1
    figure = canvas.new_figure("Best lineups", canvas.height_for(lines * len(shown)), 8)
    axes = canvas.add_panel(figure, xlabel="Scoreboard points per 100 possessions, with interval")
    axes.axvline(0, **canvas.GUIDE_LINE)
    canvas.draw_intervals(axes, shown)
    canvas.name_rows(axes, [_on_two_lines(escape(name)) for name in shown["name"]])
    played = axes.secondary_yaxis("right", ylabel="Possessions together", frame_on=False)
    played.set_yticks(range(len(shown)), shown["possessions"].map("{:,.0f}".format))
    played.tick_params(length=0, labelsize=9)
    return figure


def _on_two_lines(names: str) -> str:
    *first, rest = names.split(", ", 3)
    return f"{', '.join(first)},\n{rest}" if len(first) == 3 else names


def _require_table(table: pd.DataFrame, function: str, column: str) -> None:
    if not isinstance(table, pd.DataFrame) or column not in table or table.empty:
        raise InputError(f"Expected the table that br.{function} returns, or some of its rows.")
