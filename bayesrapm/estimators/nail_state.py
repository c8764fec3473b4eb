"""What a NAIL replay knows between seasons, and its form as a group of a result."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import xarray as xr

from bayesrapm.exact.replay import Carried
from bayesrapm.model.hyperpriors import Hyperprior


class Choice(NamedTuple):
    """What one season was fitted with, and how well its prior did."""

    process_variance: float
    persistence: float
    penalty: np.ndarray
    possessions: float
    log_evidence: float


@dataclass(frozen=True)
class ReplayState:
    """Each candidate has a rival replay of its own, and `errors` adds up how its forecasts missed.

    The `reported` replay fits each season with the candidate that led before that season began. A
    lone candidate needs no rival. `learned` is what is known of any further scales.
    """

    reported: Carried
    rivals: list[Carried]
    errors: np.ndarray
    learned: dict[str, Hyperprior]

    @classmethod
    def start(cls, carried: Carried, candidates: int, priors: dict[str, Hyperprior]) -> Self:
        return cls(carried, [carried] * candidates * (candidates > 1), np.zeros(candidates), priors)

    @property
    def leader(self) -> int:
        return int(self.errors.argmin())

    def widened(self, size: int) -> Self:
        return replace(
            self,
            reported=self.reported.widened(size),
            rivals=[r.widened(size) for r in self.rivals],
        )


# The group's variables, in the order of the fields that they hold.
_CARRIED = {
    "mean": ("carried",),
    "variance": ("carried",),
    "slopes": ("carried", "forward"),
    "effects": ("forward",),
    "precision": ("forward", "forward_column"),
}
_CHOICES = ("process_variance", "persistence", "penalty", "possessions", "log_evidence")


def as_group(
    state: ReplayState,
    choices: list[Choice],
    candidates: np.ndarray,
    seasons: list[str],
    sides: tuple[str, ...],
) -> xr.Dataset:
    replicas = zip(*(vars(each).values() for each in (state.reported, *state.rivals)), strict=True)
    variables = {
        name: (("replica", *dims), np.array(parts))
        for (name, dims), parts in zip(_CARRIED.items(), replicas, strict=True)
    }
    for name, values in zip(_CHOICES, map(np.array, zip(*choices, strict=True)), strict=True):
        variables[name] = ("season", "side")[: values.ndim], values
    variables["candidates"] = ("candidate", "setting"), candidates
    variables["forecast_error"] = ("candidate",), state.errors
    moments = [prior.moments or (np.nan, np.nan) for prior in state.learned.values()]
    variables["learned"] = ("learned_scale", "moment"), np.reshape(moments, (-1, 2))
    settings = ["process_variance", "persistence", "raw_penalty"]
    return xr.Dataset(variables, {"season": seasons, "side": list(sides), "setting": settings})


def from_group(
    group: xr.DataTree, seasons: list[str], priors: dict[str, Hyperprior]
) -> tuple[ReplayState, list[Choice]]:
    saved = group.to_dataset().sel(season=seasons)
    reported, *rivals = map(Carried, *(saved[name].to_numpy() for name in _CARRIED))
    learned = {
        key: prior if np.isnan(moments[0]) else Hyperprior.normal(*moments)
        for (key, prior), moments in zip(priors.items(), saved["learned"].to_numpy(), strict=True)
    }
    choices = list(map(Choice, *(saved[name].to_numpy() for name in _CHOICES)))
    return ReplayState(reported, rivals, saved["forecast_error"].to_numpy(), learned), choices
