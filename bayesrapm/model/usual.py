"""What is usual in basketball: priors for the effects that a little data barely sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayesrapm.model.forward import Forward
from bayesrapm.model.observation import Observation
from bayesrapm.model.traits import PEAK_AGE

# Each prior is a mean and an sd in points per 100, where a margin per 100 has this sd over one
# possession. They scale with a league's own noise, and so with the units of its target.
USUAL_NOISE = 170.0
# By stage and feature. They are per year of age, log pick or share of a season, and so mean the
# same in a league of any ages. Levels have no direction, as NAIL's first season is plain ridge.
USUAL_EFFECTS = {
    ("level", "age"): (0.0, 0.25),
    ("level", "age squared"): (0.0, 0.025),
    ("level", "draft"): (0.0, 0.5),
    ("entry", "constant"): (-0.7, 1.0),
    ("entry", "age"): (0.2, 0.15),
    ("entry", "draft"): (-0.3, 0.3),
    ("drift", "constant"): (0.0, 0.5),  # at the peak age
    ("drift", "second season"): (0.3, 0.3),
    ("drift", "age"): (-0.08, 0.03),
    ("drift", "age squared"): (0.0, 0.002),
    ("drift", "playing_time"): (0.0, 1.0),
}
USUAL_CONTEXT = {
    "home_advantage": (3.0, 2.0),
    "running_lead": (-0.5, 0.3),
    "back_to_back": (-2.0, 1.5),
}
_UNKNOWN = (0.0, np.nan)


@dataclass(frozen=True)
class Usual:
    """Normal priors, for a league in which a row of one possession has this `noise`.

    A variance is NaN where nothing is known. A `unitless` effect is of points on points.
    """

    mean: np.ndarray
    variance: np.ndarray
    noise: float
    unitless: np.ndarray | bool

    @classmethod
    def of_effects(cls, forward: Forward, observation: Observation) -> Self:
        """The prior of γ, per sd of each trait. Offense and defense each take half."""
        traits = {trait.name: trait for trait in forward.traits.each}
        # A centre of 0 means that no age was known.
        age = next((t.centre for t in forward.traits.each if t.kind == "age"), 0) or PEAK_AGE
        priors = []
        for _, stage, name in forward.effects:
            mean, sd = USUAL_EFFECTS.get((stage, name), _UNKNOWN)
            if trait := traits.get(name):
                known = trait.is_ready_made
                mean, sd = (mean * trait.scale, sd * trait.scale) if known else _UNKNOWN
            elif (stage, name) == ("drift", "constant"):
                # Traits are centred, so this is the change at the league's own average age.
                mean += USUAL_EFFECTS.get(("drift", "age"), _UNKNOWN)[0] * (age - PEAK_AGE)
            priors.append((mean / len(forward.sides), sd / np.sqrt(len(forward.sides))))
        return cls._of(priors, observation, unitless=False)

    @classmethod
    def of_context(cls, names: Sequence[str], observation: Observation) -> Self:
        """The prior of home advantage, or of stint covariates."""
        priors = [USUAL_CONTEXT.get(name, _UNKNOWN) for name in names]
        return cls._of(priors, observation, np.array(names) == "running_lead")

    @classmethod
    def _of(
        cls,
        priors: Sequence[tuple[float, float]],
        observation: Observation,
        unitless: np.ndarray | bool,
    ) -> Self:
        """On a count other than points, an effect may be as large, but in either direction."""
        mean, sd = np.reshape(priors, (-1, 2)).T
        noise = USUAL_NOISE / np.sqrt(len(observation.sides))
        if observation.measure.target.is_points:
            return cls(mean, sd**2, noise, unitless)
        return cls(np.zeros(len(mean)), mean**2 + sd**2, noise, unitless=False)

    def scaled(self, noise: float, otherwise: np.ndarray | float) -> dict[str, np.ndarray | float]:
        """The mean and variance at a league's own noise. `otherwise` is the unknown variances."""
        unit = np.where(self.unitless, 1, noise / self.noise)
        variance = np.where(np.isnan(self.variance), otherwise, unit**2 * self.variance)
        return {"mean": unit * self.mean, "variance": variance}
