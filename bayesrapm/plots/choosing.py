"""Which players, and which season, a plot is about."""

import pandas as pd

from bayesrapm.data.players import Players, find
from bayesrapm.errors import InputError, require_count
from bayesrapm.plots.labels import literal, player_labels
from bayesrapm.results.result import Result


def choose(
    table: pd.DataFrame, top: int, players: Players | None, where: str = "this fit"
) -> pd.DataFrame:
    """The rows of `players`, or else the first `top`, in the table's order and with a `label`."""
    require_count("top", top)
    labelled = table.assign(label=player_labels(table, table.index))
    if players is None:
        return labelled.head(top)
    return labelled.iloc[sorted(positions(table, table.index, players, where))]


def positions(known: pd.DataFrame, ids: pd.Index, players: Players, where: str) -> list[int]:
    if found := find(known, ids, players, where).tolist():
        return found
    raise InputError("players must name at least one player; got none.")


def period(result: Result, season: str | int | None = None) -> str:
    """The season that the ratings are of, or the span that they pool. It may be unknown."""
    if result.model.over_time:
        return result.labels[result.number(season)]
    return result.span


def titled(subject: str, result: Result, season: str | int | None) -> str:
    return ", ".join(filter(None, [subject, literal(period(result, season))]))
