"""What a browser needs in order to compare any two players, in far less than their covariance.

    var(βᵢ − βⱼ) = (vᵢ + vⱼ)(1 − sᵢⱼ),    sᵢⱼ = 2 cᵢⱼ / (vᵢ + vⱼ)

v and c are the variances and covariances of ratings less their average. That changes no difference,
and it removes the doubt about the league's level, which everyone shares. What is left of s is near
zero for all but teammates and a few others, so only its largest entries are kept.
"""

from typing import Any

import numpy as np

from bayesrapm.results.marginals import StudentT
from bayesrapm.results.read import Result

# Leaving out an s this small changes a difference's sd by 1%.
NEGLIGIBLE = 0.02
MOST_PAIRS = 150_000
# The sds from zero at which the chance of being better is tabulated.
STEPS = np.linspace(0, 5, 101)


def differences(result: Result, ci_prob: float) -> dict[str, Any]:
    """Players are in the order of the latest roster, and the pair i > j is number i(i−1)/2 + j.

    `gaps` are the steps from one kept pair's number to the next, and `shared` their s in
    thousandths. `error` is the most by which a pair that was left out has its sd changed.
    """
    variance, shared = _centred(_covariance(result))
    size = np.abs(shared)
    large = size[size > NEGLIGIBLE]
    cut = np.sort(large)[-MOST_PAIRS - 1] if len(large) > MOST_PAIRS else NEGLIGIBLE
    kept = np.flatnonzero(size > cut)
    standard = StudentT(np.zeros(1), np.ones(1), result.latest.df)
    return {
        "variance": [float(f"{each:.4g}") for each in variance],
        "gaps": np.diff(kept, prepend=0).tolist(),
        "shared": np.rint(1000 * shared[kept]).astype(int).tolist(),
        "error": float((1 - min(cut, 0.99)) ** -0.5 - 1),
        "closed_form": bool(result.latest.posterior),
        "reach": standard.interval(ci_prob)["upper"].item(),
        "step": STEPS[1],
        "chances": standard.cdf(STEPS).round(5).tolist(),
    }


def _covariance(result: Result) -> np.ndarray:
    season = result.latest
    return season.covariance(result.model.rating_rows(season.index, season.records)["rating"])


def _centred(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """v, and s for each pair in turn. A row at a time, so that the matrix is never copied."""
    shift = covariance.mean(1)
    shift -= shift.mean() / 2
    variance = np.diag(covariance) - 2 * shift
    rows = [
        (2 * (row[:i] - shift[:i] - shift[i]) / (variance[:i] + variance[i])).astype(np.float32)
        for i, row in enumerate(covariance)
    ]
    return variance, np.concatenate(rows)
