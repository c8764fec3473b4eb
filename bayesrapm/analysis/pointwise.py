"""Arrays over draws and observations, made only on request and a batch at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.analysis.predict import UNITS
from bayesrapm.data.stints import Stints, require_games
from bayesrapm.errors import InputError, progress, require_choice
from bayesrapm.limits import require_values
from bayesrapm.model.index import group_sum_matrix, padded_entries
from bayesrapm.model.observation import Rows, Statistics
from bayesrapm.results.format_2 import read_result, stamp, upgrade_format
from bayesrapm.results.result import ADOPTED, NORMAL, OWN, Result
from bayesrapm.sampling.likelihoods import LIKELIHOODS, Likelihood

_BATCH_VALUES = 200_000
# The group in which a model with a likelihood of its own keeps each stint's log density.
BY_STINT = "stint_log_likelihood"


def compute_log_likelihood(idata: xr.DataTree, *, by: str = "game") -> xr.DataTree:
    """Compute each game's log likelihood under each draw, for ArviZ functions such as `az.loo`.

    `loo` and `compare` do not need this.

    Parameters
    ----------
    idata
        A result with draws.
    by
        "game" or "stint". A game's log likelihood is the sum of its stints'. By stint, an NBA
        season takes a gigabyte.

    Returns
    -------
    DataTree
        A copy of the result with the groups `log_likelihood` and `observed_data`. A ridge or NAIL
        fit in closed form also gains `log_prior`, for `az.psense_summary`.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> idata = br.compute_log_likelihood(br.RidgeRAPM().fit(stints, draws=100))
    >>> dict(idata["log_likelihood"]["margin"].sizes)
    {'chain': 4, 'draw': 100, 'game': 60}
    """
    result = read_result(idata)
    observations, numbers = TrainingUnits(result, by), range(len(result.labels))
    idata = _with_group(idata, observations, "log_likelihood", observations.log_likelihoods())
    if all(s.closed_form for s in result.seasons) and (len(numbers) == 1 or not result.model.joint):
        total = sum(log_prior(result, n, observations.seasons[n].rows) for n in numbers)
        like = idata["log_likelihood"].to_dataset()["margin"].isel({by: 0}, drop=True)
        joint = like.copy(data=np.reshape(total, like.shape))
        idata["log_prior"] = stamp(joint.to_dataset(name="joint"))
    return idata


def sample_posterior_predictive(
    idata: xr.DataTree, *, by: str = "game", random_seed: int | None = None
) -> xr.DataTree:
    """Simulate the fitted games again under each draw, for checks such as `az.plot_ppc_dist`.

    Stints are simulated independently, as the likelihood assumes, so simulated games vary more
    than real ones. To forecast games, use `predict`, which corrects for that.

    Parameters
    ----------
    idata
        A result with draws.
    by
        "game" for margins in points, or "stint" for margins per 100 possessions.
    random_seed
        The same seed gives the same margins.

    Returns
    -------
    DataTree
        A copy of the result with the groups `posterior_predictive` and `observed_data`.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> idata = br.sample_posterior_predictive(br.RidgeRAPM().fit(stints, draws=100))
    >>> dict(idata["posterior_predictive"]["margin"].sizes)
    {'chain': 4, 'draw': 100, 'game': 60}
    """
    observations, rng = TrainingUnits(read_result(idata), by), np.random.default_rng(random_seed)
    return _with_group(idata, observations, "posterior_predictive", observations.replicates(rng))


@dataclass(frozen=True)
class SeasonUnits:
    """A season's rows, and the observation that each is in. `units` are those games or stints."""

    stints: Stints
    rows: Rows
    group: np.ndarray
    units: np.ndarray

    def sum_by_unit(self, shares: np.ndarray) -> Self:
        """Sum the rows to one for each observation. A weighted sum of normal rows is normal."""
        rows, total = self.rows, group_sum_matrix(self.group, shares)
        positions, values = padded_entries(total @ rows.matrix)
        joined = replace(
            rows.take(total.indptr[:-1]),
            positions=positions,
            values=values,
            target=total @ rows.target,
            weight=1 / np.bincount(self.group, shares**2 / rows.weight),
        )
        return replace(self, rows=joined, group=np.arange(len(joined)))


