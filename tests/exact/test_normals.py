import numpy as np
import pytest
from scipy import stats

from bayesrapm.exact.gaussian import normal_rows


@pytest.mark.parametrize("size", [1, 6, 7])
def test_rows_are_independent_normals_with_their_own_sd(size):
    sigma = np.linspace(1, 9, 200_000)
    standard = normal_rows(sigma, size, np.random.default_rng(0)) / sigma[:, None]
    assert min(stats.kstest(column, "norm").pvalue for column in standard.T) > 1e-3
    beside_next_row = np.hstack([standard[1:], standard[:-1]])
    correlation = np.corrcoef(np.hstack([beside_next_row, beside_next_row**2]).T)
    assert np.abs(correlation - np.eye(4 * size)).max() < 6 / np.sqrt(len(sigma))
    tail = 2 * stats.norm.sf(3.5) * standard.size
    assert np.sum(np.abs(standard) > 3.5) == pytest.approx(tail, abs=4 * np.sqrt(tail))
