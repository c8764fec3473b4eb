"""Whole careers as a linear state-space model, a step for every season.

A state runs: that season's players side by side, its terms, the effects γ, and then the players
who are away but will return. Those who will not are dropped, which keeps the cost linear.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.data.stints import Stints
from bayesrapm.design.forward import AVERAGE_POSSESSIONS, Forward, Rosters, league_average
from bayesrapm.design.given import given_means
from bayesrapm.design.prior import TermPrior
from bayesrapm.design.rows import Layout
from bayesrapm.design.statistics import Statistics

# The scales that set the variance of a player's innovation, in the order of `Step.scale`.
STAGE_SCALES = ("entry_sd", "drift_sd")


@dataclass(frozen=True)
class Step:
    """x = (fixed + φ persisting) x_before + offset + N(0, σ² variance), and then the stints.

    An entry's variance is the scale numbered `scale`, or its own `variance` where that number is
    -1. An infinite variance is a flat prior. The first `observed` entries are the season's own.
    """

    year: int
    player: np.ndarray
    side: np.ndarray
    features: np.ndarray
    parent: np.ndarray
    fixed: sparse.csr_array
    offset: np.ndarray
    scale: np.ndarray
    variance: np.ndarray
    statistics: Statistics | None
    observed: int

    @cached_property
    def persisting(self) -> sparse.csr_array:
        rows = np.flatnonzero((self.player >= 0) & (self.parent >= 0))
        return sparse.csr_array((np.ones(len(rows)), (rows, self.parent[rows])), self.fixed.shape)


@dataclass(frozen=True)
class StateSpace:
    """`noise` is about σ. It turns scales in points into the multiples of σ that are conjugate.

    The steps' statistics are those of the `stints` of each season played, together with a row of
    weight `average_weight` that observes each of its league `averages` to be zero.
    """

    steps: list[Step]
    terms: TermPrior
    effect_precision: np.ndarray
    noise: float
    stints: list[Statistics]
    averages: list[np.ndarray]
    average_weight: float
    home_drift: float


def state_space(
    stints: Stints,
    seasons: dict[int, Stints],
    rosters: Rosters,
    layout: Layout,
    forward: Forward,
    home_drift_sd: float,
) -> StateSpace:
    mean_weight, sides = layout.mean_weight(stints), len(layout.sides)
    statistics = {
        year: Statistics.of(layout.design(season, mean_weight)) for year, season in seasons.items()
    }
    first, *later = (
        each.of_columns(slice(sides * len(rosters[year]), None))
        for year, each in statistics.items()
    )
    terms_only = sum(later, first)
    terms, noise = TermPrior.of(layout, terms_only, 0), terms_only.noise()
    averages = {year: league_average(rosters, year, sides) for year in rosters if forward.effects}
    average_weight = AVERAGE_POSSESSIONS / mean_weight
    anchored = statistics | {
        year: statistics[year].with_zeros(rows, average_weight) for year, rows in averages.items()
    }

    years = range(min(seasons), max(seasons) + 1)
    played = np.array(
        [stints.player_ids.isin(rosters[y].index if y in rosters else []) for y in years]
    )
    alive = np.maximum.accumulate(played) & np.maximum.accumulate(played[::-1])[::-1]
    home_drift = (home_drift_sd / noise) ** 2
    builder = _Steps(stints, rosters, layout, forward, terms, home_drift)
    steps = [
        builder.next(year, now, living & ~now, anchored.get(year))
        for year, now, living in zip(years, played, alive, strict=True)
    ]
    effect_precision = forward.prior_possessions(sides) / mean_weight
    return StateSpace(
        steps,
        terms,
        effect_precision,
        noise,
        list(statistics.values()),
        list(averages.values()),
        average_weight,
        home_drift,
    )


class _Steps:
    """Builds consecutive steps. Each entry of a state has a key that finds it in the next."""

    def __init__(
        self,
        stints: Stints,
        rosters: Rosters,
        layout: Layout,
        forward: Forward,
        terms: TermPrior,
        home_drift: float,
    ) -> None:
        self.stints, self.rosters, self.layout, self.forward = stints, rosters, layout, forward
        self.terms, self.home_drift = terms, home_drift
        self.sides, self.players = len(layout.sides), len(stints.player_ids)
        self.term_keys = -1 - np.arange(len(terms.mean))
        self.effect_keys = self.sides * self.players + np.arange(self.sides * len(forward.effects))
        self.before = pd.Index(self.effect_keys)

    def next(
        self, year: int, playing: np.ndarray, away: np.ndarray, statistics: Statistics | None
    ) -> Step:
        lasting = len(self.layout.margin_terms)
        term_keys = self.term_keys if statistics else self.term_keys[:lasting]
        own = np.concatenate([self._keys(playing), term_keys, self.effect_keys])
        keys = np.append(own, self._keys(away))
        is_player = (keys >= 0) & (keys < self.sides * self.players)
        side, player = np.where(is_player, np.divmod(keys, self.players), -1)
        parent = self.before.get_indexer(keys)
        parent[keys < -lasting] = -1  # each season has a scoring level of its own
        new, old = is_player & (parent < 0), is_player & (parent >= 0)

        features = self._features(year, player, side, new, old)
        carried = np.flatnonzero(~is_player & (parent >= 0))
        rows, columns = np.nonzero(features)
        places = (
            np.append(rows, carried),
            np.append(self.before.get_indexer(self.effect_keys)[columns], parent[carried]),
        )
        entries = np.append(features[rows, columns], np.ones(len(carried)))
        fixed = sparse.csr_array((entries, places), shape=(len(keys), len(self.before)))

        offset, variance = np.zeros((2, len(keys)))
        means = given_means(self.stints.players, self.stints.player_ids, self.layout.sides)
        offset[new] = means[side[new], player[new]]
        fresh = (keys < 0) & (parent < 0)
        offset[fresh] = self.terms.mean[-1 - keys[fresh]]
        with np.errstate(divide="ignore"):
            variance[fresh] = 1 / self.terms.precision[-1 - keys[fresh]]
        if self.layout.home:
            variance[(keys == -1) & ~fresh] = self.home_drift
        scale = np.where(is_player, old * self.sides + side, -1)

        self.before = pd.Index(keys)
        return Step(
            year,
            player,
            side,
            features,
            parent,
            fixed,
            offset,
            scale,
            variance,
            statistics,
            len(own),
        )

    def _keys(self, chosen: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.tile(chosen, self.sides))

    def _features(
        self, year: int, player: np.ndarray, side: np.ndarray, new: np.ndarray, old: np.ndarray
    ) -> np.ndarray:
        """How γ moves each entry. Each side has effects of its own."""
        biographies, ids = self.stints.players, self.stints.player_ids
        features = np.zeros((len(player), self.sides, len(self.forward.effects)))
        features[new, side[new]] = self.forward.entry(
            biographies, ids[player[new]], year, self.rosters
        )
        features[old, side[old]] = self.forward.drift(
            biographies, ids[player[old]], year - 1, self.rosters
        )
        return features.reshape(len(player), -1)