class TrainingUnits:
    """A result's training games or stints, less any that had no chances of the target."""

    def __init__(self, result: Result, by: str) -> None:
        require_choice("by", by, UNITS)
        if by == "game":
            require_games(result.stints, "Working by game")
        self.result, self.by, self.seasons = result, by, []
        for number in range(len(result.labels)):
            data = result.season_data(number)
            stints, rows = data.stints, data.rows()
            unit = stints.game[rows.stint] if by == "game" else rows.stint
            begins = np.diff(unit, prepend=-1) > 0
            self.seasons.append(SeasonUnits(stints, rows, np.cumsum(begins) - 1, unit[begins]))

    @property
    def ids(self) -> np.ndarray:
        """Game ids, or for stints the game's id and the stint's number within it."""
        ids = []
        for season in self.seasons:
            labels, game = season.stints.games.index, season.stints.game
            if self.by == "stint":
                within = 1 + np.arange(len(game)) - np.searchsorted(game, game)
                labels = labels[game] + pd.Index([f":{n}" for n in range(within.max() + 1)])[within]
            ids.append(labels.to_numpy(object)[season.units])
        return np.concatenate(ids)

    @property
    def margins(self) -> np.ndarray:
        """What was fitted: a game's margin in the target's count, or a stint's per 100."""
        numbered = enumerate(self.seasons)
        sums = [np.bincount(s.group, self._shares(n) * s.rows.target) for n, s in numbered]
        return np.concatenate(sums).round(10)

    @property
    def scored(self) -> str:
        """What is scored: the "density" of the target, the chance of its "counts", or "other"."""
        if BY_STINT in self.result.groups:
            return str(self.result.groups[BY_STINT].attrs["of"])
        likelihood = likelihood_of(self.result, -1)
        return "counts" if likelihood and likelihood.counts else "density"

    def log_likelihoods(self) -> Iterator[np.ndarray]:
        """Arrays of shape (observation, draw), which together run through the observations."""
        for number, season in enumerate(self.seasons):
            for rows, density in self._batches(number, season, None):
                group = season.group[rows]
                yield group_sum_matrix(group - group[0], np.ones(len(group))) @ density

    def replicates(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        for number, season in enumerate(self.seasons):
            shares = self._shares(number)
            if self.result.seasons[number].likelihood == NORMAL:
                season, shares = season.sum_by_unit(shares), np.ones(len(season.units))
            for rows, replicate in self._batches(number, season, rng):
                group = season.group[rows]
                yield group_sum_matrix(group - group[0], shares[rows]) @ replicate

    def _shares(self, number: int) -> np.ndarray:
        """What each row's target is multiplied by, as its part of its observation's margin."""
        season = self.seasons[number]
        chances = season.rows.weight * self.result.seasons[number].mean_weight
        if self.by == "game":
            return season.rows.sign * chances / 100
        whole = (np.bincount(season.group, chances) / season.rows.facets)[season.group]
        return season.rows.sign * chances / whole

    def _batches(
        self, number: int, season: SeasonUnits, rng: np.random.Generator | None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Whole observations' rows, with their log densities or, given an `rng`, replicates."""
        every, group = season.rows, season.group
        evaluate = row_values(self.result, number, every, rng)
        size = max(_BATCH_VALUES // len(self.result.variable("sigma")), 1)
        starts = np.unique(np.searchsorted(group, group[::size]))
        for start, end in zip(starts, [*starts[1:], len(every)], strict=True):
            yield slice(start, end), evaluate(slice(start, end))


def _with_group(
    idata: xr.DataTree, observations: TrainingUnits, name: str, batches: Iterator[np.ndarray]
) -> xr.DataTree:
    result, by = observations.result, observations.by
    ids, draws = observations.ids, len(result.variable("sigma"))
    require_values(len(ids), draws, f'{by}s. Use by="game", or fewer draws')
    values, filled = np.empty((draws, len(ids))), 0
    with progress(None, name, total=len(ids), unit=f" {by}s") as bar:
        for batch in batches:
            values[:, filled : filled + len(batch)] = batch.T
            filled += len(batch)
            bar.update(len(batch))
    posterior, idata = result.groups["posterior"], upgrade_format(idata).copy()
    coords = {dim: np.atleast_1d(posterior[dim]) for dim in ("chain", "draw")} | {by: ids}
    shape = [len(labels) for labels in coords.values()]
    for other in {"log_likelihood", "posterior_predictive"} & set(idata.children):
        if by not in idata[other].dims:
            del idata[other]
    idata[name] = stamp(xr.Dataset({"margin": (list(coords), values.reshape(shape))}, coords))
    idata["observed_data"] = stamp(xr.Dataset({"margin": (by, observations.margins)}, {by: ids}))
    return idata


def likelihood_of(result: Result, number: int) -> Likelihood | None:
    """A season's likelihood, unless it is normal or was written in a model of one's own."""
    name = result.seasons[number].likelihood
    if name != OWN:
        return LIKELIHOODS.get(name)
    if result.own_likelihood:
        return result.own_likelihood
    raise InputError(
        "This needs the code of the fit's likelihood, which a file does not hold. Open the "
        "result with load(path, code=[likelihood])."
    )


def row_values(
    result: Result, number: int, every: Rows, rng: np.random.Generator | None
) -> Callable[[slice], np.ndarray]:
    """A function from some of a season's rows to their log densities, by (row, draw).

    Given an `rng`, it returns replicates of their targets instead.
    """
    season, target, posterior = result.seasons[number], result.model.target, result.draws(number)
    if season.likelihood == ADOPTED:
        return _read_densities(result, every, rng)
    draws, sigma = posterior.values.T.copy(), posterior.sigma

    def moments(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        return every.take(rows).matrix @ draws, np.outer(every.weight[rows] ** -0.5, sigma)

    def normal(rows: slice) -> np.ndarray:
        mean, sd = moments(rows)
        if rng:
            return mean + sd * rng.standard_normal(mean.shape)
        density = -0.5 * ((every.target[rows, None] - mean) / sd) ** 2
        density -= np.log(sigma * np.sqrt(2 * np.pi))
        density += np.log(every.weight[rows, None]) / 2
        return density

    if season.likelihood == NORMAL:
        return normal
    from bayesrapm.sampling.observe import compile_pointwise

    likelihood = likelihood_of(result, number)
    assert likelihood
    function = compile_pointwise(likelihood, target.level, rng)
    values, chances = likelihood.observed(every, target, season.mean_weight)
    parameters = [result.variable(name) for name in likelihood.priors]
    per_100 = np.ones(len(every))
    if rng and likelihood.counts:
        per_100 = target.sign * 100 / (every.weight * season.mean_weight)
    return lambda rows: (
        per_100[rows, None]
        * function(*moments(rows), chances[rows], values[rows].astype(float), *parameters)
    )


def log_prior(result: Result, number: int, rows: Rows) -> np.ndarray:
    """log p(θ, σ) up to a constant, for a season in closed form: posterior less likelihood."""
    posterior, seen = result.seasons[number].closed_form, Statistics.of(rows)
    draws, sigma = result.draws(number).values, result.draws(number).sigma
    assert posterior
    distance = (draws - posterior.mean) @ posterior.factor
    squares = (distance**2).sum(1) + posterior.squares - seen.residual_squares(draws)
    power = len(posterior.mean) + posterior.df + 1 - seen.count
    return -power * np.log(sigma) - squares / (2 * sigma**2)


def _read_densities(
    result: Result, every: Rows, rng: np.random.Generator | None
) -> Callable[[slice], np.ndarray]:
    """The log densities that an author's model gave, with a stint's split among its rows."""
    if rng or BY_STINT not in result.groups:
        raise InputError(
            "This model has a likelihood of its own. For replicates, use "
            "pm.sample_posterior_predictive. For LOO, give as_result the PyMC model, or a trace "
            "that has been through pm.compute_log_likelihood, with the stints along one axis of "
            "each observed variable."
        )
    density, rows_each = result.variable("stints", group=BY_STINT), np.bincount(every.stint)
    return lambda rows: density[:, every.stint[rows]].T / rows_each[every.stint[rows], None]
