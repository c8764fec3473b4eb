"""What a fit believes of any players in any year: seen, returning or new."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.design.forward import last_played
from bayesrapm.design.given import given_means, given_variances
from bayesrapm.design.roster import locate
from bayesrapm.results.fit import Season, column_name
from bayesrapm.results.read import Result


@dataclass(frozen=True)
class Projection:
    """Values = loadings θ + offset + independent noise, for the coefficients θ of `season`."""

    season: Season
    loadings: sparse.csr_array
    offset: np.ndarray
    noise: np.ndarray

    def __add__(self, other: "Projection") -> "Projection":
        return Projection(
            self.season,
            self.loadings + other.loadings,
            self.offset + other.offset,
            self.noise + other.noise,
        )

    def followed_by(self, other: "Projection") -> "Projection":
        return Projection(
            self.season,
            sparse.vstack([self.loadings, other.loadings], format="csr"),
            np.append(self.offset, other.offset),
            np.append(self.noise, other.noise),
        )

    @property
    def mean(self) -> np.ndarray:
        return self.loadings @ self.season.mean + self.offset

    @property
    def covariance(self) -> np.ndarray:
        covariance = self.loadings @ (self.loadings @ self.season.covariance).T
        covariance.flat[:: len(covariance) + 1] += self.noise
        return covariance


def nearest_season(result: Result, year: int) -> int:
    """The position of the latest fitted season up to `year`."""
    return max(int(np.searchsorted(result.years, year, side="right")) - 1, 0)


def project_players(
    result: Result, ids: pd.Index, year: int, biographies: pd.DataFrame
) -> dict[str, Projection]:
    """Each side's ratings in `year`, carried from each player's last season or from the prior."""
    season, dynamics = result.season(nearest_season(result, year)), result.dynamics
    rosters = {past: roster for past, roster in result.rosters.items() if past <= season.year}
    route = result.forward.route(biographies, ids, year, rosters)
    sides, width = result.layout.sides, len(season.mean)
    features, kept = route.features(dynamics.persistence), dynamics.persistence**route.steps
    faded = 1.0 if dynamics.keeps_variance else dynamics.persistence**2
    drifts = np.append(0, np.cumsum(faded ** np.arange(len(route.drift))))[route.steps]
    place, last_year = locate(season.roster.index, ids), last_played(ids, rosters)
    present = np.flatnonzero(place >= 0)

    projections = {}
    for number, side in enumerate(sides):
        mean, variance = (
            _last_known(rosters, ids, last_year, column_name(side, q)) for q in ("mean", "variance")
        )
        # Those in the season keep their covariance. Returners and newcomers stand alone.
        carried = _last_known(rosters, ids, last_year, column_name(side, "carried_mean"))
        start = np.where(np.isnan(carried) | (route.steps == 0), mean, carried)
        offset = kept * (start - (place >= 0) * mean)
        noise = variance * (faded**route.steps - (place >= 0) * kept**2)
        noise += drifts * np.broadcast_to(dynamics.drift_variance, len(sides))[number]
        entry = given_variances(biographies, ids, np.nan) / len(sides)
        entry[np.isnan(entry)] = dynamics.entry_variance[number]
        offset[route.new] = given_means(biographies, ids, [side])[0, route.new]
        noise[route.new] = entry[route.new]

        columns = place[present] + number * len(season.roster)
        loadings = sparse.csr_array((kept[present], (present, columns)), (len(ids), width))
        own = np.kron(np.eye(len(sides))[number], features)
        if dynamics.effects is None:
            before = sparse.csr_array((len(ids), width - own.shape[1]))
            loadings += sparse.hstack([before, sparse.csr_array(own)], format="csr")
        else:
            offset += own @ dynamics.effects
        projections[side] = Projection(season, loadings, offset, noise)
    if len(sides) > 1:
        return {"rating": projections["offense"] + projections["defense"]} | projections
    return projections


def project_terms(result: Result, year: int) -> Projection:
    """Home advantage and the covariates' effects in `year`."""
    season, terms = result.season(nearest_season(result, year)), len(result.layout.margin_terms)
    first = len(result.layout.sides) * len(season.roster)
    noise = np.zeros(terms)
    noise[: result.layout.home] = result.dynamics.home_drift_variance * abs(year - season.year)
    loadings = sparse.eye_array(terms, len(season.mean), k=first, format="csr")
    return Projection(season, loadings, np.zeros(terms), noise)


def _last_known(
    rosters: dict[int, pd.DataFrame], ids: pd.Index, last_year: np.ndarray, column: str
) -> np.ndarray:
    values = np.full(len(ids), np.nan)
    for year in np.unique(last_year[~np.isnan(last_year)]):
        roster, theirs = rosters[int(year)], last_year == year
        if column in roster:
            values[theirs] = roster[column].to_numpy()[locate(roster.index, ids[theirs])]
    return values
