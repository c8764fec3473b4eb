"""What a NAIL replay knows between seasons, and its form as a group of a result."""

from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np
import xarray as xr

from bayesrapm.exact.replay import Chain

_DIMS = {
    "mean": ("side", "person"),
    "variance": ("side", "person"),
    "slopes": ("side", "person", "forward"),
    "effects": ("forward",),
    "precision": ("forward", "forward_column"),
}


class Candidate(NamedTuple):
    process_variance: float
    persistence: float
    raw_penalty: float


class Choice(NamedTuple):
    """What one season was fitted with, and how well its prior did."""

    process_variance: float
    persistence: float
    penalty: np.ndarray
    possessions: float
    log_evidence: float


@dataclass
class State:
    """Each candidate runs a chain of its own, and `errors` adds up how its forecasts have missed.

    The `reported` chain fits each season with the candidate that led before that season began.
    A lone candidate needs no rival chain.
    """

    candidates: list[Candidate]
    reported: Chain
    rivals: list[Chain]
    errors: np.ndarray
    choices: list[Choice]

    @classmethod
    def start(cls, candidates: list[Candidate], chain: Chain) -> Self:
        rivals = [chain] * len(candidates) if len(candidates) > 1 else []
        return cls(candidates, chain, rivals, np.zeros(len(candidates)), [])

    @property
    def leader(self) -> Candidate:
        return self.candidates[int(self.errors.argmin())]

    def as_dataset(self, seasons: list[str], sides: tuple[str, ...]) -> xr.Dataset:
        chains = [self.reported, *self.rivals]
        variables = {
            name: (("replica", *dims), np.array([getattr(chain, name) for chain in chains]))
            for name, dims in _DIMS.items()
        }
        for name in Choice._fields:
            values = np.array([getattr(choice, name) for choice in self.choices])
            variables[name] = ("season", "side")[: values.ndim], values
        variables["candidates"] = ("candidate", "setting"), np.array(self.candidates, float)
        variables["forecast_error"] = ("candidate",), self.errors
        coords = {"season": seasons, "side": list(sides), "setting": list(Candidate._fields)}
        return xr.Dataset(variables, coords)

    @classmethod
    def from_group(cls, group: xr.DataTree, places: np.ndarray, players: int) -> Self:
        """The state in a league of more `players`, in which its own have these `places`."""
        arrays = {name: values.to_numpy() for name, values in group.variables.items()}
        reported, *rivals = (
            Chain(*parts).widened(places, players)
            for parts in zip(*(arrays[part.name] for part in fields(Chain)), strict=True)
        )
        choices = zip(*(arrays[name] for name in Choice._fields), strict=True)
        return cls(
            [Candidate(*row) for row in arrays["candidates"].tolist()],
            reported,
            rivals,
            arrays["forecast_error"].copy(),
            [Choice(*row) for row in choices],
        )
