"""Arrays over draws and observations, made only on request and a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.design.rows import Design, summing
from bayesrapm.errors import require_choice
from bayesrapm.limits import require_values
from bayesrapm.progress import progress
from bayesrapm.results.marginals import student_t_log_density
from bayesrapm.results.predict import UNITS, observed
from bayesrapm.results.read import Result

_BATCH_VALUES = 200_000


def compute_log_likelihood(idata: xr.DataTree, *, by: str = "game") -> xr.DataTree:
    """A copy of the result with `log_likelihood` and `observed_data`, for `az.loo` and its kin.

    A game's log likelihood is the sum of its stints'. By stint, an NBA season takes a gigabyte.
    """
    result = Result(idata)
    return _with_group(result, "log_likelihood", by, log_likelihoods(result, by))


def sample_posterior_predictive(
    idata: xr.DataTree, *, by: str = "game", random_seed: int | None = None
) -> xr.DataTree:
    """A copy of the result with `posterior_predictive` and `observed_data` of its own stints.

    These replicate the likelihood as it is, with independent stints, in order to check it.
    """
    result, rng = Result(idata), np.random.default_rng(random_seed)

    def replicates() -> Iterator[np.ndarray]:
        for batch in _batches(result, by):
            shape, design = batch.fitted.shape, batch.design
            noise = (
                rng.standard_normal(shape) if batch.nu is None else rng.standard_t(batch.nu, shape)
            )
            yield summing(batch.group, design.sign * batch.share) @ (
                batch.fitted + batch.sd * noise
            )

    return _with_group(result, "posterior_predictive", by, replicates())


def log_likelihoods(result: Result, by: str) -> Iterator[np.ndarray]:
    """Arrays of shape (observation, draw), which together run through the observations."""
    for batch in _batches(result, by):
        standard = (batch.design.target[:, None] - batch.fitted) / batch.sd
        if batch.nu is None:
            density = -0.5 * (standard**2 + np.log(2 * np.pi))
        else:
            density = student_t_log_density(standard, batch.nu)
        density -= np.log(batch.sigma)
        totals = summing(batch.group, np.ones(len(batch.group)))
        yield totals @ density + (totals @ np.log(batch.design.weight))[:, None] / 2


def observation_ids(stints: Stints, by: str) -> np.ndarray:
    """Game ids, or for stints the game's id and the stint's number within it."""
    games = stints.games.index
    if by == "game":
        return games.to_numpy(object)
    within = 1 + np.arange(len(stints)) - np.searchsorted(stints.game, stints.game)
    numbers = pd.Index([f":{number}" for number in range(within.max() + 1)])
    return (games[stints.game] + numbers[within]).to_numpy(object)


def groups(stints: Stints, design: Design, by: str) -> np.ndarray:
    """The observation that each row belongs to."""
    require_choice("by", by, UNITS)
    return stints.game[design.stint] if by == "game" else design.stint


@dataclass(frozen=True)
class _Batch:
    """Whole observations. A row's target times its `share` is its part of the observed margin."""

    design: Design
    group: np.ndarray
    share: np.ndarray
    fitted: np.ndarray
    sigma: np.ndarray
    nu: np.ndarray | None

    @property
    def sd(self) -> np.ndarray:
        return np.outer(self.design.weight**-0.5, self.sigma)


def _batches(result: Result, by: str) -> Iterator[_Batch]:
    rows = max(_BATCH_VALUES // len(result.flat("sigma")), 1)
    nu = result.flat("nu") if "nu" in result.idata["posterior"] else None
    for number in range(len(result.labels)):
        season, (stints, design) = result.season(number), result.training(number)
        group, draws = groups(stints, design, by), season.draws[:, : design.width].T.copy()
        share = design.weight * season.mean_weight
        share /= 100 if by == "game" else stints.weight[design.stint]
        starts = np.unique(np.searchsorted(group, group[::rows]))
        for start, end in zip(starts, [*starts[1:], len(group)], strict=True):
            part, own = design.take(slice(start, end)), group[start:end] - group[start]
            yield _Batch(part, own, share[start:end], part.matrix @ draws, season.sigma, nu)


def _with_group(result: Result, name: str, by: str, batches: Iterator[np.ndarray]) -> xr.DataTree:
    require_choice("by", by, UNITS)
    ids, draws = observation_ids(result.stints, by), len(result.flat("sigma"))
    require_values(len(ids), draws, f'{by}s. Use by="game", or fewer draws')
    values, filled = np.empty((draws, len(ids))), 0
    with progress(None, name, total=len(ids), unit=f" {by}s") as bar:
        for batch in batches:
            values[:, filled : filled + len(batch)] = batch.T
            filled += len(batch)
            bar.update(len(batch))
    posterior, idata = result.idata["posterior"], result.idata.copy()
    coords = {"chain": posterior["chain"], "draw": posterior["draw"], by: ids}
    shape = [len(labels) for labels in coords.values()]
    for other in {"log_likelihood", "posterior_predictive"} & set(idata.children):
        if by not in idata[other].dims:
            del idata[other]
    idata[name] = xr.Dataset({"margin": (list(coords), values.reshape(shape))}, coords)
    idata["observed_data"] = xr.Dataset({"margin": (by, observed(result.stints, by))}, {by: ids})
    return idata
