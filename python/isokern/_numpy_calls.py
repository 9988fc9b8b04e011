"""NumPy's and SciPy's functions on traced values."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core, _numpy_formulas
from ._trace import refuse

Work = Callable[..., Any]

#: Their names for ours.
ALIASES = {
    "absolute": "abs",
    "arccos": "acos",
    "arccosh": "acosh",
    "arcsin": "asin",
    "arcsinh": "asinh",
    "arctan": "atan",
    "arctan2": "atan2",
    "arctanh": "atanh",
    "gammaln": "lgamma",
    "mod": "remainder",
    "power": "pow",
}

_OURS = {name for name, _, _ in _core.functions()}


def _is_float(x: Any) -> bool:
    return "float" in x._dtype_name


_FORMULAS: dict[str, Work] = {
    "positive": lambda x: x,
    "conjugate": lambda x: x,
    "fabs": lambda x: abs(x) if _is_float(x) else abs(x * 1.0),
    "reciprocal": lambda x: 1 / x if _is_float(x) else (1 / x).astype(x.dtype) * (x != 0),
    "divmod": divmod,
    "heaviside": lambda x, at_zero: np.where(x == 0, at_zero, np.maximum(np.sign(x), 0)),
    "logit": lambda p: np.log(p / (1 - p)),
    "xlogy": lambda x, y: np.where((x == 0) & ~np.isnan(y), 0, x * np.log(y)),
    "float_power": lambda x, y: x.astype("float64") ** y,
    "deg2rad": lambda x: x * (math.pi / 180),
    "radians": lambda x: x * (math.pi / 180),
    "rad2deg": lambda x: x * (180 / math.pi),
    "degrees": lambda x: x * (180 / math.pi),
}

_METHODS = {
    "sum",
    "min",
    "max",
    "argmin",
    "argmax",
    "any",
    "all",
    "mean",
    "var",
    "std",
    "dot",
    "prod",
    "cumprod",
    "cumsum",
    "take",
    "astype",
    "ravel",
    "swapaxes",
    "copy",
}


def call_ufunc(
    apply: Work, as_traced: Work, name: str, method: str, inputs: Any, options: dict[str, Any]
) -> Any:
    if method != "__call__":
        refuse(f"{name}.{method} cannot be fused; use ik.reduce or ik.scan")
    if "out" in options:
        refuse(f"{name} cannot write into an array here; use its result, and write a = a + x for a += x")
    dtype = options.pop("dtype", None)
    if options:
        refuse(f"{name} takes no {next(iter(options))} in a fused function")
    values = [as_traced(value) if dtype is None else as_traced(value).astype(dtype) for value in inputs]
    if name not in _FORMULAS and ALIASES.get(name, name) not in _OURS:
        refuse(f"isokern has no {name}; write it with the functions that it has")
    result = _FORMULAS[name](*values) if name in _FORMULAS else apply(ALIASES.get(name, name), *values)
    # NumPy gives its own scalars for Python's numbers, and those widen an array.
    return result if isinstance(result, tuple) else result.astype(result._dtype_name)


def call_function(apply: Work, as_traced: Work, name: str, arguments: Any, options: dict[str, Any]) -> Any:
    def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
        value = as_traced(fill_value).astype(a._dtype_name if dtype is None else dtype)
        return apply("where", a == a, value, value)

    def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
        return a.clip(min if a_min is None else a_min, max if a_max is None else a_max)

    def expand_dims(a: Any, axis: int) -> Any:
        return a[(slice(None),) * range(a.ndim + 1)[axis] + (None,)]

    others: dict[str, Work] = {
        "where": lambda *operands: apply("where", *operands),
        "clip": clip,
        **_numpy_formulas.FUNCTIONS,
        "full_like": full_like,
        "zeros_like": lambda a, dtype=None: full_like(a, 0, dtype),
        "ones_like": lambda a, dtype=None: full_like(a, 1, dtype),
        "expand_dims": expand_dims,
        "reshape": lambda a, shape: a.reshape(shape),
        "transpose": lambda a, axes=None: a.transpose(axes),
        "norm": lambda a, *rest, **named: a._norm(*rest, **named),
        "real": lambda a: a.real,
        "imag": lambda a: a.imag,
        "shape": lambda a: a.shape,
        "ndim": lambda a: a.ndim,
        "size": lambda a: a.size,
    }
    name = {"amin": "min", "amax": "max"}.get(name, name)
    if name in _numpy_formulas.OF_SEQUENCES:
        return _numpy_formulas.OF_SEQUENCES[name](*arguments, **options)
    if name not in _METHODS and name not in others:
        refuse(f"numpy.{name} cannot be fused; write it with element-wise functions, or call it outside")
    first, *rest = arguments or [options.pop("a")]
    if name in _METHODS:
        return getattr(as_traced(first), name)(*rest, **options)
    return others[name](as_traced(first), *rest, **options)
