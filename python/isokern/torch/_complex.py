"""The element-wise operations on complex numbers that spectra and rotations need."""

import functools
from collections.abc import Callable
from typing import Any

import torch

import isokern as ik

from ._kernels import each_element
from ._table import NotCovered, handles


def _on_parts(formulas: tuple[Callable[..., Any], ...], dtype: Any, *operands: Any, **named: Any) -> Any:
    """A formula takes the real and the imaginary part of each operand. Two give a complex result."""
    operands = (*operands, *(value for value in named.values() if value is not None))
    parts = []
    for operand in operands:
        is_real = isinstance(operand, torch.Tensor) and not operand.is_complex()
        parts += [operand, 0] if is_real else [operand.real, operand.imag]
    results = [each_element(formula, dtype.to_real(), *parts) for formula in formulas]
    return torch.complex(*torch.broadcast_tensors(*results)) if len(results) == 2 else results[0]


def _real_product(a: Any, b: Any, c: Any, d: Any) -> Any:
    return a * c - b * d


def _imaginary_product(a: Any, b: Any, c: Any, d: Any) -> Any:
    return a * d + b * c


def _quotient(a: Any, b: Any, c: Any, d: Any) -> Any:
    """The real part. The divisor is scaled, so that its square cannot overflow."""
    size = ik.maximum(abs(c), abs(d))
    c, d = c / size, d / size
    return (a * c + b * d) / (c * c + d * d) / size


def _direction(part: Any, a: Any, b: Any) -> Any:
    return ik.where((a == 0) & (b == 0), 0, part / ik.hypot(a, b))


_FORMULAS: dict[str, tuple[Callable[..., Any], ...]] = {
    "abs": (ik.hypot,),
    "angle": (lambda a, b: ik.atan2(b, a),),
    "add": (
        lambda a, b, c, d, *alpha: a + (_real_product(c, d, *alpha) if alpha else c),
        lambda a, b, c, d, *alpha: b + (_imaginary_product(c, d, *alpha) if alpha else d),
    ),
    "sub": (
        lambda a, b, c, d, *alpha: a - (_real_product(c, d, *alpha) if alpha else c),
        lambda a, b, c, d, *alpha: b - (_imaginary_product(c, d, *alpha) if alpha else d),
    ),
    "neg": (lambda a, b: -a, lambda a, b: -b),
    "mul": (_real_product, _imaginary_product),
    "div": (_quotient, lambda a, b, c, d: _quotient(b, -a, c, d)),
    "reciprocal": (lambda c, d: _quotient(1, 0, c, d), lambda c, d: _quotient(0, -1, c, d)),
    "sgn": (lambda a, b: _direction(a, a, b), lambda a, b: _direction(b, a, b)),
    "exp": (lambda a, b: ik.exp(a) * ik.cos(b), lambda a, b: ik.exp(a) * ik.sin(b)),
}

#: Each takes the result's dtype before the operation's arguments.
COMPLEX: dict[str, Callable[..., Any]] = {
    name: functools.partial(_on_parts, formulas) for name, formulas in _FORMULAS.items()
}

_POLAR = (lambda size, angle: size * ik.cos(angle), lambda size, angle: size * ik.sin(angle))


@handles("polar")
def _polar(size: Any, angle: Any) -> Any:
    if size.dtype not in (torch.float32, torch.float64):
        raise NotCovered("of halves")
    return torch.complex(*(each_element(formula, size.dtype, size, angle) for formula in _POLAR))
