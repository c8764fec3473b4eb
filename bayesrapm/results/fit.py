"""What a fitted model consists of, whichever engine made it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.design.forward import Forward
from bayesrapm.design.rows import Layout
from bayesrapm.exact import linalg
from bayesrapm.exact.conjugate import Posterior


def column_name(side: str, quantity: str) -> str:
    """What a table calls a side's quantity: mean, offense_mean, prior_variance..."""
    return quantity if side == "rating" else f"{side}_{quantity}"


@dataclass(frozen=True)
class Season:
    """The coefficients of one season, or of all the seasons that a ridge model pooled.

    They run: the players of `roster` side by side, the terms, the effects. They are known through
    an exact `posterior`, through `draws` (a row each, with their `sigma`), or through both.
    """

    label: str
    year: int
    roster: pd.DataFrame
    mean_weight: float
    posterior: Posterior | None
    draws: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    sigma: np.ndarray = field(default_factory=lambda: np.empty(0))

    @cached_property
    def mean(self) -> np.ndarray:
        return self.posterior.location if self.posterior else self.draws.mean(0)

    @cached_property
    def covariance(self) -> np.ndarray:
        if self.posterior:
            return self.noise_variance * linalg.inverse(self.posterior.precision_cholesky)
        return np.cov(self.draws, rowvar=False)

    @property
    def noise_variance(self) -> float:
        return self.posterior.noise_variance if self.posterior else float(np.mean(self.sigma**2))

    @property
    def df(self) -> float:
        """Degrees of freedom of the coefficients. For draws, those that match σ's spread."""
        if self.posterior:
            return self.posterior.df
        return max(1 / (2 * float(np.var(np.log(self.sigma))) + 1e-9), 3)


@dataclass(frozen=True)
class Dynamics:
    """How to carry a rating forward, or to rate someone unseen. Variances are by side, in points².

    `effects` is γ where it was estimated apart from the seasons' coefficients. If the seasons were
    `replayed`, each was fitted apart, and persistence shrinks a mean but not its variance.
    """

    entry_variance: Sequence[float]
    drift_variance: Sequence[float] | float = 0.0
    persistence: float = 1.0
    home_drift_variance: float = 0.0
    effects: Sequence[float] | None = None
    replayed: bool = False


@dataclass(frozen=True)
class Fit:
    """`variables` are further draws, `findings` become attributes, and `groups` further groups."""

    stints: Stints
    layout: Layout
    forward: Forward
    dynamics: Dynamics
    seasons: Sequence[Season]
    variables: xr.Dataset = field(default_factory=xr.Dataset)
    findings: Mapping[str, float | np.ndarray] = field(default_factory=dict)
    groups: Mapping[str, xr.Dataset] = field(default_factory=dict)
