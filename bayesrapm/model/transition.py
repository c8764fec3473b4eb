"""The transition: how coefficients get from one season to the next.

    value = φ × last season's value + offset + features γ + N(0, variance)

In a coefficient's first season, the last value is left out. The filter, the PyMC model, NAIL and
every projection read this one description.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

PERSISTENCE = "persistence"

# The value of each scale, by its key.
type Values = Mapping[str, float]
# Transitions of parts of a vector, each with the places that it moves.
type Legs = Sequence[tuple[np.ndarray, "Transition"]]


@dataclass(frozen=True)
class Transition:
    """How some coefficients move into a season, as a function of the scales.

    The variance, in points², is `base` times each scale raised to its entry of `powers`. An
    infinite one is a flat prior. A last value is multiplied by the persistence φ `decays` times,
    so with 0 it is kept whole.
    """

    offset: np.ndarray
    base: np.ndarray
    decays: np.ndarray
    features: np.ndarray
    powers: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        size: int,
        base: np.ndarray | float = 0.0,
        powers: Mapping[str, np.ndarray | float] | None = None,
        offset: np.ndarray | float = 0.0,
        decays: int = 0,
        features: np.ndarray | None = None,
    ) -> Self:
        """A transition of `size` coefficients, where a single number applies to all of them."""
        return cls(
            np.full(size, offset, float),
            np.full(size, base, float),
            np.full(size, decays),
            np.empty((size, 0)) if features is None else features,
            {key: np.full(size, power, float) for key, power in (powers or {}).items()},
        )

    @classmethod
    def gather(cls, size: int, legs: Legs) -> Self:
        """One transition from several that move different coefficients."""
        effects = max(leg.features.shape[1] for _, leg in legs)
        keys = {key: 0.0 for _, leg in legs for key in leg.powers}
        whole = cls.of(size, powers=keys, features=np.zeros((size, effects)))
        for places, leg in legs:
            whole.offset[places] = leg.offset
            whole.base[places] = leg.base
            whole.decays[places] = leg.decays
            whole.features[places, : leg.features.shape[1]] = leg.features
            for key, power in leg.powers.items():
                whole.powers[key][places] = power
        return whole

    @classmethod
    def chain(cls, size: int, legs: Legs, scales: Values, joint: bool) -> Self:
        """One transition from several that follow each other, at these values of the scales.

        Unless the seasons are `joint`, persistence shrinks a mean but not its variance.
        """
        effects = max((leg.features.shape[1] for _, leg in legs), default=0)
        whole = cls.of(size, features=np.zeros((size, effects)))
        for places, leg in legs:
            kept = leg.kept(scales)
            remaining = kept**2 if joint else 1
            whole.offset[places] = kept * whole.offset[places] + leg.offset
            whole.base[places] = remaining * whole.base[places] + leg.variance(scales)
            whole.decays[places] += leg.decays
            if leg.features.size:
                whole.features[places] = kept[:, None] * whole.features[places] + leg.features
        return whole

    def kept(self, scales: Values) -> np.ndarray:
        """The share of each last value that remains."""
        return float(scales.get(PERSISTENCE, 1)) ** self.decays

    def variance(self, scales: Values) -> np.ndarray:
        variance = self.base
        for key, power in self.powers.items():
            variance = variance * scales[key] ** power
        return variance
