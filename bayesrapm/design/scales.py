"""The scales of a state-space model, each either fixed or given a prior."""

from dataclasses import dataclass

import numpy as np

from bayesrapm.design.state import STAGE_SCALES, StateSpace


@dataclass(frozen=True)
class Scales:
    """Sds in points per 100 possessions, with a row for each of `STAGE_SCALES` and a column for
    each side; and the persistence φ. NaN marks a scale that is to be learned."""

    sd: np.ndarray
    persistence: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Scales":
        return cls(values[:-1].reshape(len(STAGE_SCALES), -1), float(values[-1]))

    @property
    def values(self) -> np.ndarray:
        """Every sd, and then φ."""
        return np.append(self.sd, self.persistence)

    def variances(self, space: StateSpace) -> np.ndarray:
        """As multiples of σ², numbered as in `Step.scale`."""
        return (self.sd.ravel() / space.noise) ** 2

    @property
    def named(self) -> dict[str, np.ndarray]:
        return dict(zip(STAGE_SCALES, self.sd, strict=True)) | {
            "persistence": np.array([self.persistence])
        }
