"""Whether an author's likelihood has the mean that a result forecasts with.

The author's expected margins are worked out at a few draws, and set against the ratings' sum.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.linalg import block_diag

from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, warn
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.targets import Target
from bayesrapm.model.terms.context import CONTEXT

if TYPE_CHECKING:
    import pymc as pm

_DRAWS = 8
# As a share of the largest value. It allows for draws and data in single precision.
_ROUNDING = 1e-5


class _Outcome(NamedTuple):
    """How an observed variable holds the stints' outcomes: rate = offset + factor × entry.

    `cells` are its entries' places in a table of each stint's margin, home score and away score.
    """

    cells: np.ndarray
    offset: np.ndarray
    factor: np.ndarray


def authors_margins(
    trace: xr.DataTree, model: "pm.Model | None", stints: Stints, target: Target, is_ours: bool
) -> list[np.ndarray]:
    """The margins that the author's likelihoods expect, with a warning if some may be unknown.

    A model that `is_ours` came from `build` or `add_likelihood`, and may have been added to.
    """
    from bayesrapm.sampling.custom import means_at, observations

    posterior, observed = trace["posterior"].to_dataset(), observations(trace, model)
    if is_ours:
        observed.pop("stints", None)
    found = _find_outcomes(observed, stints, target)
    means = means_at(_pick_draws(posterior), model, found) if model else {}
    margins = _margins(means, found, len(stints))
    if len(means) == len(found) and (margins or is_ours):
        return margins

    others = sorted(set(map(str, posterior)) - {"rating", "offense", "defense", "sigma", *CONTEXT})
    doubt = "Forecasts will be of ratings, home advantage and declared covariates alone, and "
    if model and (model.observed_RVs or model.potentials):
        warn(
            f"{doubt}as_result cannot check that they are your likelihood's whole mean. For that, "
            "observe every stint's margin, or both scores, with a standard PyMC distribution, and "
            "keep its variables in the trace.",
            DataWarning,
        )
    elif others:
        warn(
            f"{doubt}a trace does not show whether your likelihood's mean also has "
            f"{', '.join(others)}. Give as_result the PyMC model as model=, so that it can check.",
            DataWarning,
        )
    return margins


def is_sum(
    margins: Sequence[np.ndarray], space: StateSpace, posterior: xr.Dataset, free: Collection[str]
) -> bool:
    """Whether the posterior's coefficients give these margins, with the `free` terms refitted.

    A home advantage that is also counted at neutral sites is let pass.
    """
    if not margins:
        return True
    blocks, columns, has_all_rows = [], [], []
    for season in space.seasons:
        rows, stints = season.rows(), season.stints
        signs = (rows.sign, (rows.stint, np.arange(len(rows))))
        block = sparse.csr_array(signs, (len(stints), len(rows))) @ rows.matrix
        neutral = 1.0 - stints.at_home[stints.game, None]
        blocks.append(block)
        columns.append(np.hstack([block[:, season.index.of(*free)].toarray(), neutral]))
        has_all_rows.append(np.bincount(rows.stint, minlength=len(stints)) == rows.facets)
    ours = sparse.block_diag(blocks, "csr") @ _pick_draws(posterior)["coefficients"].to_numpy().T
    loose = block_diag(*columns)
    for each in margins:
        theirs = each[-len(ours) :]  # NAIL samples only its latest season
        known = np.concatenate(has_all_rows) & np.isfinite(theirs).all(1)
        gap = np.linalg.lstsq(loose[known], (theirs - ours)[known])[0]
        if not _agree((ours + loose @ gap)[known], theirs[known]):
            return False
    return True


def _pick_draws(posterior: xr.Dataset) -> xr.Dataset:
    """A few draws, spread evenly through the first chain."""
    draws = np.linspace(0, posterior.sizes["draw"] - 1, _DRAWS, dtype=int)
    return posterior.isel(chain=0, draw=draws).transpose("draw", ...)


def _find_outcomes(
    observed: Mapping[str, np.ndarray], stints: Stints, target: Target
) -> dict[str, _Outcome]:
    """The variables that hold margins or scores, as counts or as rates, in any unit."""
    counts = np.column_stack([target.margin(stints), target.counts(stints)]).ravel()
    sides = target.chances(stints)
    chances = np.column_stack([sides.mean(1), sides]).ravel()
    per_100 = 100 / np.where(chances > 0, chances, np.nan)
    found = {}
    for name, values in observed.items():
        for cells in _layouts(chances > 0):
            for to_rate in (np.ones(len(cells)), per_100[cells]):
                if line := _fit_line(np.ravel(values), (counts * per_100)[cells] / to_rate):
                    found[name] = _Outcome(cells, line[0] * to_rate, line[1] * to_rate)
    return found


def _layouts(had_chances: np.ndarray) -> Iterator[np.ndarray]:
    """The cells that a variable may hold: margins or scores, with or without those of no chance."""
    table = np.arange(len(had_chances)).reshape(-1, 3)
    for cells in map(np.ravel, (*table.T, table[:, 1:], table[:, 1:].T)):
        yield cells
        yield cells[had_chances[cells]]


def _fit_line(values: np.ndarray, wanted: np.ndarray) -> tuple[float, float] | None:
    """The a and b for which a + b × values = wanted, if there are any."""
    if values.shape != wanted.shape or values.dtype.kind not in "iuf":
        return None
    known = np.isfinite(values + wanted)
    columns = np.column_stack([np.ones(known.sum()), values[known]])
    line, _, rank, _ = np.linalg.lstsq(columns, wanted[known])
    return (line[0], line[1]) if rank == 2 and _agree(columns @ line, wanted[known]) else None


def _margins(
    means: Mapping[str, np.ndarray], found: Mapping[str, _Outcome], stints: int
) -> list[np.ndarray]:
    """Margins per 100 by (stint, draw): one array for each variable of margins, or pair of scores.

    `means` have a row for each draw. A stint of which the model says nothing is NaN.
    """
    margins, scores = [], []
    for name, mean in means.items():
        cells, offset, factor = found[name]
        table = np.full((3 * stints, len(mean)), np.nan)
        table[cells] = (offset + factor * mean).T
        margins.append(table[::3])
        scores.append(table)
    if scores:
        both = np.fmax.reduce(scores)
        margins.append(both[1::3] - both[2::3])
    return [each for each in margins if np.isfinite(each).any()]


def _agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return np.allclose(ours, theirs, rtol=0, atol=_ROUNDING * np.abs(theirs).max(initial=0))
