"""What a fit believes of any players in any year: seen, returning or new."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.design.forward import is_part_played, last_played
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
    route, sides = result.forward.route(biographies, ids, year, rosters), result.layout.sides
    kept, last_year = dynamics.persistence**route.steps, last_played(ids, rosters)
    faded = 1.0 if dynamics.replayed else dynamics.persistence**2
    drifts = np.append(0, np.cumsum(faded ** np.arange(len(route.drift))))[route.steps]
    entry_means = given_means(biographies, ids, sides)
    entry_variances = given_variances(biographies, ids, np.nan) / len(sides)

    projections = {}
    for number, side in enumerate(sides):
        last, variance = _last_ratings(result, season, ids, last_year, number, route.steps > 0)
        noise = kept**2 * last.noise + (faded**route.steps - kept**2) * variance
        noise += drifts * np.broadcast_to(dynamics.drift_variance, len(sides))[number]
        entry = np.nan_to_num(entry_variances, nan=dynamics.entry_variance[number])
        carried = Projection(
            season,
            sparse.diags_array(kept) @ last.loadings,
            np.where(route.new, entry_means[number], kept * last.offset),
            np.where(route.new, entry, noise),
        )
        features = np.kron(np.eye(len(sides))[number], route.features(dynamics.persistence))
        projections[side] = carried + _through_effects(result, season, features)
    if len(sides) > 1:
        return {"rating": projections["offense"] + projections["defense"]} | projections
    return projections


def _through_effects(result: Result, season: Season, features: np.ndarray) -> Projection:
    """features γ, whether γ ends the season's coefficients or was estimated apart from them."""
    rows, width, known = len(features), len(season.mean), result.dynamics.effects
    if known is not None:
        return Projection(season, sparse.csr_array((rows, width)), features @ known, np.zeros(rows))
    blocks = [sparse.csr_array((rows, width - features.shape[1])), sparse.csr_array(features)]
    return Projection(season, sparse.hstack(blocks, format="csr"), *np.zeros((2, rows)))


def _last_ratings(
    result: Result,
    season: Season,
    ids: pd.Index,
    last_year: np.ndarray,
    side: int,
    moving: np.ndarray,
) -> tuple[Projection, np.ndarray]:
    """One side's rating in each player's last season, and its variance; zeros for a newcomer.

    Those in `season` keep their whole covariance. A returner keeps only that with the effects.
    """
    name, sides = result.layout.sides[side], len(result.layout.sides)
    effects = sides * len(result.forward.effects) * (result.dynamics.effects is None)
    offset, noise, variance = np.zeros((3, len(ids)))
    links, selection = np.zeros((len(ids), effects)), sparse.lil_array((len(ids), len(season.mean)))
    for year in np.unique(last_year[~np.isnan(last_year)]):
        roster, theirs = result.rosters[int(year)], np.flatnonzero(last_year == year)
        place = locate(roster.index, ids[theirs])
        rows, columns = roster.iloc[place], place + side * len(roster)
        mean, variance[theirs] = (
            rows[column_name(name, q)].to_numpy() for q in ("mean", "variance")
        )
        # NAIL revises a rating as it carries it forward.
        revision = np.nan_to_num(rows.get(column_name(name, "carried_mean"), mean) - mean)
        offset[theirs] = revision * moving[theirs]
        if year == season.year:
            selection[theirs, columns] = 1
            continue
        if effects:
            shared = result.season(result.years.index(year)).covariance[:, -effects:]
            links[theirs] = np.linalg.solve(shared[-effects:], shared[columns].T).T
            noise[theirs] -= (links[theirs] * shared[columns]).sum(1)
            offset[theirs] -= links[theirs] @ season.mean[-effects:]
        offset[theirs] += mean
        noise[theirs] += variance[theirs]
    last = Projection(season, selection.tocsr(), offset, noise)
    return (last + _through_effects(result, season, links) if effects else last), variance


def project_terms(result: Result, year: int) -> Projection:
    """Home advantage and the covariates' effects in `year`."""
    number = nearest_season(result, year)
    now = _terms(result, number)
    drift = np.zeros(len(now.noise))
    drift[: result.layout.home] = result.dynamics.home_drift_variance * abs(year - now.season.year)
    if not (result.dynamics.replayed and is_part_played(result.rosters, now.season.year)):
        return replace(now, noise=drift)
    # A replay estimates each season's terms afresh, which a few games cannot do alone.
    before = _terms(result, number - 1)
    ours, theirs = np.diag(now.covariance), np.diag(before.covariance)
    share = ours / (ours + theirs)
    loadings = sparse.diags_array(1 - share) @ now.loadings
    return Projection(now.season, loadings, share * before.mean, share**2 * theirs)


def _terms(result: Result, number: int) -> Projection:
    season, terms = result.season(number), len(result.layout.margin_terms)
    first = len(result.layout.sides) * len(season.roster)
    loadings = sparse.eye_array(terms, len(season.mean), k=first, format="csr")
    return Projection(season, loadings, *np.zeros((2, terms)))
