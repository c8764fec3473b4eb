"""What a browser needs in order to compare any two players, in far less than their covariance.

    var(βᵢ − βⱼ) = (vᵢ + vⱼ)(1 − sᵢⱼ),    sᵢⱼ = 2 cᵢⱼ / (vᵢ + vⱼ)

v and c are the variances and covariances of ratings less their average. That changes no difference,
and it removes the doubt about the league's level, which everyone shares. What is left of s is near
zero for all but teammates and a few others, so only its largest entries are kept.
"""

from typing import Any

import numpy as np
from scipy import sparse

from bayesrapm.analysis.marginals import StudentT
from bayesrapm.results.result import Result

# Leaving out an s this small changes a difference's sd by 1%.
NEGLIGIBLE = 0.02
MOST_PAIRS = 150_000
_PLAYERS_AT_ONCE = 128
# The sds from zero at which the chance of being better is tabulated.
STEPS = np.linspace(0, 5, 101)


def differences(result: Result, ci_prob: float) -> dict[str, Any]:
    """Players are in the order of the latest roster, and the pair i > j is number i(i−1)/2 + j.

    `gaps` are the steps from one kept pair's number to the next, and `shared` their s in
    thousandths. `error` is the most by which a pair that was left out has its sd changed.
    """
    variance, pairs, shared = _large_entries(result)
    size = np.abs(shared)
    cut = np.sort(size)[-MOST_PAIRS - 1] if len(size) > MOST_PAIRS else NEGLIGIBLE
    standard = StudentT(np.zeros(1), np.ones(1), result.latest.df)
    return {
        "variance": [float(f"{each:.4g}") for each in variance],
        "gaps": np.diff(pairs[size > cut], prepend=0).tolist(),
        "shared": np.rint(1000 * shared[size > cut]).astype(int).tolist(),
        "error": float((1 - min(cut, 0.99)) ** -0.5 - 1),
        "closed_form": bool(result.latest.posterior),
        "reach": standard.interval(ci_prob)["upper"].item(),
        "step": STEPS[1],
        "chances": standard.cdf(STEPS).round(5).tolist(),
    }


def _large_entries(result: Result) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """v; and the numbers and s of the pairs that are not negligible, in order."""
    season = result.latest
    rows = result.model.rating_rows(season.index, season.records)["rating"]
    shift = season.covariance(rows, sparse.csr_array([rows.mean(0)]))[:, 0]
    shift -= shift.mean() / 2
    variance = season.variances(rows) - 2 * shift
    pairs, values = [], []
    for start in range(0, len(shift), _PLAYERS_AT_ONCE):
        some, upto = slice(start, start + _PLAYERS_AT_ONCE), slice(start + _PLAYERS_AT_ONCE)
        shared = season.covariance(rows[upto], rows[some]).T - shift[some, None] - shift[upto]
        shared *= 2 / (variance[some, None] + variance[upto])
        i, j = np.nonzero(np.tril(np.abs(shared) > NEGLIGIBLE, start - 1))
        pairs.append((start + i) * (start + i - 1) // 2 + j)
        values.append(shared[i, j])
    return variance, np.concatenate(pairs), np.concatenate(values)
