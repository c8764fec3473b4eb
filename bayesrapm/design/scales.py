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

    def variances(self, space: StateSpace) -> np.ndarray:
        """As multiples of σ², numbered as in `Step.scale`."""
        return (self.sd.ravel() / space.noise) ** 2

    @property
    def named(self) -> dict[str, np.ndarray]:
        return dict(zip(STAGE_SCALES, self.sd, strict=True)) | {
            "persistence": np.array([self.persistence])
        }
