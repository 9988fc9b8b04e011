"""Written by `make format` from the core's table of element-wise functions."""

from .typing import ArrayLike, ArrayT, DeviceLike

def abs(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The absolute value. That of the lowest integer wraps to itself."""

def absolute(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The absolute value. That of the lowest integer wraps to itself."""

def acos(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The inverse cosine, from 0 to pi."""

def acosh(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The inverse hyperbolic cosine."""

def add(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x + y."""

def arccos(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The inverse cosine, from 0 to pi."""

def arccosh(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The inverse hyperbolic cosine."""

def arcsin(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The inverse sine, from -pi / 2 to pi / 2."""

def arcsinh(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The inverse hyperbolic sine."""

def arctan(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The inverse tangent, from -pi / 2 to pi / 2."""

def arctan2(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The angle, from -pi to pi, of the point x up and y across."""

def arctanh(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The inverse hyperbolic tangent."""

def asin(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The inverse sine, from -pi / 2 to pi / 2."""

def asinh(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The inverse hyperbolic sine."""

def atan(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The inverse tangent, from -pi / 2 to pi / 2."""

def atan2(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The angle, from -pi to pi, of the point x up and y across."""

def atanh(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The inverse hyperbolic tangent."""

def bitwise_and(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x & y."""

def bitwise_or(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x | y."""

def bitwise_xor(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x ^ y."""

def cbrt(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The cube root."""

def ceil(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The least whole number that is not below x."""

def clip(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], z: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """minimum(maximum(x, y), z)."""

def copysign(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The magnitude of x with the sign of y."""

def cos(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The cosine of an angle in radians."""

def cosh(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The hyperbolic cosine."""

def divide(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x / y."""

def equal(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x == y."""

def erf(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The error function."""

def erfc(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """1 - erf(x), with all its digits in the tail."""

def erfinv(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The inverse of erf."""

def exp(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """e to the power x."""

def exp2(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """2 to the power x."""

def expit(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The logistic function, 1 / (1 + exp(-x))."""

def expm1(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """exp(x) - 1, with all its digits near 0."""

def floor(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The greatest whole number that is not above x."""

def floor_divide(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x // y."""

def fma(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], z: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x times y plus z, rounded once."""

def fmax(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The greater, where a number wins over NaN."""

def fmin(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The lesser, where a number wins over NaN."""

def fmod(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The remainder with the sign of x."""

def gammaln(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The logarithm of the gamma function's absolute value."""

def greater(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x > y."""

def greater_equal(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x >= y."""

def hypot(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """sqrt(x * x + y * y), without overflow or underflow on the way."""

def invert(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """~x."""

def isfinite(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """Whether x is neither NaN nor an infinity."""

def isinf(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """Whether x is an infinity."""

def isnan(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """Whether x is NaN."""

def left_shift(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x << y, which is 0 if y is negative or past the width."""

def less(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x < y."""

def less_equal(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x <= y."""

def lgamma(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The logarithm of the gamma function's absolute value."""

def log(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The natural logarithm."""

def log10(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The logarithm to base 10."""

def log1p(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """log(1 + x), with all its digits near 0."""

def log2(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The logarithm to base 2."""

def logaddexp(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """log(exp(x) + exp(y)), without overflow on the way."""

def logical_and(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """Whether neither is 0."""

def logical_not(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """Whether x is 0."""

def logical_or(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """Whether either is not 0."""

def logical_xor(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """Whether just one is not 0."""

def maximum(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The greater. NaN wins, and of equals the first."""

def minimum(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The lesser. NaN wins, and of equals the first."""

def mod(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x % y, with the sign of y."""

def multiply(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x * y."""

def ndtr(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The probability that a standard normal number is below x."""

def ndtri(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The inverse of ndtr: the standard normal quantile."""

def negative(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """-x."""

def not_equal(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x != y."""

def pow(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x to the power y."""

def power(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x to the power y."""

def remainder(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x % y, with the sign of y."""

def right_shift(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x >> y, which is the sign if y is negative or past the width."""

def rint(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The nearest whole number, and of two the even one."""

def rsqrt(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """1 / sqrt(x)."""

def sign(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """-1, 0 or 1, and NaN for NaN."""

def signbit(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """Whether the sign is set, as it is for -0."""

def sin(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The sine of an angle in radians."""

def sinh(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The hyperbolic sine."""

def sqrt(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The square root, correctly rounded."""

def square(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x times x."""

def subtract(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x - y."""

def tan(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The tangent of an angle in radians."""

def tanh(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """The hyperbolic tangent."""

def trunc(x: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """x without its fraction."""

def where(x: ArrayLike[ArrayT], y: ArrayLike[ArrayT], z: ArrayLike[ArrayT], /, out: ArrayT | None = None, *, device: DeviceLike | None = None) -> ArrayT:
    """y where x holds, and z elsewhere."""
