"""Reading a fit back out of InferenceData. Everything downstream goes through `Result`."""

import json
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.appearances import Appearances
from bayesrapm.data.league import League
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.exact.gaussian import Posterior
from bayesrapm.lazy import LazyMapping
from bayesrapm.model.index import CoefficientIndex, locate
from bayesrapm.model.model import Model
from bayesrapm.model.naming import address
from bayesrapm.model.observation import Rows
from bayesrapm.model.recent_play import RecentPlay
from bayesrapm.model.roster import Records, Rosters, roster
from bayesrapm.model.state_space import Period
from bayesrapm.results.draws import flat_draws
from bayesrapm.results.fit import Season
from bayesrapm.results.format_1 import migrate
from bayesrapm.results.own_terms import TRAINING_ROW, SavedTerm
from bayesrapm.results.packing import closed_form_of, unpacked
from bayesrapm.results.saved_play import unpack_appearances, unpack_play
from bayesrapm.results.schema import FORMAT_VERSION, decode
from bayesrapm.results.tables import as_frame, unpack_players, unpack_stints


def current(idata: xr.DataTree, name: str = "This result") -> xr.DataTree:
    """A result of any format as one of today's."""
    version = idata.attrs["format_version"]
    if version > FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {version}, newer than the {FORMAT_VERSION} that this "
            "release reads. Upgrade bayesrapm."
        )
    idata = unpacked(idata)
    return migrate(idata) if version == 1 else idata


