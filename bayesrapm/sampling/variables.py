"""What a PyMC model is made from: its estimator's priors, and a table of every step's states."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pymc as pm

from bayesrapm.model.priors import Conjugate, PriorLike, Priors, Scale
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.terms.context import HOME, SCORING_LEVELS
from bayesrapm.sampling.graphs import Tensor, data
from bayesrapm.sampling.likelihoods import Likelihood

# A flat prior cannot be drawn from, so it becomes a normal whose sd is this multiple of σ (about
# 95 points per 100). Log σ is normal about its estimate. All are too wide to move a posterior.
_WIDE = {HOME: 0.3, SCORING_LEVELS: 3.0}
_SIGMA_SPREAD = 0.5


@dataclass(frozen=True)
class SamplerSpec:
    """The parts of a model that the exact engine does not have.

    `deviation`, if not None, is a subclass's own prior on ratings about their prior mean.
    """

    priors: Priors
    likelihood: Likelihood | None = None
    by_stint: bool = False
    deviation: Callable[[Tensor, pd.DataFrame], Tensor] | None = None
    # Whether the exact engine could fit the same model.
    is_conjugate: bool = False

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
    """Make one variable for each name among the scales, and return each scale's entry by key."""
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
        base = step.transition.base.copy()
        for term, sd in _WIDE.items():
            places = step.index.of(term)
            base[places[np.isinf(base[places])]] = (sd * space.noise) ** 2
        steps.append(replace(step, transition=replace(step.transition, base=base)))
    return replace(space, steps=steps)


def player_table(
    players: pd.DataFrame, ids: pd.Index, facet: np.ndarray, season: np.ndarray | str
) -> pd.DataFrame:
    """The table that `deviation` gets: id, facet (in the column "side"), season and biography."""
    return players.reindex(ids.rename("player_id")).reset_index().assign(side=facet, season=season)


def states(space: StateSpace) -> pd.DataFrame:
    """A row for every coefficient of every step, in that order.

    `first` is the row at which the coefficient entered, and `elapsed` the seasons since then.
    `own` says that the season's stints have a column for it, which an absent player lacks.
    """
    tables, start = [], 0
    first = elapsed = np.empty(0, int)
    for number, step in enumerate(space.steps):
        term, label = np.empty((2, len(step.index)), object)
        for name, places in step.index.places.items():
            term[places], label[places] = name, step.index.labels[name]
        place, old = np.arange(len(term)), step.parent >= 0
        first = np.where(old, np.append(first, 0)[step.parent], start + place)
        elapsed = np.append(elapsed + 1, 0)[step.parent]
        own = place < step.own
        year = space.seasons[0].year + number
        columns = {"term": term, "label": label, "year": year, "own": own}
        tables.append(pd.DataFrame(columns | {"first": first, "elapsed": elapsed}))
        start += len(term)
    return pd.concat(tables, ignore_index=True)


def term_states(table: pd.DataFrame, terms: Sequence[str]) -> pd.DataFrame:
    """The states of these terms, with each coefficient's seasons in consecutive rows."""
    return table[table["term"].isin(terms)].sort_values("first", kind="stable")


def fitted_rows(space: StateSpace) -> pd.DataFrame:
    """The `player_table` of every fitted innovation, with each career in consecutive rows."""
    rows = term_states(states(space), space.model.facets)
    seasons = rows["year"].map({season.year: season.label for season in space.seasons}).to_numpy()
    ids, players = pd.Index(rows["label"].tolist()), space.seasons[0].context.players
    return player_table(players, ids, rows["term"].to_numpy(), seasons)
