"""exp, log and pow as short vector polynomials, since calls to libm do not vectorise."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from backend.engine.values import F32, F64, I32, I64, Value

FULL_DIGITS = 15
FULL_REACH = 708.0
# Within this, the slope of a steep 1/(1 + exp) is never ∞ · 0.
SAFE_REACH = 300.0
SINGLE_REACH = 87.0
_LN2 = math.log(2)
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first has few bits
# For each type: the integer as wide, the bits of its fraction, and the bias of its exponent.
_FORMATS = {F64: (I64, 52, 1023), F32: (I32, 23, 127)}
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


def exp(x: Value, digits: int = FULL_DIGITS, reach: float = FULL_REACH) -> Value:
    """Good to about `digits` digits, exact in value and slope at 0, and level past ±`reach`."""
    x = x.at_least(-reach).at_most(reach)
    integer, fraction_bits, bias = _FORMATS[x.element]
    rounder = 1.5 * 2**fraction_bits + bias  # adding it leaves the nearest integer in the low bits
    shifted = x * (1 / _LN2) + rounder
    power = shifted - rounder
    r = x - power * _LN2_HIGH - power * _LN2_LOW if digits > 12 else x - power * _LN2
    scale = (shifted.bits_as(integer) << fraction_bits).bits_as(x.element)
    return _polynomial(r, (1.0, 1.0, *_exp_tail(digits))) * scale


def log(x: Value, digits: int = FULL_DIGITS) -> Value:
    # x = 2^power · mantissa, with the mantissa between √½ and √2.
    biased = (x.bits_as(I64) + ((1023 << 52) - _SQRT_HALF_BITS)) >> 52
    mantissa = (x.bits_as(I64) - ((biased - 1023) << 52)).bits_as(F64)
    power = (biased | 0x4330000000000000).bits_as(F64) - (2.0**52 + 1023)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    result = power * _LN2 + s * _polynomial(s * s, (2.0, *_log_tail(digits)))
    exceptional = x.equals(0.0).select(-math.inf, (x > 0.0).select(x, math.nan))
    return ((x > 0.0) & (x < math.inf)).select(result, exceptional)


def power(base: Value, exponent: Value, digits: int = FULL_DIGITS) -> Value:
    """As C's pow: a negative base needs a whole exponent."""
    size = exp(exponent * log(abs(base), digits), digits)
    half = exponent * 0.5
    signed = half.intrinsic("floor").equals(half).select(size, -size)
    of_negative = exponent.intrinsic("floor").equals(exponent).select(signed, math.nan)
    return exponent.equals(0.0).select(1.0, (base < 0.0).select(of_negative, size))


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Horner's rule in x², on pairs of terms: half the latency for one more product."""
    square = x * x
    result = x.like(coefficients[-1]) if len(coefficients) % 2 else None
    for index in reversed(range(0, len(coefficients) - 1, 2)):
        pair = x * coefficients[index + 1] + coefficients[index]
        result = pair if result is None else result.intrinsic("fmuladd", square, pair)
    assert result is not None
    return result


@cache
def _exp_tail(digits: int) -> tuple[float, ...]:
    """(e^r − 1 − r)/r², for r within ±½ ln 2."""
    series = [1 / math.factorial(n + 2) for n in range(20)]
    return _economise(series, -_LN2 / 2, _LN2 / 2, lambda r: r * r, digits)


@cache
def _log_tail(digits: int) -> tuple[float, ...]:
    """(2·artanh(s)/s − 2)/s², as a function of s²."""
    series = [2 / (2 * n + 3) for n in range(14)]
    return _economise(series, 0.0, (3 - 2 * math.sqrt(2)) ** 2, lambda z: z / 2, digits)


def _economise(
    series: Sequence[float], low: float, high: float, weight: Callable[[float], float], digits: int
) -> tuple[float, ...]:
    """Drop the Chebyshev terms of a power series that are too small to matter."""
    chebyshev = np.polynomial.Polynomial(series).convert([low, high], np.polynomial.Chebyshev)
    kept = chebyshev.trim(10.0**-digits / weight(high) / 4)
    return tuple(kept.convert(kind=np.polynomial.Polynomial).coef.real.tolist())
