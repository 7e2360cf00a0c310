"""exp and log to 14 digits, in plain arithmetic: numba cannot vectorise calls to the library's."""

import math

import numpy as np

from eesp._core.jit import inlined

_LOG_2 = math.log(2.0)
_ROOT_HALF = 0x3FE6A09E667F3BCD  # the bits of √½
_EXP_SERIES = tuple(1 / math.factorial(j) for j in range(11, -1, -1))
_LOG_SERIES = tuple(2 / j for j in range(17, 0, -2))


@inlined
def exp(x: float) -> float:
    """Zero below -300, so that products of two stay clear of the slow, denormal numbers."""
    bounded = max(x, -300.0)
    power = np.floor(bounded * (1 / _LOG_2) + 0.5)
    rest, series = bounded - power * _LOG_2, 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    scale = np.int64((np.int64(np.int32(power)) + 1023) << 52).view(np.float64)
    return series * scale if x > -300.0 else 0.0


@inlined
def log(x: float) -> float:
    """For a positive, finite number."""
    bits = np.float64(x).view(np.int64)
    power = (bits - _ROOT_HALF) >> 52
    mantissa = np.int64(bits - (power << 52)).view(np.float64)
    ratio, series = (mantissa - 1.0) / (mantissa + 1.0), 0.0
    for coefficient in _LOG_SERIES:
        series = series * (ratio * ratio) + coefficient
    return series * ratio + np.int32(power) * _LOG_2
