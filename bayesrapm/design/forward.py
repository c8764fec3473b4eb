"""The forward model: what is expected of a player before a season is seen.

    first season of the data   β = level features · γ
    a newcomer after that      β = entry features · γ
    each elapsed season        β ← φ β + drift features · γ

Ridge uses the first line alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayesrapm.design.roster import locate, pick
from bayesrapm.design.traits import Traits, is_seasonal

# Effects are N(0, σ²/possessions) a priori, with σ the noise of one possession. In the NBA these
# are sds of about 2 points per 100 on a level and 0.5 on a season's change.
PRIOR_POSSESSIONS = {"level": 7e3, "entry": 7e3, "drift": 1e5}
# The league's average rating is held at zero as firmly: to about 0.1 points per 100.
AVERAGE_POSSESSIONS = 2.5e6

type Rosters = Mapping[int, pd.DataFrame]


@dataclass(frozen=True)
class Route:
    """Everything between each player's last rating, or entry, and one season.

    `drift[j]` holds the features of the step that is followed by j more.
    """

    new: np.ndarray
    steps: np.ndarray
    entry: np.ndarray
    drift: np.ndarray

    def features(self, persistence: float) -> np.ndarray:
        """The season's mean is φ^steps times the last rating, plus these times γ."""
        return self.entry + np.tensordot(persistence ** np.arange(len(self.drift)), self.drift, 1)


@dataclass(frozen=True)
class Forward:
    """The features of each stage, and the traits that they read."""

    traits: Traits
    first_year: int
    over_time: bool = False

    @cached_property
    def effects(self) -> list[tuple[str, str]]:
        """(stage, feature) for each entry of γ."""
        names = list(self.traits.names)
        features = {
            "level": names,
            "entry": ["constant", *(n for n in names if not is_seasonal(n) and n != "age squared")],
            "drift": ["constant", "second season", *(n for n in names if n != "draft")],
        }
        stages = features if self.over_time else ["level"]
        return [(stage, name) for stage in stages for name in features[stage] if names]

    def labels(self, sides: Sequence[str]) -> list[str]:
        """Names for the effects of every side, such as "age" or "offense drift age"."""
        return [
            " ".join([side] * (len(sides) > 1) + [stage] * self.over_time + [name])
            for side in sides
            for stage, name in self.effects
        ]

    def prior_possessions(self, sides: int) -> np.ndarray:
        return np.array([PRIOR_POSSESSIONS[stage] for stage, _ in self.effects] * sides)

    def entry(
        self, players: pd.DataFrame, ids: pd.Index, year: int, rosters: Rosters
    ) -> np.ndarray:
        """Features of players who have no earlier rating."""
        if year > self.first_year and self.over_time:
            return self.arrange("entry", self.traits.values(players, ids, year, None))
        first = self.first_year
        return self.arrange("level", self.traits.values(players, ids, first, rosters.get(first)))

    def drift(
        self, players: pd.DataFrame, ids: pd.Index, year: int, rosters: Rosters
    ) -> np.ndarray:
        """Features of the step from `year` to the next. They read nothing after `year`."""
        roster, rookie = rosters.get(year), np.zeros(len(ids))
        if roster is not None and year > self.first_year:
            rookie = pick(roster["debut"].to_numpy(float), locate(roster.index, ids), 0)
        # Of a season that is not in the data, the one before is the best guess.
        known = rosters.get(max((past for past in rosters if past <= year), default=year))
        return self.arrange("drift", self.traits.values(players, ids, year, known), rookie)

    def route(self, players: pd.DataFrame, ids: pd.Index, year: int, rosters: Rosters) -> Route:
        """The way to `year` from the last of `rosters` that each player is in."""
        last = last_played(ids, rosters)
        new = np.isnan(last)
        steps = np.where(new, 0, np.maximum(year - last, 0)).astype(int) * self.over_time
        entry = np.zeros((len(ids), len(self.effects)))
        drift = np.zeros((steps.max(initial=0), *entry.shape))
        if self.effects:
            entry[new] = self.entry(players, ids[new], year, rosters)
            for later, features in enumerate(drift):
                away = steps > later
                features[away] = self.drift(players, ids[away], year - 1 - later, rosters)
        return Route(new, steps, entry, drift)

    def arrange(self, stage: str, traits: np.ndarray, rookie: np.ndarray | int = 0) -> np.ndarray:
        """One stage's features, in their places among the effects."""
        values = dict(zip(self.traits.names, traits.T, strict=True))
        values |= {"constant": 1, "second season": rookie}
        features = np.zeros((len(traits), len(self.effects)))
        for column, (its_stage, name) in enumerate(self.effects):
            if its_stage == stage:
                features[:, column] = values[name]
        return features


def last_played(ids: pd.Index, rosters: Rosters) -> np.ndarray:
    """The year of each player's last roster, or NaN."""
    last = np.full(len(ids), np.nan)
    for year, roster in sorted(rosters.items()):
        last[locate(roster.index, ids) >= 0] = year
    return last


def with_debuts(roster: pd.DataFrame, earlier: Rosters) -> pd.DataFrame:
    return roster.assign(debut=np.isnan(last_played(roster.index, earlier)))


def is_part_played(rosters: Rosters, year: int) -> bool:
    """Whether a season has had under half the possessions of the one before it."""
    earlier = [past for past in rosters if past < year]
    return bool(earlier) and (
        rosters[year]["possessions"].sum() < rosters[max(earlier)]["possessions"].sum() / 2
    )


def league_average(rosters: Rosters, year: int, sides: int) -> np.ndarray:
    """For each side, a row that averages a season's ratings by possessions.

    Stints cannot see a shift common to every player, so with covariates in the prior the zero of
    the scale would wander unless these are held at zero. A part-played season has no such rows,
    since those who have played so far need not be average.
    """
    possessions = rosters[year]["possessions"].to_numpy()
    rows = np.kron(np.eye(sides), possessions / possessions.sum())
    return rows[:0] if is_part_played(rosters, year) else rows
