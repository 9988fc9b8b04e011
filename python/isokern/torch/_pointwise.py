"""Element-wise operations. Each formula has the arguments of PyTorch's schema."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch

import isokern as ik

from .._transforms.partials import digamma
from ._complex import COMPLEX
from ._kernels import each_element, expect_real, promoted
from ._table import HANDLERS, WRITES_INTO, NotCovered, handles

_Formula = Callable[..., Any]
_LN2 = 0.6931471805599453
_GELU_SLOPE, _GELU_CUBIC = math.sqrt(2 / math.pi), 0.044715
_TRIGAMMA_SHIFT = 10
_BERNOULLI_NUMBERS = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)


def _clamp(x: Any, min: Any = None, max: Any = None) -> Any:
    x = x if min is None else ik.maximum(x, min)
    return x if max is None else ik.minimum(x, max)


def _divide(x: Any, y: Any, rounding_mode: str | None = None) -> Any:
    return x / y if rounding_mode is None else x // y if rounding_mode == "floor" else ik.trunc(x / y)


def _lerp(start: Any, end: Any, weight: Any) -> Any:
    """From the nearer end, so that both are met exactly."""
    is_near = abs(weight) < 0.5
    return ik.where(is_near, start, end) + ik.where(is_near, weight, weight - 1) * (end - start)


def _round(x: Any, decimals: Any = None) -> Any:
    if decimals is None:
        return ik.rint(x)
    power = 10.0 ** abs(decimals)
    return ik.where(decimals < 0, ik.rint(x / power) * power, ik.rint(x * power) / power)


def _logit(x: Any, eps: Any = None) -> Any:
    x = x if eps is None else _clamp(x, eps, 1 - eps)
    return ik.log(x / (1 - x))


def _gelu(x: Any, approximate: str = "none") -> Any:
    if approximate == "none":
        return 0.5 * x * (1 + ik.erf(x * math.sqrt(0.5)))
    return 0.5 * x * (1 + ik.tanh(_GELU_SLOPE * (x + _GELU_CUBIC * (x * x * x))))


def _gelu_backward(g: Any, x: Any, approximate: str = "none") -> Any:
    if approximate == "none":
        return g * (0.5 * (1 + ik.erf(x * math.sqrt(0.5))) + x * ik.exp(-0.5 * (x * x)) * (_GELU_SLOPE / 2))
    t = ik.tanh(_GELU_SLOPE * (x + _GELU_CUBIC * (x * x * x)))
    return g * (0.5 * (1 + t) + 0.5 * x * (1 - t * t) * (_GELU_SLOPE * (1 + 3 * _GELU_CUBIC * (x * x))))


def _softplus(x: Any, beta: Any = 1, threshold: Any = 20) -> Any:
    return ik.where(x * beta > threshold, x, ik.log1p(ik.exp(x * beta)) / beta)


def _silu_backward(g: Any, x: Any) -> Any:
    gate = ik.expit(x)
    return g * gate * (1 + x * (1 - gate))


def _mish_backward(g: Any, x: Any) -> Any:
    gate = ik.tanh(_softplus(x))
    return g * (gate + x * ik.expit(x) * (1 - gate * gate))


def _elu(x: Any, alpha: Any = 1, scale: Any = 1, input_scale: Any = 1) -> Any:
    return ik.where(x > 0, x * scale, ik.expm1(x * input_scale) * (alpha * scale))


def _elu_backward(g: Any, alpha: Any, scale: Any, input_scale: Any, is_result: bool, x: Any) -> Any:
    slope = x + alpha * scale if is_result else alpha * scale * ik.exp(x * input_scale)
    return g * ik.where(x > 0, scale, input_scale * slope)


def log_sigmoid(x: Any) -> Any:
    return ik.minimum(x, 0) - ik.log1p(ik.exp(-abs(x)))


def _shrink_backward(g: Any, x: Any, lambd: Any) -> Any:
    return ik.where(abs(x) <= lambd, 0, g)


def _nan_to_num(x: Any, nan: Any, largest: Any, lowest: Any) -> Any:
    return ik.where(x != x, nan, ik.where(x == math.inf, largest, ik.where(x == -math.inf, lowest, x)))


#: On integers these are exact, and PyTorch runs them.
_OF_NUMBERS: dict[str, _Formula] = {
    "abs": lambda x: abs(x),
    "add": lambda x, y, alpha=None: x + y if alpha is None else x + alpha * y,
    "addcmul": lambda x, y, z, value=1: x + value * y * z,
    "clamp": _clamp,
    "clamp_max": lambda x, most: ik.minimum(x, most),
    "clamp_min": lambda x, least: ik.maximum(x, least),
    "floor_divide": lambda x, y: x // y,
    "fmax": ik.fmax,
    "fmin": ik.fmin,
    "fmod": ik.fmod,
    "hardtanh": lambda x, least=-1, most=1: _clamp(x, least, most),
    "maximum": ik.maximum,
    "minimum": ik.minimum,
    "mul": lambda x, y: x * y,
    "neg": lambda x: -x,
    "relu": lambda x: ik.maximum(x, 0),
    "remainder": ik.remainder,
    "round": _round,
    "rsub": lambda x, y, alpha=1: y - alpha * x,
    "sgn": lambda x: ik.where((x > 0) | (x < 0), ik.sign(x), 0),
    "sign": lambda x: ik.where((x > 0) | (x < 0), ik.sign(x), 0),
    "sub": lambda x, y, alpha=None: x - y if alpha is None else x - alpha * y,
    "threshold": lambda x, threshold, value: ik.where(x <= threshold, value, x),
}

#: Integers become the default dtype.
_OF_REALS: dict[str, _Formula] = {
    **{
        name: getattr(ik, name)
        for name in [
            "acos",
            "acosh",
            "asin",
            "asinh",
            "atan",
            "atan2",
            "atanh",
            "cos",
            "cosh",
            "erf",
            "erfc",
            "erfinv",
            "exp",
            "exp2",
            "expm1",
            "hypot",
            "lgamma",
            "log",
            "log10",
            "log1p",
            "log2",
            "logaddexp",
            "rsqrt",
            "sin",
            "sinh",
            "sqrt",
            "tan",
            "tanh",
        ]
    },
    "addcdiv": lambda x, y, z, value=1: x + value * y / z,
    "angle": lambda x: ik.where(x < 0, math.pi, ik.where(x != x, x, 0)),
    "deg2rad": lambda x: x * (math.pi / 180),
    "digamma": digamma,
    "frac": lambda x: x - ik.trunc(x),
    "ldexp": lambda x, exponent: x * ik.exp2(exponent),
    "lerp": _lerp,
    "logaddexp2": lambda x, y: ik.logaddexp(x * _LN2, y * _LN2) / _LN2,
    "logit": _logit,
    "rad2deg": lambda x: x * (180 / math.pi),
    "reciprocal": lambda x: 1 / x,
    "sinc": lambda x: ik.where(x == 0, 1, ik.sin(math.pi * x) / (math.pi * x)),
    "special_ndtri": ik.ndtri,
    "xlogy": lambda x, y: ik.where((x == 0) & (y == y), 0, x * ik.log(y)),
    # Activations, each with its backward pass
    "_prelu_kernel": lambda x, slope: ik.where(x > 0, x, x * slope),
    "celu": lambda x, alpha=1: _elu(x, alpha, 1, 1 / alpha),
    "elu": _elu,
    "elu_backward": _elu_backward,
    "gelu": _gelu,
    "gelu_backward": _gelu_backward,
    "hardshrink": lambda x, lambd=0.5: _shrink_backward(x, x, lambd),
    "hardshrink_backward": _shrink_backward,
    "hardsigmoid": lambda x: _clamp(x + 3, 0, 6) / 6,
    "hardsigmoid_backward": lambda g, x: ik.where(abs(x) < 3, g / 6, 0),
    "hardswish": lambda x: x * _clamp(x + 3, 0, 6) / 6,
    "hardswish_backward": lambda g, x: ik.where(x <= -3, 0, ik.where(x < 3, g * (x / 3 + 0.5), g)),
    "hardtanh_backward": lambda g, x, least, most: ik.where((x <= least) | (x >= most), 0, g),
    "leaky_relu": lambda x, slope=0.01: ik.where(x > 0, x, x * slope),
    "leaky_relu_backward": lambda g, x, slope, _: ik.where(x > 0, g, g * slope),
    "mish": lambda x: x * ik.tanh(_softplus(x)),
    "mish_backward": _mish_backward,
    "sigmoid": ik.expit,
    "sigmoid_backward": lambda g, y: g * (1 - y) * y,
    "silu": lambda x: x * ik.expit(x),
    "silu_backward": _silu_backward,
    "softplus": _softplus,
    "softplus_backward": lambda g, x, beta, threshold: ik.where(
        x * beta > threshold, g, g * ik.expit(x * beta)
    ),
    "softshrink": lambda x, lambd=0.5: ik.where(abs(x) <= lambd, 0, x - ik.copysign(lambd, x)),
    "softshrink_backward": _shrink_backward,
    "tanh_backward": lambda g, y: g * (1 - y * y),
    "threshold_backward": lambda g, x, threshold: ik.where(x <= threshold, 0, g),
}

_CHOICES = {"approximate": ("none", "tanh"), "rounding_mode": ("floor", "trunc")}
_KEEP_DTYPES = ("hardtanh", "threshold")

#: Powers that products and roots give faster.
_POWERS: dict[float, _Formula] = {
    2: lambda x, _: x * x,
    3: lambda x, _: x * x * x,
    0.5: lambda x, _: ik.sqrt(x),
    -0.5: lambda x, _: ik.rsqrt(x),
    -1: lambda x, _: 1 / x,
    -2: lambda x, _: 1 / (x * x),
}


def _pointwise(
    name: str, formula: _Formula, needs_floats: bool, *operands: Any, into: Any = None, **named: Any
) -> Any:
    tensors = [each for each in operands if isinstance(each, torch.Tensor)]
    has_bad_choice = any(
        isinstance(value, str) and value not in _CHOICES[key] for key, value in named.items()
    )
    if has_bad_choice or (name == "clamp" and all(each is None for each in operands[1:])):
        return NotImplemented
    if not tensors:
        # Autograd gives a tensor that was a number back as one.
        return _pointwise(name, formula, needs_floats, torch.tensor(operands[0]), *operands[1:], **named)
    dtype = promoted(operands if name not in _KEEP_DTYPES else (), tensors)
    if dtype.is_complex:
        if name not in COMPLEX or named.get("rounding_mode"):
            raise NotCovered("of complex numbers")
        return COMPLEX[name](dtype, *operands, **named)
    if not dtype.is_floating_point:
        if not needs_floats:
            return NotImplemented
        dtype = torch.get_default_dtype()
    return each_element(formula, dtype, *operands, into=into, **named)


for _formulas, _needs_floats in ((_OF_NUMBERS, False), (_OF_REALS, True)):
    HANDLERS.update(
        {
            name: functools.partial(_pointwise, name, formula, _needs_floats)
            for name, formula in _formulas.items()
        }
    )
WRITES_INTO.update(_OF_NUMBERS, _OF_REALS, ("div", "pow"))


@handles("div")
def _div(x: Any, y: Any, **options: Any) -> Any:
    return _pointwise("div", _divide, options.get("rounding_mode") is None, x, y, **options)


@handles("pow")
def _pow(x: Any, exponent: Any, **options: Any) -> Any:
    formula = _POWERS.get(exponent, ik.pow) if isinstance(exponent, (int, float)) else ik.pow
    return _pointwise("pow", formula, False, x, exponent, **options)


@handles("nan_to_num")
def _replace_specials(x: Any, nan: Any = None, posinf: Any = None, neginf: Any = None) -> Any:
    expect_real(x)
    if not x.is_floating_point():
        return NotImplemented
    most = torch.finfo(x.dtype).max
    return each_element(
        _nan_to_num,
        x.dtype,
        x,
        nan or 0.0,
        most if posinf is None else posinf,
        -most if neginf is None else neginf,
    )


def _trigamma(x: Any) -> Any:
    """By reflection, the recurrence, and the asymptotic series."""
    near = ik.where(x < 0.5, 1 - x, x)
    step = 1 / (near + _TRIGAMMA_SHIFT)
    series: Any = 0
    for coefficient in reversed(_BERNOULLI_NUMBERS):
        series = (series + coefficient) * (step * step)
    value = step * (1 + step / 2 + series)
    for k in reversed(range(_TRIGAMMA_SHIFT)):
        value = value + 1 / ik.square(near + k)
    return ik.where(x < 0.5, ik.square(math.pi / ik.sin(math.pi * (x - ik.rint(x)))) - value, value)


@handles("polygamma")
def _polygamma(order: int, x: Any) -> Any:
    if order not in (0, 1):
        raise NotCovered("past the first order")
    return _pointwise("polygamma", _trigamma if order else digamma, True, x)


def _gated(x: Any, gate: Any) -> Any:
    return x * ik.expit(gate)


@handles("glu")
def _glu(x: Any, dim: int = -1) -> Any:
    return NotImplemented if x.shape[dim] % 2 else each_element(_gated, x.dtype, *x.chunk(2, dim))


def _log_sigmoid_slope(g: Any, x: Any) -> Any:
    return g * ik.expit(-x)


@handles("log_sigmoid_forward")
def _log_sigmoid_forward(x: Any) -> Any:
    return each_element(log_sigmoid, x.dtype, x), x.new_empty(0)


@handles("log_sigmoid_backward")
def _log_sigmoid_backward(g: Any, x: Any, _: Any) -> Any:
    return each_element(_log_sigmoid_slope, x.dtype, g, x)


def _of_slope(g: Any, x: Any) -> Any:
    return ik.where(x > 0, 0, g * x)


@handles("_prelu_kernel_backward")
def _prelu_backward(g: Any, x: Any, slope: Any) -> Any:
    return each_element(_OF_REALS["leaky_relu_backward"], x.dtype, g, x, slope, None), each_element(
        _of_slope, x.dtype, g, x
    )
