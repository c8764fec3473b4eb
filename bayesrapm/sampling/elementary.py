"""exp, log and their relatives without calls or branches, so that a loop can do several at once.

One call to the C library would hold the whole loop to an entry at a time. These are accurate to a
few units in the last place.
"""

import math

import numba
import numpy as np
import pytensor.scalar as ps

# log 2 in two parts. The first has so few bits that its product with an exponent is exact.
_LOG2_HIGH, _LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ATANH_SERIES = tuple(1 / power for power in range(21, 0, -2))
_ROOT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))

# Reordering sums, as PyTensor allows, would undo the care taken over rounding.
_inlined = numba.njit(fastmath={"contract"}, error_model="numpy", forceinline=True)


@_inlined
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@_inlined
def _two_to_the(power: int | np.integer) -> float:
    return np.int64((power + 1023) << 52).view(np.float64)


@_inlined
def exp(x: float) -> float:
    """2ⁿ exp(r), where x = n log 2 + r. Each half of 2ⁿ is in range even if the whole is not."""
    bounded = 750.0 if x > 750 else x if x > -750 else -750.0
    n = np.rint(bounded * (1 / math.log(2)))
    series = _polynomial(_EXP_SERIES, bounded - n * _LOG2_HIGH - n * _LOG2_LOW)
    whole = np.int32(n)
    value = series * _two_to_the(whole >> 1) * _two_to_the(whole - (whole >> 1))
    return value if x == x else x


@_inlined
def log(x: float) -> float:
    """n log 2 + 2 atanh((m − 1) / (m + 1)), where x = 2ⁿ m and m is within √2 of 1."""
    lift = 64 if x < 1e-300 else 0  # a subnormal number's exponent is not in its bits
    bits = np.float64(x * _two_to_the(lift)).view(np.int64)
    n = (bits - _ROOT_HALF_BITS) >> 52
    m = np.int64(bits - (n << 52)).view(np.float64)
    ratio = (m - 1) / (m + 1)
    value = np.int32(n - lift) * math.log(2) + 2 * ratio * _polynomial(_ATANH_SERIES, ratio * ratio)
    return (value if x < np.inf else x) if x > 0 else -np.inf if x == 0 else np.nan


@_inlined
def log1p(x: float) -> float:
    """The second term puts back what rounding 1 + x lost."""
    rounded = 1 + x
    return log(rounded) + ((x - (rounded - 1)) / rounded if 0 < rounded < np.inf else 0.0)


@_inlined
def softplus(x: float) -> float:
    return (x if x > 0 else 0.0) + log1p(exp(-abs(x)))


@_inlined
def sigmoid(x: float) -> float:
    small = exp(-abs(x))
    return (1.0 if x > 0 else small) / (1 + small)


KERNELS = {ps.exp: exp, ps.log: log, ps.log1p: log1p, ps.softplus: softplus, ps.sigmoid: sigmoid}