class Result:
    """A view of a result's groups, read by label. Each part is built when it is first needed."""

    def __init__(self, idata: xr.DataTree) -> None:
        if not isinstance(idata, xr.DataTree) or "structure" not in idata.attrs:
            raise InputError(
                f"Expected a result from fit, load or as_result; got a {type(idata).__name__} "
                "that is none of those."
            )
        self.idata = current(idata)
        self.structure = json.loads(self.idata.attrs["structure"])
        self.labels: list[str] = [season["label"] for season in self.structure["seasons"]]
        self.years: list[int] = [season["year"] for season in self.structure["seasons"]]
        self._seasons: dict[int, Season] = {}

    @cached_property
    def model(self) -> Model:
        return decode(self.structure, self.idata, lambda: self._play)

    @cached_property
    def _stints(self) -> Stints:
        return unpack_stints(self.idata, self.players)

    @cached_property
    def stints(self) -> Stints:
        stints = self._stints
        if any(isinstance(term, SavedTerm) for term in self.model.terms):
            return stints.assign(**{TRAINING_ROW: np.arange(len(stints))})
        return stints

    @cached_property
    def appearances(self) -> Appearances:
        return unpack_appearances(self.idata, self._stints)

    @cached_property
    def _play(self) -> RecentPlay:
        form = next(term for term in self.structure["terms"] if term["kind"] == "form")
        return unpack_play(self.idata, form["covariates"], self.appearances)

    @cached_property
    def players(self) -> pd.DataFrame:
        return unpack_players(self.idata)

    @cached_property
    def indexes(self) -> list[CoefficientIndex]:
        return [
            CoefficientIndex(
                {term: pd.Index(each) for term, each in season["coefficients"].items()}
            )
            for season in self.structure["seasons"]
        ]

    @cached_property
    def rosters(self) -> Rosters:
        return LazyMapping(self.years, lambda year: self._roster(self.years.index(year)))

    @cached_property
    def season_rosters(self) -> Rosters:
        """Each season's own, also in a fit that pools them."""
        games = self._stints.games
        if self.model.over_time or len(self._stints.seasons) < 2:
            return self.rosters
        return LazyMapping(
            games["year"].unique().tolist(),
            lambda year: roster(self._stints.take_games((games["year"] == year).to_numpy())),
        )

    @cached_property
    def yet_to_play(self) -> pd.Series:
        """As `League.yet_to_play`, without unpacking the stints once the season is under way."""
        if self.model.over_time and not self.records(-1).part_played():
            return pd.Series(index=self.rosters[self.years[-1]].index[:0], dtype="str")
        return League(self._stints).yet_to_play

    def _roster(self, number: int) -> pd.DataFrame:
        group, ids = (
            self.idata.children["constant_data"],
            self.indexes[number].labels[self.model.sides[0]],
        )
        rows = group.variables["season"].to_numpy() == self.labels[number]
        table = as_frame(group, rows).drop(columns="season").set_index("player_id")
        return table if table.index.equals(ids) else table.iloc[locate(table.index, ids)]

    def records(self, number: int) -> Records:
        return Records(self.players, self.rosters, self.years[number])

    @property
    def span(self) -> str:
        """The first and last seasons fitted, in words; empty if the stints name none."""
        seasons = self.stints.seasons
        return " to ".join(dict.fromkeys(seasons[:1] + seasons[-1:]))

    @property
    def has_draws(self) -> bool:
        return "posterior" in self.idata

    @property
    def can_forecast(self) -> bool:
        """Whether the terms are the whole of the mean. An author's PyMC model may have more."""
        return not self.structure.get("own_mean")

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

    @property
    def latest(self) -> Season:
        return self.season(len(self.labels) - 1)

    def season(self, number: int, draws: bool = False) -> Season:
        """A season with a closed form has its draws only if they are asked for."""
        if number not in self._seasons:
            saved, index, revision = self.structure["seasons"][number], self.indexes[number], None
            if "revisions" in self.idata.children:
                start = sum(map(len, self.indexes[:number]))
                revision = self.idata["revisions/revision"].to_numpy()[start : start + len(index)]
            known = self.records(number), index, saved["mean_weight"], self.closed_form(number)
            self._seasons[number] = Season(
                saved["label"], *known, likelihood=saved["likelihood"], revision=revision
            )
        season = self._seasons[number]
        if (draws or not season.posterior) and not len(season.sigma):
            season = self._seasons[number] = replace(
                season, draws=self._draws(season), sigma=self._sigma(season)
            )
        return season

    def state(self, number: int) -> Season:
        """The season, with those who have yet to play in it if the result holds them."""
        return self._state if number == len(self.labels) - 1 else self.season(number)

    @cached_property
    def _state(self) -> Season:
        if not (posterior := self.closed_form("state")):
            return self.latest
        away = {term: pd.Index(labels) for term, labels in self.structure["away"].items()}
        return replace(
            self.latest, index=CoefficientIndex(self.indexes[-1].labels, away), posterior=posterior
        )

    def closed_form(self, number: int | str) -> Posterior | None:
        if f"/exact/{number}" not in self.idata.groups:
            return None
        return closed_form_of(self.idata.children["exact"].children[str(number)])

    def season_stints(self, number: int) -> Stints:
        return (
            self.stints.select(season=self.labels[number]) if len(self.labels) > 1 else self.stints
        )

    def period(self, number: int) -> Period:
        mean_weight = self.structure["seasons"][number]["mean_weight"]
        return Period.of(self.model, self.season_stints(number), self.records(number), mean_weight)

    def training(self, number: int) -> tuple[Stints, Rows]:
        """The stints that a season's coefficients were fitted to, and their rows."""
        stints, own = self.season_stints(number), self.indexes[number]
        mean_weight = self.structure["seasons"][number]["mean_weight"]
        return stints, self.model.rows_within(own, stints, self.records(number), mean_weight)

    def flat(
        self, name: str, coords: dict[str, pd.Index] | None = None, group: str = "posterior"
    ) -> np.ndarray:
        """A variable at these labels, with a row for each draw."""
        if group not in self.idata.children:
            raise InputError("This needs posterior draws, and the fit was made with draws=0.")
        return flat_draws(self.idata.children[group], name, coords or {})

    def term_draws(self, number: int, term: str, labels: pd.Index | None = None) -> np.ndarray:
        """A season's draws of a term, by label. A side's, or "rating"'s, are whole ratings."""
        if labels is None:
            labels = self.indexes[number].labels[self.model.sides[0] if term == "rating" else term]
        values = self.flat(*address(self.model, term, self.labels[number], labels))
        return values.reshape(len(values), -1)

    def _draws(self, season: Season) -> np.ndarray:
        number = self.years.index(season.year)
        draws = np.hstack(
            [self.term_draws(number, term) for term in season.index.labels], dtype=float
        )
        for side, loadings, places in self.model.levels(season.index, season.records):
            draws[:, season.index.span(side)] -= draws[:, places] @ loadings.T
        return draws

    def _sigma(self, season: Season) -> np.ndarray:
        if self.model.over_time:
            return self.flat("season_sigma", {"season": pd.Index([season.label])})[:, 0]
        return self.flat("sigma")
