"""What a PyMC model takes from its estimator, and the variables that are made by name."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pymc as pm

from bayesrapm.model.priors import Conjugate, PriorLike, Priors
from bayesrapm.model.scales import Scale
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.terms.standard import HOME, SCORING_LEVELS
from bayesrapm.sampling.graphs import Tensor, data
from bayesrapm.sampling.likelihoods import Likelihood

# A flat prior cannot be drawn from. In its place goes a normal whose sd is this multiple of σ,
# itself about 95 points per 100; and log σ is normal about the residuals'. None moves a posterior.
_WIDE = {HOME: 0.3, SCORING_LEVELS: 3.0}
_SIGMA_SPREAD = 0.5


@dataclass(frozen=True)
class Choices:
    """The parts of a model that the exact engine does not have.

    `deviation`, if not None, is a subclass's own prior on ratings about their prior mean.
    """

    priors: Priors
    likelihood: Likelihood | None = None
    by_stint: bool = False
    deviation: Callable[[Tensor, pd.DataFrame], Tensor] | None = None

    def prior(self, name: str) -> PriorLike | None:
        """The prior of this name, unless it is the conjugate one."""
        prior = self.priors.get(name)
        return None if isinstance(prior, Conjugate) else prior

    @property
    def uses_statistics(self) -> bool:
        return self.likelihood is None and not self.by_stint

    @property
    def has_gaussian_ratings(self) -> bool:
        return self.deviation is None and self.prior("rating") is None

    def sigma(self, noise: float) -> Tensor:
        if self.likelihood and self.likelihood.counts:  # counts have no σ of their own
            return data(noise)
        if prior := self.prior("sigma"):
            return variable("sigma", prior)
        return pm.LogNormal("sigma", data(np.log(noise)), _SIGMA_SPREAD)

    def deviations(self, scale: Tensor, players: pd.DataFrame) -> Tensor:
        """Ratings about their prior mean under a prior of one's own, one for each of `players`."""
        pm.modelcontext(None).add_coord("deviation", range(len(players)))
        if self.deviation:
            return self.deviation(scale, players)
        prior = self.prior("rating")
        assert prior
        return scale * variable("rating_raw", prior, "deviation")


def times(vector: Tensor, matrix: np.ndarray) -> Tensor:
    """vector @ matrix. With few rows, a fused loop is faster than a call to BLAS."""
    return vector @ data(matrix) if len(matrix) > 4 else (vector[:, None] * data(matrix)).sum(0)


def variable(name: str, prior: PriorLike, dim: str | None = None) -> Tensor:
    prior = copy.copy(prior)
    prior.dims = dim
    return prior.create_variable(name)


def scale_variables(scales: Sequence[Scale]) -> dict[str, Tensor]:
    """A variable for each name among the scales, and by key the entry of it that each one is."""
    entries: dict[str, Tensor] = {}
    for name in dict.fromkeys(scale.name for scale in scales):
        alike = [scale for scale in scales if scale.name == name]
        prior, dim = alike[0].prior, alike[0].dim if alike[0].label else None
        assert prior
        if dim:
            pm.modelcontext(None).add_coord(dim, [scale.label for scale in alike])
        values = variable(name, prior, dim)
        entries |= {s.key: values[n] if dim else values for n, s in enumerate(alike)}
    return entries


def with_proper_priors(space: StateSpace) -> StateSpace:
    steps = []
    for step in space.steps:
        base = step.motion.base.copy()
        for term, sd in _WIDE.items():
            places = step.index.of(term)
            base[places[np.isinf(base[places])]] = (sd * space.noise) ** 2
        steps.append(replace(step, motion=replace(step.motion, base=base)))
    return replace(space, steps=steps)


def player_table(
    players: pd.DataFrame, ids: pd.Index, side: np.ndarray, season: np.ndarray | str
) -> pd.DataFrame:
    """What `deviation` is told of each row: id, side, season and biography."""
    return players.reindex(ids.rename("player_id")).reset_index().assign(side=side, season=season)
