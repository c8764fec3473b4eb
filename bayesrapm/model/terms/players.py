"""The terms that make up ratings: the players, the forward model's effects, and recent form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from bayesrapm.data.cells import locate
from bayesrapm.data.games import day_numbers, game_years
from bayesrapm.data.stints import Stints
from bayesrapm.datasets import Groups, Json, as_dataset, as_frame
from bayesrapm.model.forward import ForwardModel
from bayesrapm.model.index import NO_LABELS, Columns, as_sparse, pick
from bayesrapm.model.observation import Statistics
from bayesrapm.model.priors import scale_key
from bayesrapm.model.recent_play import FORM_COVARIATES, LONGEST_FADE, RecentPlay
from bayesrapm.model.seasons import PlayerContext
from bayesrapm.model.terms.base import Evidence, Term
from bayesrapm.model.terms.context import FixedPriorTerm, saved_prior
from bayesrapm.model.transition import Transition

EFFECTS, FORM = "player_effect", "form"
# An effect with no usual prior is N(0, σ²/possessions), with σ the noise of one possession. In the
# NBA these are sds of about 2 points per 100 on a level and 0.5 on a season's change.
PRIOR_POSSESSIONS = {"level": 7e3, "entry": 7e3, "drift": 1e5}
# Prior sds of form's effects, in points per 100. The marginal likelihood asks for a looser one on
# box rates, which tell a team's lineups apart better than they do teams. Forecasts suffer for it.
FORM_SD, BOX_SD = 1.0, 0.15
# The columns that `Ratings.given` may have, with their defaults.
GIVEN_DEFAULTS = {
    "entry_mean": 0.0,
    "entry_variance": np.nan,
    "entry_factor": 1.0,
    "drift_mean": 0.0,
    "drift_factor": 1.0,
}

# A scale's key, a power and a base, for the variance base × scale ^ power.
type Variance = tuple[str, float, float]


@dataclass(eq=False, repr=False)
class Ratings(Term):
    """The players' ratings in one facet, which follow the forward model.

    `given` changes the prior of the players that it lists, and `otherwise` of all the rest.
    """

    name: str = field()
    forward: ForwardModel
    entry_variance: Variance
    drift_variance: Variance | None = None
    given: pd.DataFrame = field(default_factory=pd.DataFrame)
    otherwise: Mapping[str, float] = field(default_factory=dict)

    dim = "player"
    saved_kind = "players"

    def __post_init__(self) -> None:
        self.facet = None if self.name == "rating" else self.name
        self.over_time = "drift" if self.drift_variance else "constant"

    def evaluate(self, stints: Stints, context: PlayerContext) -> Columns:
        return Columns.of_lineups(stints.player_ids, stints.lineups)

    def calibrate_prior(self, evidence: Evidence, noise: float, mean_weight: float) -> Self:
        """Under a penalty λ, the variance is σ² / (λ Σw̃)."""
        key, power, _ = self.entry_variance
        if power >= 0:
            return self
        base = noise**2 / sum(each.exposure for _, each in evidence)
        return self.copy_with(entry_variance=(key, power, base))

    def entry(self, labels: pd.Index, context: PlayerContext) -> Transition:
        features, spread = self.forward.entry(self.name, labels, context)
        key, power, base = self.entry_variance
        stated = self.given_values("entry_variance", labels)
        usual = np.isnan(stated)
        powers = {key: power * usual} | _ratio_powers("entry", spread)
        variance = np.where(usual, base, stated) * self.given_values("entry_factor", labels)
        mean = self.given_values("entry_mean", labels)
        return Transition.of(len(labels), variance, powers, mean, features=features)

    def drift(self, labels: pd.Index, context: PlayerContext) -> Transition:
        assert self.drift_variance
        features, spread = self.forward.drift(self.name, labels, context)
        key, power, base = self.drift_variance
        powers = {key: power} | _ratio_powers("drift", spread)
        variance = base * self.given_values("drift_factor", labels)
        mean = self.given_values("drift_mean", labels)
        return Transition.of(len(labels), variance, powers, mean, decays=1, features=features)

    def given_values(self, column: str, ids: pd.Index) -> np.ndarray:
        otherwise = self.otherwise.get(column, GIVEN_DEFAULTS[column])
        if column not in self.given:
            return np.full(len(ids), otherwise)
        values = self.given[column].fillna(otherwise).to_numpy()
        return pick(values, locate(self.given.index, ids), otherwise)

    def to_saved(self) -> Json:
        variances = {"entry_variance": self.entry_variance, "drift_variance": self.drift_variance}
        return super().to_saved() | variances | {"otherwise": self.otherwise}

    def saved_groups(self) -> Groups:
        if not self.given.size:
            return {}
        table = self.given.rename_axis("player_id").reset_index()
        return {f"given_{self.name}": as_dataset(table, "given")}

    @classmethod
    def from_saved(cls, saved: Json, forward: ForwardModel, groups: Groups) -> Self:
        group = f"given_{saved['name']}"
        given = pd.DataFrame()
        if group in groups:
            given = as_frame(groups, group, index="player_id")
        variances = saved["entry_variance"], saved["drift_variance"]
        return cls(saved["name"], forward, *variances, given, saved["otherwise"])


def _ratio_powers(stage: str, traits: Mapping[str, np.ndarray]) -> dict[str, np.ndarray | float]:
    """An sd is multiplied by a trait's ratio for each standard deviation of the trait."""
    return {scale_key(f"{stage}_ratio", name): 2 * values for name, values in traits.items()}


