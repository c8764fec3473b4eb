"""What a fitted model consists of, whichever engine made it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.exact import linalg
from bayesrapm.exact.posterior import Posterior
from bayesrapm.model.index import CoefficientIndex
from bayesrapm.model.model import Model
from bayesrapm.model.motion import Values
from bayesrapm.model.roster import Records

NORMAL, OWN, ADOPTED = "normal", "own", "adopted"


@dataclass(frozen=True)
class Season:
    """The coefficients of one season, or of all the seasons that a model pooled.

    They are known through an exact `posterior`, through `draws` (a row each, with their `sigma`),
    or through both. `revision` is added to their means as they are carried to a later season.
    """

    label: str
    records: Records
    index: CoefficientIndex
    mean_weight: float
    posterior: Posterior | None
    draws: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    sigma: np.ndarray = field(default_factory=lambda: np.empty(0))
    likelihood: str = NORMAL
    revision: np.ndarray | None = None
    # What the model adds to the table of ratings, for each player.
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def year(self) -> int:
        return self.records.year

    @cached_property
    def mean(self) -> np.ndarray:
        return self.posterior.location if self.posterior else self.draws.mean(0)

    @cached_property
    def covariance(self) -> np.ndarray:
        if self.posterior:
            return self.noise_variance * linalg.inverse(self.posterior.precision_cholesky)
        return np.cov(self.draws, rowvar=False)

    @property
    def variance(self) -> np.ndarray:
        return np.diag(self.covariance) if self.posterior else self.draws.var(0)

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
class Fit:
    """`scales` are those that carry it forward, where variances are also times `variance_factor`.

    `variables` are further draws, `findings` become attributes, and `groups` further groups. `code`
    is an author's own likelihood. A causal model also has its `game_noise`, and the latest season's
    whole `state`, with those who have yet to play in it.
    """

    stints: Stints
    model: Model
    scales: Values
    variance_factor: float
    seasons: Sequence[Season]
    variables: xr.Dataset = field(default_factory=xr.Dataset)
    findings: Mapping[str, float | np.ndarray] = field(default_factory=dict)
    groups: Mapping[str, xr.Dataset] = field(default_factory=dict)
    code: object = None
    game_noise: tuple[float, float] | None = None
    state: Season | None = None
