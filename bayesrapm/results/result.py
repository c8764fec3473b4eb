"""A result: the fitted model with typed fields. Engines make one, and every question reads one."""

import bisect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesrapm.data.appearances import Appearances
from bayesrapm.data.league import League
from bayesrapm.data.stints import Stints
from bayesrapm.datasets import Groups
from bayesrapm.errors import InputError
from bayesrapm.exact.gaussian import DenseGaussian, Gaussian, SampledGaussian
from bayesrapm.model.index import CoefficientIndex, Labels
from bayesrapm.model.model import Model
from bayesrapm.model.recent_play import RecentPlay
from bayesrapm.model.seasons import PlayerContext, Rosters, roster
from bayesrapm.model.state_space import SeasonData
from bayesrapm.model.terms.saved import TRAINING_ROW
from bayesrapm.model.transition import Values
from bayesrapm.results.draws import address, flat_draws
from bayesrapm.sampling.likelihoods import Likelihood

# A season's likelihood, besides the ready-made ones: an author's `Likelihood`, or their own model.
NORMAL, OWN, ADOPTED = "normal", "own", "adopted"


@dataclass(frozen=True)
class Season:
    """The coefficients of one season, or of all the seasons that a model pooled.

    Without a `closed_form` they are known only by their draws. `revision` is added to their means
    as they are carried to a later season.
    """

    label: str
    year: int
    index: CoefficientIndex
    mean_weight: float
    closed_form: DenseGaussian | None
    likelihood: str = NORMAL
    revision: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Result:
    """Seasons are given by their number, which is their position in `seasons`."""

    model: Model
    # To carry ratings forward, variances are found from the scales and multiplied by the factor.
    scales: Values
    variance_factor: float
    seasons: Sequence[Season]
    players: pd.DataFrame
    # Each year's players, with their ratings' means and variances and the model's own columns.
    rosters: Rosters
    # These are large, so a result that is read unpacks them only if they are needed.
    load_stints: Callable[[], Stints]
    load_play: Callable[[], RecentPlay] | None
    # The draws as "posterior", and whatever else an engine or a preset adds.
    groups: Groups
    # What was run and what it found, such as the engine and the penalty.
    attrs: Mapping[str, Any]
    # For a sequential model: the latest season's belief, with players yet to play, and game noise.
    state: DenseGaussian | None = None
    game_noise: tuple[float, float] | None = None
    # An author's likelihood, if this process has its code, and whether the author's model expects
    # other margins than the terms add up to.
    own_likelihood: Likelihood | None = None
    own_mean: bool = False
    _rosters: dict[int, pd.DataFrame] = field(default_factory=dict, init=False)
    _draws: dict[int, SampledGaussian] = field(default_factory=dict, init=False)

    def with_groups(self, groups: Groups) -> Self:
        return replace(self, groups={**self.groups, **groups})

    def with_attrs(self, attrs: Mapping[str, Any]) -> Self:
        return replace(self, attrs={**self.attrs, **attrs})

    @cached_property
    def labels(self) -> list[str]:
        return [season.label for season in self.seasons]

    @cached_property
    def years(self) -> list[int]:
        return [season.year for season in self.seasons]

    def number(self, season: str | int | None) -> int:
        """The position of a season that the user named; by default the latest."""
        if season is None:
            return len(self.labels) - 1
        if not self.model.over_time and len(self.stints.seasons) > 1:
            raise InputError(
                "This fit pools its seasons. NailRAPM and RandomWalkRAPM rate each one."
            )
        if str(season) not in self.labels:
            raise InputError(
                f"There is no season {season}; the seasons are {', '.join(self.labels)}."
            )
        return self.labels.index(str(season))

    def nearest_season(self, year: int) -> int:
        """The number of the latest season up to `year`."""
        return max(bisect.bisect_right(self.years, year) - 1, 0)

    @property
    def span(self) -> str:
        """The first and last seasons fitted, in words; empty if the stints name none."""
        seasons = self.stints.seasons
        return " to ".join(dict.fromkeys(seasons[:1] + seasons[-1:]))

    # What it was fitted to.

    @cached_property
    def stints(self) -> Stints:
        stints = self.load_stints()
        if any(term.needs_code for term in self.model.terms):
            return stints.assign(**{TRAINING_ROW: np.arange(len(stints))})
        return stints

    @cached_property
    def appearances(self) -> Appearances:
        return self.load_play().appearances if self.load_play else Appearances.of(self.stints)

    @cached_property
    def yet_to_play(self) -> pd.Series:
        """As `League.yet_to_play`, without unpacking the stints once the season is under way."""
        if self.model.over_time and not self.context(-1).part_played():
            return pd.Series(index=self.rosters[self.years[-1]].index[:0], dtype="str")
        return League(self.stints).yet_to_play

    def season_roster(self, year: int) -> pd.DataFrame:
        """The roster of one season alone, even if the fit pools its seasons."""
        if self.model.over_time or len(self.stints.seasons) < 2:
            return self.rosters[year]
        if year not in self._rosters:
            own = self.stints.take_games((self.stints.games["year"] == year).to_numpy())
            self._rosters[year] = roster(own)
        return self._rosters[year]

    def context(self, number: int) -> PlayerContext:
        return PlayerContext(self.players, self.rosters, self.years[number], self.load_play)

    def context_in(self, year: int, players: pd.DataFrame | None = None) -> PlayerContext:
        """What is known of players in any year, with no roster of a later season."""
        rosters = {past: self.rosters[past] for past in self.years[: self.nearest_season(year) + 1]}
        players = self.players if players is None else players
        return PlayerContext(players, rosters, year, self.load_play)

    def season_data(self, number: int) -> SeasonData:
        """The stints that a season's coefficients were fitted to."""
        season = self.seasons[number]
        stints = self.stints.select(season=season.label) if len(self.seasons) > 1 else self.stints
        context, weight = self.context(number), season.mean_weight
        return SeasonData(self.model, season.label, stints, context, weight, season.index)

    # What it believes.

    def posterior(self, number: int = -1) -> Gaussian:
        """A season's coefficients: in closed form if there is one, and else by their draws."""
        return self.seasons[number].closed_form or self.draws(number)

    def whole_state(self, number: int) -> Gaussian:
        """A season's posterior, with players who have yet to play in it if the result has them."""
        is_latest = number == len(self.seasons) - 1
        return self.state if self.state and is_latest else self.posterior(number)

    @property
    def has_draws(self) -> bool:
        return "posterior" in self.groups

    def draws(self, number: int) -> SampledGaussian:
        """The draws of a season's coefficients, as the posterior group now has them."""
        label, year, index = self.labels[number], self.years[number], self.seasons[number].index
        if year not in self._draws:
            by_term = [self.term_draws(number, term) for term in index.labels]
            values = np.hstack(by_term, dtype=float)
            # The group has whole ratings, so the other terms' part in them comes out again.
            ids = index.labels[self.model.facets[0]]
            for term, facet, loadings in self.model.rating_loadings(ids, self.context(number)):
                shared = values[:, index.find(term, loadings.columns)] @ loadings.to_numpy().T
                values[:, index.span(facet)] -= shared
            if self.model.over_time:
                sigma = self.variable("season_sigma", {"season": pd.Index([label])})[:, 0]
            else:
                sigma = self.variable("sigma")
            self._draws[year] = SampledGaussian(index, values, sigma)
        return self._draws[year]

    def term_draws(self, number: int, term: str, labels: pd.Index | None = None) -> np.ndarray:
        """A season's draws of a term, by label. A facet or "rating" gives whole ratings."""
        season = self.seasons[number]
        if labels is None:
            labels = season.index.labels[self.model.facets[0] if term == "rating" else term]
        values = self.variable(*address(self.model, term, season.label, labels))
        return values.reshape(len(values), -1)

    def variable(
        self, name: str, coords: Labels | None = None, group: str = "posterior"
    ) -> np.ndarray:
        """A variable at these labels, with a row for each draw."""
        if group not in self.groups:
            raise InputError("This needs posterior draws, and the fit was made with draws=0.")
        return flat_draws(self.groups[group], name, coords or {})
