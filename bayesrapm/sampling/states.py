"""The coefficients of every step of a state space, end to end."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from bayesrapm.model.state_space import StateSpace
from bayesrapm.sampling.graphs import Tensor, data
from bayesrapm.sampling.variables import player_table


def states(space: StateSpace) -> pd.DataFrame:
    """A row for every coefficient of every step, in that order.

    `first` is the row at which the coefficient entered, and `elapsed` the seasons since then.
    `own` says that the season's stints have a column for it, as they do not for a player away.
    """
    tables, start = [], 0
    first = elapsed = np.empty(0, int)
    for number, step in enumerate(space.steps):
        term, label = np.empty((2, len(step.index)), object)
        for name, places in step.index.places.items():
            term[places], label[places] = name, step.index.labels[name]
        place, old = np.arange(len(term)), step.parent >= 0
        first = np.where(old, np.append(first, 0)[step.parent], start + place)
        elapsed = np.append(elapsed + 1, 0)[step.parent]
        own = place < step.own
        year = space.periods[0].year + number
        columns = {"term": term, "label": label, "year": year, "own": own}
        tables.append(pd.DataFrame(columns | {"first": first, "elapsed": elapsed}))
        start += len(term)
    return pd.concat(tables, ignore_index=True)


def of_terms(table: pd.DataFrame, terms: Sequence[str]) -> pd.DataFrame:
    """The states of these terms, with each coefficient's seasons in a run."""
    return table[table["term"].isin(terms)].sort_values("first", kind="stable")


def rated_rows(space: StateSpace) -> pd.DataFrame:
    """The players' innovations as `deviation` is told of them, each career's in a run."""
    rows = of_terms(states(space), space.model.sides)
    seasons = rows["year"].map({period.year: period.label for period in space.periods}).to_numpy()
    ids, players = pd.Index(rows["label"].tolist()), space.periods[0].records.players
    return player_table(players, ids, rows["term"].to_numpy(), seasons)


class StateVector:
    """A vector over the states that is filled in piece by piece. What is not filled is zero."""

    def __init__(self, size: int) -> None:
        self.pieces: list[tuple[np.ndarray, Tensor]] = []
        self.size = size

    @property
    def rows(self) -> np.ndarray:
        return np.concatenate([np.empty(0, int), *(rows for rows, _ in self.pieces)])

    def add(self, rows: np.ndarray, values: Tensor) -> None:
        self.pieces.append((rows, values))

    def __getitem__(self, wanted: np.ndarray) -> Tensor:
        """Only the pieces that are wanted enter the graph, and are reordered only if need be."""
        pieces = sorted(
            (p for p in self.pieces if np.isin(p[0], wanted).any()), key=lambda p: p[0][0]
        )
        rows = np.concatenate([np.empty(0, int), *(rows for rows, _ in pieces)])
        if not pieces:
            return data(np.zeros(len(wanted)))
        if np.array_equal(rows, wanted):
            return pt.concatenate([values for _, values in pieces])
        place = np.full(self.size, len(rows))
        place[rows] = np.arange(len(rows))
        return pt.concatenate([*(values for _, values in pieces), pt.zeros(1)])[data(place[wanted])]
