"""Any model as a PyMC model. NUTS moves every innovation, and the learned scales with them."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from scipy.linalg import block_diag

from bayesrapm.model.naming import rating_variable
from bayesrapm.model.roster import season_labels
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.terms.base import Term
from bayesrapm.model.terms.standard import EFFECTS, Stated
from bayesrapm.model.transition import PERSISTENCE, Motion, Values
from bayesrapm.sampling.bases import Bases, players_in_eigenbasis, players_in_leading_directions
from bayesrapm.sampling.graphs import Tensor, data
from bayesrapm.sampling.observe import observe
from bayesrapm.sampling.states import StateVector, of_terms, rated_rows, states
from bayesrapm.sampling.variables import (
    Choices,
    scale_variables,
    times,
    variable,
    with_proper_priors,
)


def pymc_model(space: StateSpace, reference: Callable[[], Values], choices: Choices) -> pm.Model:
    """`reference` gives likely values of the scales. It shapes the basis, and not the density."""
    with pm.Model() as model:
        builder = Builder(space, reference, choices)
        builder.add_shared()
        builder.add_players()
        builder.finish()
    return model


class Builder:
    """Makes the variables of a state space inside the current `pm.Model`."""

    def __init__(
        self, space: StateSpace, reference: Callable[[], Values], choices: Choices
    ) -> None:
        self.space, self.choices = with_proper_priors(space), choices
        self.model, self.states = space.model, states(space)
        self.elapsed = self.states["elapsed"].to_numpy()
        ends = np.cumsum([len(step.index) for step in space.steps])
        places = np.split(np.arange(ends[-1]), ends[:-1])
        self.motion = Motion.gathered(
            ends[-1], [(p, s.motion) for p, s in zip(places, self.space.steps, strict=True)]
        )
        # Variances with the learned scales left out.
        self.base = self.motion.variance(
            {scale.key: 1.0 for scale in self.model.learned} | self.model.values
        )
        self.sigma = choices.sigma(space.noise)
        self.scales = scale_variables(self.model.learned)
        self.innovations, self.values = StateVector(len(self.states)), StateVector(len(self.states))
        shared = np.flatnonzero(~self.states["term"].isin(self.model.sides) & (self.base > 0))
        self.bases = Bases(self.space, reference, shared, self.scales, self.innovations)
        self.explained: Tensor | None = None

    def rows(self, *terms: str) -> np.ndarray:
        return of_terms(self.states, terms).index.to_numpy()

    def add_shared(self) -> None:
        """Every term but the players: those with a stated prior, and then from small to large."""
        terms = [t for t in self.model.terms[len(self.model.sides) :] if len(self.rows(t.name))]
        terms.sort(key=lambda term: (not isinstance(term, Stated), len(self.rows(term.name))))
        for term in terms:
            rows = self.rows(term.name)
            labels, is_new = self.states["label"].to_numpy()[rows], self.elapsed[rows] == 0
            if term.dim:
                pm.modelcontext(None).add_coord(term.dim, pd.unique(labels))
            if isinstance(term, Stated):
                self.innovations.add(rows[is_new], self._stated(term, rows[is_new]))
            else:
                self._add_rotated(f"{term.name}_raw", rows[is_new])
            self._add_rotated(f"{term.name}_drift_raw", rows[~is_new])
            self.values.add(rows, self._accumulated(rows))
            if not isinstance(term, Stated):
                latest = pd.Series(rows).groupby(labels, sort=False).max().to_numpy()
                pm.Deterministic(term.name, self.values[latest], dims=term.dim)

    def add_players(self) -> None:
        rows = self.rows(*self.model.sides)
        if not self.choices.has_gaussian_ratings:
            self.innovations.add(
                rows, self.choices.deviations(self._sd(rows), rated_rows(self.space))
            )
        elif self._is_isotropic(rows):
            self.innovations.add(rows, self._rotated_players(rows))
        else:
            moving = rows[self.base[rows] > 0]
            self.innovations.add(moving, self.bases.shifted("rating_raw", moving, self._sd(moving)))
        self.values.add(rows, self._accumulated(rows))

    def finish(self, name_ratings: bool = True) -> None:
        """Name the coefficients of the seasons that were played, and observe the stints."""
        own = np.flatnonzero(self.states["own"])
        coefficients = pm.Deterministic("coefficients", self.values[own])
        if name_ratings:
            self._name_ratings()
        observe(self.space, coefficients, self.sigma, self.choices, self.explained)
        averages = block_diag(*self.space.averages or [np.empty((0, 0))])
        if len(averages):
            tolerance = self.sigma * data(self.space.average_weight**-0.5)
            pm.Normal(
                "league_average",
                data(averages) @ coefficients,
                tolerance,
                observed=data(np.zeros(len(averages))),
            )

    def _name_ratings(self) -> None:
        sides, periods, seasons = self.model.sides, self.space.periods, []
        for period in periods:
            rows = np.flatnonzero(self.states["own"] & (self.states["year"] == period.year))
            ratings = {side: self.values[rows[period.index.of(side)]] for side in sides}
            for side, loadings, places in self.model.levels(period.index, period.records):
                ratings[side] += data(loadings) @ self.values[rows[places]]
            seasons.append({"rating": sum(ratings.values())} | ratings)
        ids = {period.label: period.index.labels[sides[0]] for period in periods}
        pm.modelcontext(None).add_coord("player", ids[periods[-1].label])
        for side, latest in seasons[-1].items():
            pm.Deterministic(side, latest, dims="player")
            if self.model.over_time and self.model.joint:
                pm.modelcontext(None).add_coord("player_season", season_labels(ids))
                career = pt.concatenate([season[side] for season in seasons])
                pm.Deterministic(rating_variable(side, history=True), career, dims="player_season")

    def _stated(self, term: Term, rows: np.ndarray) -> Tensor:
        """The variable of a term with no scale to learn, less its prior mean."""
        offset = self.motion.offset[rows]
        if prior := self.choices.prior(term.name):
            values = variable(term.name, prior, term.dim)
        else:
            entry = slice(None) if term.dim else 0
            values = pm.Normal(term.name, data(offset[entry]), self._sd(rows)[entry], dims=term.dim)
        return pt.atleast_1d(values) - data(offset)

    def _rotated_players(self, rows: np.ndarray) -> Tensor:
        """The innovations of a single season's players, who share any learned scale."""
        step, unit = self.space.steps[0], np.sqrt(self.base[rows]) / self.space.noise
        assert step.statistics
        about = step.innovation_statistics(step.statistics)
        others = self.innovations[np.arange(len(rows), len(self.states))]
        penalty = self._learned_factor(rows[:1]).sum() ** -2
        if not self.choices.uses_statistics:
            return players_in_leading_directions(about, unit, penalty, others, self.sigma)
        deviations, explained = players_in_eigenbasis(about, unit, penalty, others, self.sigma)
        self.explained = explained + data(step.statistics.squares - about.squares)
        return deviations

    def _add_rotated(self, name: str, rows: np.ndarray) -> None:
        """Innovations that share one sd, unless that is zero."""
        if self.base[rows].any():
            sd, keys = self._sd(rows[:1])[0], self._learned_powers(rows)[0]
            self.innovations.add(rows, self.bases.rotated(name, rows, sd, keys))

    def _sd(self, rows: np.ndarray) -> Tensor:
        return (
            self.sigma
            * data(np.sqrt(self.base[rows]) / self.space.noise)
            * self._learned_factor(rows)
        )

    def _learned_factor(self, rows: np.ndarray) -> Tensor:
        """What the learned scales multiply each sd by. Few rows differ in that."""
        keys, powers = self._learned_powers(rows)
        if not keys:
            return pt.ones(())
        distinct, which = np.unique(powers, axis=1, return_inverse=True)
        factors = pt.exp(times(pt.log(pt.stack([self.scales[key] for key in keys])), distinct / 2))
        return factors[0] if distinct.shape[1] == 1 else factors[data(which)]

    def _learned_powers(self, rows: np.ndarray) -> tuple[list[str], np.ndarray]:
        powers = self.motion.powers
        keys = [key for key in self.scales if key in powers and powers[key][rows].any()]
        return keys, np.reshape([powers[key][rows] for key in keys], (len(keys), len(rows)))

    def _is_isotropic(self, rows: np.ndarray) -> bool:
        """Whether these are of a single season, and every learned scale moves them alike."""
        alike = not np.ptp(self._learned_powers(rows)[1], axis=1).any()
        return alike and len(self.space.steps) == 1

    def _accumulated(self, rows: np.ndarray) -> Tensor:
        """x_t = φ x_(t−1) + u_t along each run of rows, without a loop: x_t = φᵗ Σ u_s / φˢ."""
        first, elapsed = self.states["first"].to_numpy()[rows], self.elapsed[rows]
        moves = self.base[rows] + np.abs(self.motion.offset[rows]) + self.motion.persists[rows]
        source = rows if moves[elapsed > 0].any() else first
        steps = self.innovations[source] + data(self.motion.offset[source])
        effects = self.rows(EFFECTS)
        effects = effects[self.elapsed[effects] == 0]
        if len(effects) and self.motion.features[rows].any():
            steps += times(self.values[effects], self.motion.features[rows].T)
        if source is first:
            return steps
        power = pt.ones(())
        if self.motion.persists[rows].any():
            fixed = data(self.model.values.get(PERSISTENCE, 1.0))
            persistence = self.scales.get(PERSISTENCE, fixed)
            power = (persistence ** data(np.arange(elapsed.max() + 1.0)))[data(elapsed)]
        running = pt.cumsum(pt.concatenate([pt.zeros(1), steps / power]))
        return (running[1:] - running[data(np.arange(len(elapsed)) - elapsed)]) * power