@dataclass(eq=False, repr=False)
class PlayerEffects(FixedPriorTerm):
    """The forward model's γ. It has no columns, and reaches the stints through the players.

    Where γ is learned apart from the seasons, it is not `in_state` and its prior stands for it.
    """

    forward: ForwardModel
    in_state: bool = True

    name, dim = EFFECTS, "effect"
    saved_kind = "player_effects"

    def evaluate(self, stints: Stints, context: PlayerContext) -> Columns:
        none = np.empty((0, len(stints)), int)
        return Columns(self.forward.labels if self.in_state else NO_LABELS, none, none)

    def _with_weak_prior(self, own: list[Statistics], noise: float, mean_weight: float) -> Self:
        possessions = np.array([PRIOR_POSSESSIONS[stage] for _, stage, _ in self.forward.effects])
        return self.copy_with(variance=noise**2 * mean_weight / possessions)

    def to_saved(self) -> Json:
        return super().to_saved() | {"in_state": self.in_state}

    @classmethod
    def from_saved(cls, saved: Json, forward: ForwardModel, groups: Groups) -> Self:
        return cls(forward, saved["in_state"], **saved_prior(saved))


@dataclass(eq=False, repr=False)
class Form(FixedPriorTerm):
    """rating = x'γ + u, where x is known on the morning of each game. This term is γ.

    x has the ready-made `covariates`, and then the rates of any game logs.
    """

    covariates: Sequence[str]

    name = FORM
    saved_kind = "form"

    @classmethod
    def for_facets(
        cls, covariates: Sequence[str], play: RecentPlay, facets: Sequence[str], unit: float
    ) -> list["Form"]:
        sd = unit * np.repeat([FORM_SD, BOX_SD], [len(covariates), len(play.rate_names)])
        term = cls(covariates, variance=sd**2 / len(facets))
        if len(facets) == 1:
            return [term]
        return [term.copy_with(name=f"{FORM}_{facet}", facet=facet) for facet in facets]

    def evaluate(self, stints: Stints, context: PlayerContext) -> Columns:
        play, labels, chosen = self._select_values(context)
        values, seat = play.game_values(stints, with_absences="games_missed" in self.covariates)
        values = values.take(chosen, axis=1)
        home, away = (
            (as_sparse(each.T, np.ones(each.T.shape), len(values)) @ values).T
            for each in seat.swapaxes(0, 1)
        )
        if self.facet is None:
            return Columns.dense(labels, home - away)
        halves = Columns.dense(labels, home).positions
        return Columns(labels, np.vstack([halves, halves]), np.vstack([home, -away]))

    def loadings(self, ids: pd.Index, context: PlayerContext) -> pd.DataFrame:
        """x on the context's day, else at the season's end, or a summer on for a later season."""
        play, labels, chosen = self._select_values(context)
        day = context.day
        if day is None:
            games = play.appearances.games
            years = game_years(games)
            last = max(int(np.searchsorted(years, context.year, side="right")) - 1, 0)
            wait = 1 if years[last] >= context.year else LONGEST_FADE
            day = day_numbers(games["date"].iloc[[last]])[0] + wait
        return pd.DataFrame(play.above_league(ids, day).take(chosen, axis=1), ids, labels)

    def _select_values(self, context: PlayerContext) -> tuple[RecentPlay, pd.Index, list[int]]:
        """The recent play, the term's labels, and their places among a player's values."""
        assert context.load_play
        play = context.load_play()
        labels, offered = [*self.covariates, *play.rate_names], [*FORM_COVARIATES, *play.rate_names]
        return play, pd.Index(labels), [offered.index(label) for label in labels]

    def to_saved(self) -> Json:
        return super().to_saved() | {"covariates": self.covariates}

    @classmethod
    def from_saved(cls, saved: Json, forward: ForwardModel, groups: Groups) -> Self:
        return cls(saved["covariates"], **saved_prior(saved))
