"""The derivatives of the element-wise functions."""

import math
from collections.abc import Callable
from typing import Any

import isokern as ik

#: It takes a cotangent or a tangent, the function's value and its operands.
Partial = Callable[..., Any]

_LN2, _LN10 = 0.6931471805599453, 2.302585092994046
_ROOT_PI, _ROOT_2PI = math.sqrt(math.pi), math.sqrt(2 * math.pi)
# The Bernoulli numbers B(2k) / 2k.
_DIGAMMA_SERIES = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12)
_DIGAMMA_SHIFT = 10


def digamma(x: Any) -> Any:
    """By reflection, the recurrence, and the asymptotic series."""
    near = ik.where(x < 0, 1 - x, x)
    far = near + _DIGAMMA_SHIFT
    step = 1 / (far * far)
    series: Any = 0
    for coefficient in reversed(_DIGAMMA_SERIES):
        series = (series + coefficient) * step
    value = ik.log(far) - 0.5 / far - series
    for k in reversed(range(_DIGAMMA_SHIFT)):
        value = value - 1 / (near + k)
    fraction = ik.where(x < 0, x - ik.rint(x), 0.5)
    reflected = ik.where(fraction == 0, math.nan, value - math.pi / ik.tan(math.pi * fraction))
    return ik.where(x < 0, reflected, value)


def _same(g: Any, *_: Any) -> Any:
    return g


def _negated(g: Any, *_: Any) -> Any:
    return -g


def _extreme(wins: Callable[[Any, Any], Any]) -> tuple[Partial, Partial]:
    """Equal operands get a half each."""
    return (
        lambda g, y, a, b: ik.where(a == b, g / 2, ik.where(wins(a, b), g, 0)),
        lambda g, y, a, b: ik.where(a == b, g / 2, ik.where(wins(b, a), g, 0)),
    )


def _share(g: Any, side: Any, length: Any) -> Any:
    return g * (side / ik.where(length == 0, 1, length))


def _over_squares(g: Any, side: Any, a: Any, b: Any) -> Any:
    length = ik.hypot(a, b)
    return _share(_share(g, side, length), 1, length)


#: One for each operand. None stands for zero.
PARTIALS: dict[str, tuple[Partial | None, ...]] = {
    "add": (_same, _same),
    "subtract": (_same, _negated),
    "negative": (_negated,),
    "multiply": (lambda g, y, a, b: g * b, lambda g, y, a, b: g * a),
    "divide": (lambda g, y, a, b: g / b, lambda g, y, a, b: -g * (y / b)),
    "fma": (lambda g, y, a, b, c: g * b, lambda g, y, a, b, c: g * a, _same),
    "square": (lambda g, y, x: g * (2 * x),),
    "sqrt": (lambda g, y, x: g / (2 * y),),
    "rsqrt": (lambda g, y, x: g * (-0.5 * y * y * y),),
    "cbrt": (lambda g, y, x: g / (3 * y * y),),
    "pow": (
        lambda g, y, a, b: g * (b * a ** ik.where(b == 0, 0, b - 1)),
        lambda g, y, a, b: ik.where((a == 0) & (b >= 0), 0, g * (y * ik.log(a))),
    ),
    "hypot": (lambda g, y, a, b: _share(g, a, y), lambda g, y, a, b: _share(g, b, y)),
    "exp": (lambda g, y, x: g * y,),
    "exp2": (lambda g, y, x: g * (y * _LN2),),
    "expm1": (lambda g, y, x: g * ik.exp(x),),
    "log": (lambda g, y, x: g / x,),
    "log2": (lambda g, y, x: g / (x * _LN2),),
    "log10": (lambda g, y, x: g / (x * _LN10),),
    "log1p": (lambda g, y, x: g / (1 + x),),
    "logaddexp": (lambda g, y, a, b: g * ik.expit(a - b), lambda g, y, a, b: g * ik.expit(b - a)),
    "sin": (lambda g, y, x: g * ik.cos(x),),
    "cos": (lambda g, y, x: -g * ik.sin(x),),
    "tan": (lambda g, y, x: g * (1 + y * y),),
    "asin": (lambda g, y, x: g * ik.rsqrt((1 - x) * (1 + x)),),
    "acos": (lambda g, y, x: -g * ik.rsqrt((1 - x) * (1 + x)),),
    "atan": (lambda g, y, x: g / (1 + x * x),),
    "atan2": (lambda g, y, a, b: _over_squares(g, b, a, b), lambda g, y, a, b: _over_squares(g, -a, a, b)),
    "sinh": (lambda g, y, x: g * ik.cosh(x),),
    "cosh": (lambda g, y, x: g * ik.sinh(x),),
    "tanh": (lambda g, y, x: g * ((1 - y) * (1 + y)),),
    "asinh": (lambda g, y, x: g / ik.hypot(x, 1),),
    "acosh": (lambda g, y, x: g * (ik.rsqrt(x - 1) * ik.rsqrt(x + 1)),),
    "atanh": (lambda g, y, x: g / ((1 - x) * (1 + x)),),
    "erf": (lambda g, y, x: g * (2 / _ROOT_PI * ik.exp(-x * x)),),
    "erfc": (lambda g, y, x: g * (-2 / _ROOT_PI * ik.exp(-x * x)),),
    "erfinv": (lambda g, y, x: g * (_ROOT_PI / 2 * ik.exp(y * y)),),
    "ndtr": (lambda g, y, x: g * (ik.exp(-0.5 * x * x) / _ROOT_2PI),),
    "ndtri": (lambda g, y, x: g * (_ROOT_2PI * ik.exp(0.5 * y * y)),),
    "expit": (lambda g, y, x: g * (y * ik.expit(-x)),),
    "lgamma": (lambda g, y, x: g * digamma(x),),
    "abs": (lambda g, y, x: g * ik.sign(x),),
    "copysign": (lambda g, y, a, b: g * (ik.sign(a) * ik.sign(y)), None),
    "minimum": _extreme(lambda a, b: (a < b) | (a != a)),
    "maximum": _extreme(lambda a, b: (a > b) | (a != a)),
    "fmin": _extreme(lambda a, b: (a < b) | (b != b)),
    "fmax": _extreme(lambda a, b: (a > b) | (b != b)),
    "clip": (
        lambda g, y, x, low, high: ik.where((x >= low) & (x <= high), g, 0),
        lambda g, y, x, low, high: ik.where((x < low) & (low < high), g, 0),
        lambda g, y, x, low, high: ik.where((x > high) | ((x < low) & (low >= high)), g, 0),
    ),
    "where": (None, lambda g, y, c, a, b: ik.where(c, g, 0), lambda g, y, c, a, b: ik.where(c, 0, g)),
    "fmod": (_same, lambda g, y, a, b: -g * ik.rint((a - y) / b)),
    "remainder": (_same, lambda g, y, a, b: -g * (a // b)),
    "floor_divide": (None, None),
    **dict.fromkeys(("sign", "floor", "ceil", "trunc", "rint"), (None,)),
}
