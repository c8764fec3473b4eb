"""Reading a fit back out of InferenceData. Everything downstream goes through `Result`."""

import json
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.design.covariates import Covariate
from bayesrapm.design.forward import Forward
from bayesrapm.design.rows import HOME, Design, Layout, variable_name
from bayesrapm.design.traits import Traits
from bayesrapm.errors import InputError
from bayesrapm.exact.conjugate import Posterior
from bayesrapm.results.fit import Dynamics, Season
from bayesrapm.results.tables import as_frame, unpack_players, unpack_stints


class Result:
    """A view of a result's groups. Each part is built when it is first needed."""

    def __init__(self, idata: xr.DataTree) -> None:
        if "structure" not in getattr(idata, "attrs", {}):
            raise InputError(
                f"Expected a result from fit, load or as_result; got a {type(idata).__name__} "
                "that is none of those."
            )
        self.idata = idata
        structure = json.loads(idata.attrs["structure"])
        layout, forward = structure["layout"], structure["forward"]
        covariates = tuple(Covariate(**covariate) for covariate in layout["covariates"])
        self.layout = Layout(**layout | {"covariates": covariates})
        self.forward = Forward(**forward | {"traits": Traits(**forward["traits"])})
        self.dynamics = Dynamics(**structure["dynamics"])
        self.labels, self.years, self._mean_weights = map(
            list, zip(*structure["seasons"], strict=True)
        )
        self._seasons: dict[int, Season] = {}

    @cached_property
    def stints(self) -> Stints:
        return unpack_stints(self.idata, self.layout.home)

    @cached_property
    def players(self) -> pd.DataFrame:
        return unpack_players(self.idata)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per player-season, in the order of `career`."""
        return as_frame(self.idata.children["constant_data"])

    @cached_property
    def rosters(self) -> dict[int, pd.DataFrame]:
        seasons = self.table.set_index("player_id").groupby("season", sort=False)
        return {
            year: rows.drop(columns="season")
            for year, (_, rows) in zip(self.years, seasons, strict=True)
        }

    @property
    def span(self) -> str:
        """The first and last seasons fitted, in words; empty if the stints name none."""
        seasons = self.stints.seasons
        return " to ".join(dict.fromkeys(seasons[:1] + seasons[-1:]))

    @property
    def has_draws(self) -> bool:
        return "posterior" in self.idata

    def number(self, season: str | int | None) -> int:
        """The position of a season that the user named; by default the latest."""
        if season is None:
            return len(self.labels) - 1
        if not self.forward.over_time and len(self.stints.seasons) > 1:
            raise InputError(
                "This fit pools its seasons. NailRAPM and RandomWalkRAPM rate each one."
            )
        if str(season) not in self.labels:
            raise InputError(
                f"There is no season {season}; the seasons are {', '.join(self.labels)}."
            )
        return self.labels.index(str(season))

    def season(self, number: int) -> Season:
        if number not in self._seasons:
            label, year = self.labels[number], self.years[number]
            self._seasons[number] = Season(
                label,
                year,
                self.rosters[year],
                self._mean_weights[number],
                self.closed_form(number),
                *self._draws(number),
            )
        return self._seasons[number]

    def closed_form(self, number: int) -> Posterior | None:
        if f"/exact/{number}" not in self.idata.groups:
            return None
        parts = {k: v.to_numpy() for k, v in self.idata[f"exact/{number}"].variables.items()}
        return Posterior(
            parts["location"],
            parts["precision_cholesky"],
            float(parts["scale"]),
            float(parts["df"]),
        )

    def training(self, number: int) -> tuple[Stints, Design]:
        """The stints that a season's coefficients were fitted to, and their rows."""
        stints = self.stints
        if len(self.labels) > 1:
            stints = stints.select(season=self.labels[number])
        return stints, self.layout.design(stints, self._mean_weights[number])

    def flat(self, name: str) -> np.ndarray:
        """A posterior variable with a row for each draw."""
        if not self.has_draws:
            raise InputError("This needs posterior draws, and the fit was made with draws=0.")
        values = self.idata["posterior"].variables[name].transpose("chain", "draw", ...).to_numpy()
        return values.reshape(-1, *values.shape[2:])

    def rating_draws(self, number: int, side: str = "rating") -> np.ndarray:
        if not self.forward.over_time:
            return self.flat(side)
        rows = np.flatnonzero(self.table["season"] == self.labels[number])
        return self.flat(variable_name("career", side))[:, rows[0] : rows[-1] + 1]

    def _draws(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        if not self.has_draws:
            return np.empty((0, 0)), np.empty(0)
        names, own = [HOME, "covariate_effect", "scoring_level", "player_effect"], slice(None)
        if self.forward.over_time:
            names, own = (
                ["season_term", "scoring_level", "player_effect"],
                slice(number, number + 1),
            )
        parts = [self.rating_draws(number, side) for side in self.layout.sides]
        for name in filter(self.idata["posterior"].__contains__, names):
            values = self.flat(name)
            by_season = name in ("season_term", "scoring_level")
            parts.append((values[:, own] if by_season else values).reshape(len(values), -1))
        sigma = (
            self.flat("season_sigma")[:, number] if self.forward.over_time else self.flat("sigma")
        )
        return np.hstack(parts), sigma
