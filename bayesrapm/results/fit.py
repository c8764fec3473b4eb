"""What a fitted model consists of, whichever engine made it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import xarray as xr
from scipy import sparse

from bayesrapm.data.stints import Stints
from bayesrapm.exact import linalg
from bayesrapm.exact.gaussian import Posterior
from bayesrapm.model.index import CoefficientIndex, selecting
from bayesrapm.model.model import Model
from bayesrapm.model.roster import Records
from bayesrapm.model.transition import Values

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
        return self.posterior.location if self.posterior else self.draws.mean(0, float)

    @cached_property
    def _spread(self) -> tuple[np.ndarray, float]:
        """The covariance, as a matrix and a factor, so that a large one is never copied."""
        if self.posterior:
            return self.posterior.inverse, self.noise_variance
        return np.cov(self.draws, rowvar=False), 1.0

    def covariance(
        self, left: sparse.csr_array, right: sparse.csr_array | None = None
    ) -> np.ndarray:
        """That of `left` times the coefficients, with itself or with `right` times them."""
        matrix, factor = self._spread
        rows = (left if right is None else right).astype(matrix.dtype)
        # With more than a few entries in each row, a dense product is the faster.
        across = (rows.toarray() if rows.nnz > np.prod(rows.shape) / 30 else rows) @ matrix
        return np.asarray((factor * left).astype(matrix.dtype) @ across.T, float)

    def variances(self, rows: sparse.csr_array) -> np.ndarray:
        """The diagonal of `covariance(rows)`."""
        if not self.posterior and rows.shape[0] <= rows.shape[1]:
            return (rows @ self.draws.T).var(1, ddof=1)
        matrix, factor = self._spread
        return factor * linalg.row_variances(rows, matrix)

    def own_variances(self, places: np.ndarray) -> np.ndarray:
        """Those of single coefficients."""
        if self.posterior:
            return self.noise_variance * self.posterior.inverse[places, places]
        return self.draws[:, places].var(0)

    def picking(self, places: np.ndarray) -> sparse.csr_array:
        """The rows that take single coefficients."""
        return selecting(places, len(self.index))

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
    whole `state`, with those who have yet to play in it. With `own_mean`, an author's likelihood
    expects other margins than the terms add up to.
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
    own_mean: bool = False
