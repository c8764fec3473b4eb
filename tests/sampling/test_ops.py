"""The hand-written kernels, against NumPy and SciPy."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special
from scipy.linalg import block_diag

from bayesrapm.sampling import elementary
from bayesrapm.sampling.ops import quadratic_form, sparse_product


def test_the_packed_quadratic_form_has_the_dense_value_gradient_and_hessian():
    rng = np.random.default_rng(0)
    blocks = [(lambda root: root @ root.T)(rng.normal(size=(size, size))) for size in (3, 1, 4)]
    vector, at, dense = pt.dvector(), rng.normal(size=8), block_diag(*blocks)
    value = quadratic_form(blocks, vector)
    gradient = pt.grad(value, vector)
    plain = value.owner.op.plain(*value.owner.inputs)[0]
    outputs = [value, plain, gradient, pt.grad(gradient[0], vector)]
    found = pytensor.function([vector], outputs, mode="FAST_COMPILE")(at)
    expected = [at @ dense @ at, at @ dense @ at, 2 * dense @ at, 2 * dense[0]]
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs)


def test_the_sparse_product_and_its_gradient_are_the_dense_ones_in_both_forms():
    rng = np.random.default_rng(0)
    dense = rng.integers(-1, 2, (9, 5)) * [1, 1, 0.3, 0, 1]
    vector, at, weights = pt.dvector(), rng.normal(size=5), rng.normal(size=9)
    product = sparse_product(sparse.csr_array(dense), vector, rng.permutation(9))
    found = [product, pt.grad(weights @ product, vector)]
    found += [each.owner.op.plain(*each.owner.inputs)[0] for each in found]
    values = pytensor.function([vector], found, mode="FAST_COMPILE")(at)
    for ours, expected in zip(values, [dense @ at, weights @ dense] * 2, strict=True):
        assert_allclose(ours, expected, atol=1e-14)


@pytest.mark.parametrize(
    ("kernel", "usual"),
    [
        (elementary.exp, np.exp),
        (elementary.log, np.log),
        (elementary.log1p, np.log1p),
        (elementary.softplus, special.softplus),
        (elementary.sigmoid, special.expit),
    ],
)
def test_elementary_functions_are_accurate_over_the_whole_line(kernel, usual):
    sizes = [np.geomspace(5e-324, 1e308, 2000), np.linspace(0, 3, 3001), np.linspace(3, 760, 2000)]
    x = np.hstack([*sizes, np.inf, np.nan])
    x = np.hstack([x, -x])
    with np.errstate(all="ignore"):
        assert_allclose([kernel(each) for each in x], usual(x), rtol=1e-15, atol=1e-307)
