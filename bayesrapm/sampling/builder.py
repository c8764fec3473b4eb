"""Any model as a PyMC model. NUTS moves every innovation, and the learned scales with them."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from scipy.linalg import block_diag

from bayesrapm.model.model import career_variable
from bayesrapm.model.seasons import player_season_labels
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.terms.base import Term
from bayesrapm.model.terms.players import EFFECTS
from bayesrapm.model.transition import PERSISTENCE, Transition, Values
from bayesrapm.sampling.graphs import Tensor, data
from bayesrapm.sampling.observe import observe
from bayesrapm.sampling.reparametrize import (
    Bases,
    StateVector,
    players_in_eigenbasis,
    players_in_leading_directions,
)
from bayesrapm.sampling.variables import (
    SamplerSpec,
    fitted_rows,
    scale_variables,
    states,
    term_states,
    times,
    variable,
    with_proper_priors,
)


def pymc_model(space: StateSpace, reference: Callable[[], Values], spec: SamplerSpec) -> pm.Model:
    """Build the model. The likely scales from `reference` shape the basis, not the density."""
    with pm.Model() as model:
        builder = Builder(space, reference, spec)
        builder.add_shared()
        builder.add_players()
        builder.finish()
    return model


class Builder:
    """Makes the variables of a state space inside the current `pm.Model`."""

    def __init__(
        self, space: StateSpace, reference: Callable[[], Values], spec: SamplerSpec
    ) -> None:
        self.space, self.spec = with_proper_priors(space), spec
        self.model, self.states = space.model, states(space)
        self.elapsed = self.states["elapsed"].to_numpy()
        ends = np.cumsum([len(step.index) for step in space.steps])
        places = np.split(np.arange(ends[-1]), ends[:-1])
        legs = [(at, step.transition) for at, step in zip(places, self.space.steps, strict=True)]
        self.transition = Transition.gather(ends[-1], legs)
        # Variances with the learned scales left out.
        ones = {scale.key: 1.0 for scale in self.model.learned}
        self.base = self.transition.variance(ones | self.model.values)
        self.sigma = spec.sigma(space.noise)
        self.scales = scale_variables(self.model.learned)
        self.innovations, self.values = StateVector(len(self.states)), StateVector(len(self.states))
        shared = np.flatnonzero(~self.states["term"].isin(self.model.facets) & (self.base > 0))
        self.bases = Bases(self.space, reference, shared, self.scales, self.innovations)
        self.explained: Tensor | None = None

    def rows(self, *terms: str) -> np.ndarray:
        return term_states(self.states, terms).index.to_numpy()

    def add_shared(self) -> None:
        """Add every term but the players: fixed priors first, then from small to large."""
        terms = [t for t in self.model.terms[len(self.model.facets) :] if len(self.rows(t.name))]
        terms.sort(key=lambda term: (not term.has_fixed_prior, len(self.rows(term.name))))
        for term in terms:
            rows = self.rows(term.name)
            labels, is_new = self.states["label"].to_numpy()[rows], self.elapsed[rows] == 0
            if term.dim:
                pm.modelcontext(None).add_coord(term.dim, pd.unique(labels))
            if term.has_fixed_prior:
                self.innovations.add(rows[is_new], self._fixed_prior_values(term, rows[is_new]))
            else:
                self._add_rotated(f"{term.name}_raw", rows[is_new])
            self._add_rotated(f"{term.name}_drift_raw", rows[~is_new])
            self.values.add(rows, self._accumulate(rows))
            if not term.has_fixed_prior:
                latest = pd.Series(rows).groupby(labels, sort=False).max().to_numpy()
                pm.Deterministic(term.name, self.values[latest], dims=term.dim)

    def add_players(self) -> None:
        rows = self.rows(*self.model.facets)
        if not self.spec.has_gaussian_ratings:
            players = fitted_rows(self.space)
            self.innovations.add(rows, self.spec.deviations(self._sd(rows), players))
        elif self._is_isotropic(rows):
            self.innovations.add(rows, self._rotate_players(rows))
        else:
            moving = rows[self.base[rows] > 0]
            self.innovations.add(moving, self.bases.shift("rating_raw", moving, self._sd(moving)))
        self.values.add(rows, self._accumulate(rows))

    def finish(self, name_ratings: bool = True) -> None:
        """Name the coefficients of the seasons that were played, and observe the stints."""
        own = np.flatnonzero(self.states["own"])
        coefficients = pm.Deterministic("coefficients", self.values[own])
        if name_ratings:
            self._name_ratings()
        observe(self.space, coefficients, self.sigma, self.spec, self.explained)
        averages = block_diag(*self.space.averages or [np.empty((0, 0))])
        if len(averages):
            tolerance = self.sigma * data(self.space.seasons[0].average_weight ** -0.5)
            zeros = data(np.zeros(len(averages)))
            pm.Normal("league_average", data(averages) @ coefficients, tolerance, observed=zeros)

    def _name_ratings(self) -> None:
        seasons, ids = [], {}
        for season in self.space.seasons:
            rows = np.flatnonzero(self.states["own"] & (self.states["year"] == season.year))
            take = lambda places, rows=rows: self.values[rows[places]]  # noqa: E731
            seasons.append(self.model.ratings(take, data, season.index, season.context))
            ids[season.label] = season.index.labels[self.model.facets[0]]
        pm.modelcontext(None).add_coord("player", ids[season.label])
        for facet, latest in seasons[-1].items():
            pm.Deterministic(facet, latest, dims="player")
            if self.model.over_time and self.model.joint:
                pm.modelcontext(None).add_coord("player_season", player_season_labels(ids))
                career = pt.concatenate([each[facet] for each in seasons])
                pm.Deterministic(career_variable(facet), career, dims="player_season")

    def _fixed_prior_values(self, term: Term, rows: np.ndarray) -> Tensor:
        """The variable of a term with no scale to learn, less its prior mean."""
        offset = self.transition.offset[rows]
        if prior := self.spec.prior(term.name):
            values = variable(term.name, prior, term.dim)
        else:
            entry = slice(None) if term.dim else 0
            values = pm.Normal(term.name, data(offset[entry]), self._sd(rows)[entry], dims=term.dim)
        return pt.atleast_1d(values) - data(offset)

    def _rotate_players(self, rows: np.ndarray) -> Tensor:
        """The innovations of a single season's players, who share any learned scale."""
        step, unit = self.space.steps[0], np.sqrt(self.base[rows]) / self.space.noise
        assert step.statistics
        centred = step.innovation_statistics(step.statistics)
        others = self.innovations[np.arange(len(rows), len(self.states))]
        penalty = self._learned_factor(rows[:1]).sum() ** -2
        if not self.spec.uses_statistics:
            return players_in_leading_directions(centred, unit, penalty, others, self.sigma)
        deviations, explained = players_in_eigenbasis(centred, unit, penalty, others, self.sigma)
        self.explained = explained + data(step.statistics.squares - centred.squares)
        return deviations

    def _add_rotated(self, name: str, rows: np.ndarray) -> None:
        """Add innovations that share one sd, unless that sd is zero."""
        if self.base[rows].any():
            sd, keys = self._sd(rows[:1])[0], self._learned_powers(rows)[0]
            self.innovations.add(rows, self.bases.rotate(name, rows, sd, keys))

    def _sd(self, rows: np.ndarray) -> Tensor:
        relative_sd = np.sqrt(self.base[rows]) / self.space.noise
        return self.sigma * data(relative_sd) * self._learned_factor(rows)

    def _learned_factor(self, rows: np.ndarray) -> Tensor:
        """The learned scales' factor on each sd, found once for each distinct set of powers."""
        keys, powers = self._learned_powers(rows)
        if not keys:
            return pt.ones(())
        distinct, which = np.unique(powers, axis=1, return_inverse=True)
        factors = pt.exp(times(pt.log(pt.stack([self.scales[key] for key in keys])), distinct / 2))
        return factors[0] if distinct.shape[1] == 1 else factors[data(which)]

    def _learned_powers(self, rows: np.ndarray) -> tuple[list[str], np.ndarray]:
        powers = self.transition.powers
        keys = [key for key in self.scales if key in powers and powers[key][rows].any()]
        return keys, np.reshape([powers[key][rows] for key in keys], (len(keys), len(rows)))

    def _is_isotropic(self, rows: np.ndarray) -> bool:
        """Whether there is only one season, and each learned scale moves all these rows alike."""
        alike = not np.ptp(self._learned_powers(rows)[1], axis=1).any()
        return alike and len(self.space.steps) == 1

    def _accumulate(self, rows: np.ndarray) -> Tensor:
        """x_t = φ x_(t−1) + u_t along each run of rows, without a loop: x_t = φᵗ Σ u_s / φˢ."""
        first, elapsed = self.states["first"].to_numpy()[rows], self.elapsed[rows]
        offset, decays = self.transition.offset, self.transition.decays
        moves = self.base[rows] + np.abs(offset[rows]) + decays[rows]
        source = rows if moves[elapsed > 0].any() else first
        steps = self.innovations[source] + data(offset[source])
        effects = self.rows(EFFECTS)
        effects = effects[self.elapsed[effects] == 0]
        if len(effects) and self.transition.features[rows].any():
            steps += times(self.values[effects], self.transition.features[rows].T)
        if source is first:
            return steps
        power = pt.ones(())
        if decays[rows].any():
            fixed = data(self.model.values.get(PERSISTENCE, 1.0))
            persistence = self.scales.get(PERSISTENCE, fixed)
            power = (persistence ** data(np.arange(elapsed.max() + 1.0)))[data(elapsed)]
        running = pt.cumsum(pt.concatenate([pt.zeros(1), steps / power]))
        return (running[1:] - running[data(np.arange(len(elapsed)) - elapsed)]) * power
