"""The transition: how coefficients get from one season to the next.

    value = kept × last season's value + offset + features γ + N(0, variance)

A coefficient's first season is the same with nothing kept. The filter, the PyMC model, NAIL's
replay and every projection read this one description.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

PERSISTENCE = "persistence"

# The value of each scale, by its key.
type Values = Mapping[str, float]


@dataclass(frozen=True)
class Motion:
    """One season's move for some coefficients, whatever the scales turn out to be.

    The variance, in points², is `base` times each scale raised to its entry of `powers`. An
    infinite one is a flat prior. What `persists` keeps φ of its last value, and the rest all of it.
    """

    offset: np.ndarray
    base: np.ndarray
    persists: np.ndarray
    features: np.ndarray
    powers: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        size: int,
        base: np.ndarray | float = 0.0,
        powers: Mapping[str, np.ndarray | float] | None = None,
        offset: np.ndarray | float = 0.0,
        persists: bool = False,
        features: np.ndarray | None = None,
    ) -> Self:
        return cls(
            np.full(size, offset, float),
            np.full(size, base, float),
            np.full(size, persists),
            np.empty((size, 0)) if features is None else features,
            {key: np.full(size, power, float) for key, power in (powers or {}).items()},
        )

    @classmethod
    def gathered(cls, size: int, parts: Sequence[tuple[np.ndarray, "Motion"]]) -> Self:
        """One motion of `size` coefficients, from the motions of those at each set of places."""
        effects = max(part.features.shape[1] for _, part in parts)
        keys = {key: 0.0 for _, part in parts for key in part.powers}
        whole = cls.of(size, powers=keys, features=np.zeros((size, effects)))
        for places, part in parts:
            whole.offset[places], whole.base[places] = part.offset, part.base
            whole.persists[places] = part.persists
            whole.features[places, : part.features.shape[1]] = part.features
            for key, power in part.powers.items():
                whole.powers[key][places] = power
        return whole

    def kept(self, scales: Values) -> np.ndarray:
        return np.where(self.persists, scales.get(PERSISTENCE, 1.0), 1.0)

    def variance(self, scales: Values) -> np.ndarray:
        variance = self.base
        for key, power in self.powers.items():
            variance = variance * scales[key] ** power
        return variance


class Move(NamedTuple):
    """Several seasons' motions in one. `faded` is the share of the last variance that remains."""

    kept: np.ndarray
    faded: np.ndarray
    offset: np.ndarray
    variance: np.ndarray
    features: np.ndarray


@dataclass(frozen=True)
class Route:
    """The way to one season from each coefficient's last: a motion for each season between.

    Each leg names the coefficients that it moves. Those that are `new` have only their entry.
    """

    new: np.ndarray
    legs: Sequence[tuple[np.ndarray, Motion]]

    @classmethod
    def of(
        cls,
        last: np.ndarray,
        year: int,
        entry: Callable[[np.ndarray], Motion],
        drift: Callable[[np.ndarray, int], Motion],
    ) -> Self:
        """`last` is each coefficient's last year, or NaN for one that enters in `year`."""
        new = np.flatnonzero(np.isnan(last))
        legs = [(new, entry(new))] if len(new) else []
        for arrival in range(int(np.nanmin(last, initial=year)) + 1, year + 1):
            moving = np.flatnonzero(last < arrival)
            legs.append((moving, drift(moving, arrival)))
        return cls(np.isnan(last), legs)

    def move(self, scales: Values, effects: int, joint: bool) -> Move:
        """Unless the seasons are `joint`, persistence shrinks a mean but not its variance."""
        kept, faded = np.tile(~self.new, (2, 1)).astype(float)
        offset, variance = np.zeros((2, len(kept)))
        features = np.zeros((len(kept), effects))
        for rows, motion in self.legs:
            share = motion.kept(scales)
            fading = share**2 if joint else 1
            kept[rows] *= share
            faded[rows] *= fading
            offset[rows] = share * offset[rows] + motion.offset
            variance[rows] = fading * variance[rows] + motion.variance(scales)
            if motion.features.size:
                features[rows] = share[:, None] * features[rows] + motion.features
        return Move(kept, faded, offset, variance, features)
