"""The forward model: what is expected of a player before a season is seen.

    first season of the data   β = level features · γ
    a newcomer after that      β = entry features · γ
    each elapsed season        β ← φ β + drift features · γ

A model that is not over time uses the first line alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayesrapm.data.cells import locate
from bayesrapm.model.index import pick
from bayesrapm.model.seasons import PlayerContext
from bayesrapm.model.traits import PEAK_AGE, Trait, trait_values

# The usual mean and sd of each effect, in points per 100. They are per year of age, log pick or
# share of a season, and so mean the same in a league of any ages. Levels have no direction, as
# NAIL's first season is plain ridge.
USUAL_EFFECTS = {
    ("level", "age"): (0.0, 0.25),
    ("level", "age squared"): (0.0, 0.025),
    ("level", "draft"): (0.0, 0.5),
    ("entry", "constant"): (-0.7, 1.0),
    ("entry", "age"): (0.2, 0.15),
    ("entry", "draft"): (-0.3, 0.3),
    ("drift", "constant"): (0.0, 0.5),  # at the peak age
    ("drift", "second season"): (0.3, 0.3),
    ("drift", "age"): (-0.08, 0.03),
    ("drift", "age squared"): (0.0, 0.002),
    ("drift", "playing_time"): (0.0, 1.0),
}
UNKNOWN = (0.0, np.nan)

# Some players' features, with a column for each effect; and the traits that their variance follows.
type Features = tuple[np.ndarray, dict[str, np.ndarray]]


@dataclass(frozen=True)
class ForwardModel:
    """The features of each stage. Each of `facets` has effects γ of its own.

    `entry_spread` and `drift_spread` are the traits on which a player's variance depends.
    """

    first_year: int
    facets: tuple[str, ...]
    over_time: bool
    traits: list[Trait]
    entry_spread: list[Trait]
    drift_spread: list[Trait]

    @cached_property
    def effects(self) -> list[tuple[str, str, str]]:
        """(facet, stage, feature) for each entry of γ."""
        if not self.traits:
            return []
        features = {"level": [t.name for t in self.traits if t.kind != "totals"]}
        if self.over_time:
            lasting = [t.name for t in self.traits if not t.is_seasonal and t.kind != "age squared"]
            changing = [t.name for t in self.traits if t.kind != "draft"]
            features["entry"] = ["constant", *lasting]
            features["drift"] = ["constant", "second season", *changing]
        return [(f, stage, n) for f in self.facets for stage in features for n in features[stage]]

    @cached_property
    def labels(self) -> pd.Index:
        """Names for the effects, such as "age" or "offense drift age"."""
        shown = [len(self.facets) > 1, self.over_time, True]
        names = [" ".join(np.compress(shown, effect)) for effect in self.effects]
        return pd.Index(names, dtype="str")

    def entry(self, facet: str, ids: pd.Index, context: PlayerContext) -> Features:
        """The features of players who have no earlier rating."""
        stage, roster = "entry", None
        if context.year <= self.first_year or not self.over_time:
            stage, roster = "level", context.rosters[self.first_year]
            context = context.at(self.first_year)
        values = trait_values(self.traits, ids, context, roster)
        spread = trait_values(self.entry_spread, ids, context, roster)
        return self.arrange(facet, stage, len(ids), values), spread

    def drift(self, facet: str, ids: pd.Index, context: PlayerContext) -> Features:
        """The features of the step into this season, which read nothing after the one before."""
        before = context.at(context.year - 1)
        roster = before.latest_roster
        values = trait_values(self.traits, ids, before, roster)
        if before.year in context.rosters and before.year > self.first_year:
            debut = roster["debut"].to_numpy(float)
            values["second season"] = pick(debut, locate(roster.index, ids), 0)
        spread = trait_values(self.drift_spread, ids, before, roster)
        return self.arrange(facet, "drift", len(ids), values), spread

    def arrange(
        self, facet: str, stage: str, players: int, values: Mapping[str, np.ndarray]
    ) -> np.ndarray:
        """Put one facet's features of one stage in their columns among all the effects."""
        features = np.zeros((players, len(self.effects)))
        for column, (*where, name) in enumerate(self.effects):
            if where == [facet, stage]:
                features[:, column] = 1 if name == "constant" else values.get(name, 0)
        return features

    def usual_effects(self) -> list[tuple[float, float]]:
        """The usual mean and sd of γ, per sd of each trait. Offense and defense each take half."""
        traits = {trait.name: trait for trait in self.traits}
        # A centre of 0 means that no age was known.
        age = next((t.centre for t in self.traits if t.kind == "age"), 0) or PEAK_AGE
        priors = []
        for _, stage, name in self.effects:
            mean, sd = USUAL_EFFECTS.get((stage, name), UNKNOWN)
            if trait := traits.get(name):
                known = trait.is_ready_made
                mean, sd = (mean * trait.scale, sd * trait.scale) if known else UNKNOWN
            elif (stage, name) == ("drift", "constant"):
                # Traits are centred, so this is the change at the league's own average age.
                mean += USUAL_EFFECTS.get(("drift", "age"), UNKNOWN)[0] * (age - PEAK_AGE)
            priors.append((mean / len(self.facets), sd / np.sqrt(len(self.facets))))
        return priors


def facets_of(offense_defense: bool) -> tuple[str, ...]:
    """The facets in which each player is rated: offense and defense, or net rating alone."""
    return ("offense", "defense") if offense_defense else ("rating",)
