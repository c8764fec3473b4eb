"""The forward model: what is expected of a player before a season is seen.

    first season of the data   β = level features · γ
    a newcomer after that      β = entry features · γ
    each elapsed season        β ← φ β + drift features · γ

A model that is not over time uses the first line alone.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayesrapm.model.index import locate, pick
from bayesrapm.model.roster import Records
from bayesrapm.model.traits import NO_TRAITS, Traits


@dataclass(frozen=True)
class Forward:
    """The features of each stage. Each of `sides` has effects γ of its own.

    `entry_spread` and `drift_spread` are the traits on which a player's variance depends.
    """

    traits: Traits
    first_year: int
    sides: tuple[str, ...]
    over_time: bool = False
    entry_spread: Traits = NO_TRAITS
    drift_spread: Traits = NO_TRAITS

    @cached_property
    def effects(self) -> list[tuple[str, str, str]]:
        """(side, stage, feature) for each entry of γ."""
        each = self.traits.each
        features = {
            "level": [t.name for t in each if t.kind != "totals"],
            "entry": [
                "constant",
                *(t.name for t in each if not t.is_seasonal and t.kind != "age squared"),
            ],
            "drift": ["constant", "second season", *(t.name for t in each if t.kind != "draft")],
        }
        stages = list(features) if self.over_time else ["level"]
        return [
            (s, stage, n) for s in self.sides for stage in stages for n in features[stage] if each
        ]

    @cached_property
    def labels(self) -> pd.Index:
        """Names for the effects, such as "age" or "offense drift age"."""
        shown = [len(self.sides) > 1, self.over_time, True]
        return pd.Index(
            [" ".join(np.compress(shown, effect)) for effect in self.effects], dtype="str"
        )

    def entry(self, side: str, ids: pd.Index, records: Records) -> tuple[np.ndarray, np.ndarray]:
        """The features and the spread traits of players who have no earlier rating."""
        stage, year, roster = "entry", records.year, None
        if year <= self.first_year or not self.over_time:
            stage, year, roster = "level", self.first_year, records.rosters[self.first_year]
        known = records.players, ids, year, roster
        return self.arrange(side, stage, self.traits.values(*known)), self.entry_spread.values(
            *known
        )

    def drift(self, side: str, ids: pd.Index, records: Records) -> tuple[np.ndarray, np.ndarray]:
        """The same for the step into this season. They read nothing after the season before."""
        before = records.at(records.year - 1)
        roster, rookie = before.latest_roster, np.zeros(len(ids))
        if before.year in records.rosters and before.year > self.first_year:
            rookie = pick(roster["debut"].to_numpy(float), locate(roster.index, ids), 0)
        known = records.players, ids, before.year, roster
        features = self.arrange(side, "drift", self.traits.values(*known), rookie)
        return features, self.drift_spread.values(*known)

    def arrange(
        self, side: str, stage: str, traits: np.ndarray, rookie: np.ndarray | int = 0
    ) -> np.ndarray:
        """One side's features of one stage, in their places among the effects."""
        values = dict(zip(self.traits.names, traits.T, strict=True))
        values |= {"constant": 1, "second season": rookie}
        features = np.zeros((len(traits), len(self.effects)))
        for column, (*its, name) in enumerate(self.effects):
            if its == [side, stage]:
                features[:, column] = values[name]
        return features
