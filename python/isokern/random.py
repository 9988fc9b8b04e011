"""Random numbers that depend on a seed and an index alone, with the same bits on every device.

Element i of an array, in C order, is what the function's ``_at`` form gives for the index ``start + i``. So
``start`` continues a stream, on any device or rank. A seed is any number from 0 to 2**64 - 1, and two calls
with one seed give the same numbers.

Every function works alone and inside a fused function, where its numbers take no memory. Seeds, indices and
parameters may be arrays, which broadcast. ``device`` and ``out`` are as in :func:`isokern.scan`, and on a GPU
that the call names the result is a :class:`isokern.GpuArray`.

>>> ik.random.integers(4, 10, seed=7), ik.random.integers_at(7, [3, 0], 10)
(array([0, 1, 1, 7]), array([7, 0]))
"""

from typing import Any

import numpy as np

from . import _core
from ._arguments import integer
from ._dtypes import dtype_name
from ._elementwise import take
from ._errors import InvalidArgument
from ._fuse import Fused
from ._trace import active_trace, current
from ._traced import Traced, record

__all__ = [
    "bits",
    "bits_at",
    "integers",
    "integers_at",
    "normal",
    "normal_at",
    "permutation",
    "permutation_at",
    "sobol",
    "sobol_at",
    "uniform",
    "uniform_at",
]

_NUMBERS = (int, float, np.integer, np.floating)


@Fused
def _fused(variate: str, dtype: str | None, shape: tuple[Any, ...] | None, *operands: Any) -> Traced:
    trace = active_trace()
    nodes = [trace.node_of(operand) for operand in operands]
    if shape is None:
        return Traced(trace, trace.graph.draws_at(variate, dtype, nodes))
    extents = [trace.node_of(extent) for extent in shape]
    return Traced(trace, trace.graph.draws_of_shape(variate, dtype, nodes, extents))


def _draw(variate: str, shape: Any, operands: tuple[Any, ...], dtype: Any, device: Any, out: Any) -> Any:
    """Without a shape, the second operand is the index. With one, it is the start."""
    if shape is not None and current.trace is None and all(isinstance(each, _NUMBERS) for each in operands):
        return _core.draw(variate, shape, operands, dtype, device, out)
    if any(operand is None for operand in operands):
        raise InvalidArgument("random numbers need a seed and parameters that are numbers, not None")
    dtype = getattr(out, "dtype", None) if dtype is None else dtype
    name = None if dtype is None else dtype_name(dtype)
    return _fused(variate, name, shape, *operands, device=device, out=out)


def _rank_of(value: Any) -> int:
    if isinstance(value, _NUMBERS):
        return 0
    return int(value.ndim if hasattr(value, "ndim") else np.ndim(value))


def _shape_of(shape: Any, out: Any) -> tuple[Any, ...]:
    if shape is None:
        return tuple(getattr(out, "shape", ()))
    return tuple(shape) if isinstance(shape, (tuple, list)) or _rank_of(shape) > 0 else (shape,)


def _unless_standard(first: Any, second: Any) -> tuple[Any, ...]:
    """Parameters that change nothing need no arithmetic."""
    is_standard = isinstance(first, _NUMBERS) and isinstance(second, _NUMBERS) and (first, second) == (0, 1)
    return () if is_standard else (first, second)


def _integers_between(low: Any, high: Any, endpoint: bool) -> tuple[str, tuple[Any, Any]]:
    if high is None:
        low, high = 0, low
    # No dtype holds this bound.
    if isinstance(high, int) and high == 2**64 and not endpoint:
        high, endpoint = high - 1, True
    return "closed_integers" if endpoint else "integers", (low, high)


def bits(
    shape: Any = None,
    *,
    seed: Any = 1,
    start: Any = 0,
    dtype: Any = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """Unsigned integers, all equally likely. They are uint32 unless ``dtype`` or ``out`` says otherwise."""
    return _draw("bits", _shape_of(shape, out), (seed, start), dtype, device, out)


def bits_at(seed: Any, index: Any, *, dtype: Any = None, device: str | None = None, out: Any = None) -> Any:
    """The numbers of :func:`bits` at these indices."""
    return _draw("bits", None, (seed, index), dtype, device, out)


def uniform(
    shape: Any = None,
    *,
    low: Any = 0.0,
    high: Any = 1.0,
    seed: Any = 1,
    start: Any = 0,
    dtype: Any = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """``low + (high - low) * u``, for u from 0 up to 1, which is excluded.

    It is float64 unless ``dtype`` or ``out`` says otherwise. As in NumPy, rounding may give ``high`` itself
    if the bounds are not 0 and 1.
    """
    operands = (seed, start, *_unless_standard(low, high))
    return _draw("uniform", _shape_of(shape, out), operands, dtype, device, out)


def uniform_at(
    seed: Any,
    index: Any,
    *,
    low: Any = 0.0,
    high: Any = 1.0,
    dtype: Any = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """The numbers of :func:`uniform` at these indices."""
    return _draw("uniform", None, (seed, index, *_unless_standard(low, high)), dtype, device, out)


def normal(
    shape: Any = None,
    *,
    loc: Any = 0.0,
    scale: Any = 1.0,
    seed: Any = 1,
    start: Any = 0,
    dtype: Any = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """``loc + scale * z``, for a standard normal z. The dtype is as in :func:`uniform`."""
    operands = (seed, start, *_unless_standard(loc, scale))
    return _draw("normal", _shape_of(shape, out), operands, dtype, device, out)


def normal_at(
    seed: Any,
    index: Any,
    *,
    loc: Any = 0.0,
    scale: Any = 1.0,
    dtype: Any = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """The numbers of :func:`normal` at these indices."""
    return _draw("normal", None, (seed, index, *_unless_standard(loc, scale)), dtype, device, out)


def integers(
    shape: Any,
    low: Any = 0,
    high: Any = None,
    *,
    endpoint: bool = False,
    seed: Any = 1,
    start: Any = 0,
    dtype: Any = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """Integers from ``low`` up to ``high``, or from 0 up to ``low``, without bias.

    The upper bound is excluded unless ``endpoint`` is set. They are int64 unless ``dtype`` or ``out`` says
    otherwise, and the same in every dtype. Where arrays of bounds give an empty range, the result is ``low``.
    """
    variate, bounds = _integers_between(low, high, endpoint)
    return _draw(variate, _shape_of(shape, out), (seed, start, *bounds), dtype, device, out)


def integers_at(
    seed: Any,
    index: Any,
    low: Any = 0,
    high: Any = None,
    *,
    endpoint: bool = False,
    dtype: Any = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """The numbers of :func:`integers` at these indices."""
    variate, bounds = _integers_between(low, high, endpoint)
    return _draw(variate, None, (seed, index, *bounds), dtype, device, out)


@Fused
def _shuffled(items: Any, axis: str, mode: str, seed: Any, start: Any, size: Any) -> Any:
    order = permutation(record("extent", items, int(axis)), seed=seed, start=start, size=size)
    return take(items, order, int(axis), mode=mode)


def permutation(
    n: Any,
    axis: int = 0,
    *,
    size: Any = None,
    seed: Any = 1,
    start: Any = 0,
    dtype: Any = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """The numbers below ``n`` in a random order, or for an array, its items along ``axis``.

    ``start`` and ``size`` choose a part of that order, which costs no more than the part. So ``size`` alone
    draws without replacement.

    >>> ik.random.permutation(5, seed=7), ik.random.permutation(10**12, size=2)
    (array([1, 0, 4, 3, 2]), array([879017513418, 542984758391]))
    """
    if _rank_of(n) > 0:
        if dtype is not None:
            raise InvalidArgument("permutation: an array's items keep their dtype; convert them with astype")
        # The indices are in range. Clipping does not wait to know it, but needs an item to clip to.
        mode = "clip" if isinstance(n, Traced) or 0 not in np.shape(n) else "raise"
        constant_axis = str(integer("axis", axis, 32))
        return _shuffled(n, constant_axis, mode, seed, start, size, device=device, out=out)
    if not isinstance(n, Traced):
        n = integer("n", n)
    if size is None:
        start = start if isinstance(start, Traced) else integer("start", start)
        # The core says what is wrong if nothing is left.
        size = (n - start) * (n >= start)
    return _draw("permutation", (size,), (seed, start, n), dtype, device, out)


def permutation_at(
    seed: Any, index: Any, n: Any, *, dtype: Any = None, device: str | None = None, out: Any = None
) -> Any:
    """The numbers of :func:`permutation` at these indices. One that is out of range stays as it is."""
    return _draw("permutation", None, (seed, index, n), dtype, device, out)


def sobol(
    shape: Any = None,
    *,
    scramble: bool = True,
    seed: Any = 1,
    start: Any = 0,
    dtype: Any = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """Sobol points, in the shape (points, dimensions). ``start`` counts points.

    There are 2**32 points of 1111 dimensions, most even in runs of 2**k that start at a multiple of that.
    Scrambled ones are never 0 or 1. The others are SciPy's.

    >>> ik.random.sobol((3, 2), scramble=False, start=1)
    array([[0.5 , 0.5 ],
           [0.75, 0.25],
           [0.25, 0.75]])
    """
    variate = "sobol" if scramble else "unscrambled_sobol"
    return _draw(variate, _shape_of(shape, out), (seed, start), dtype, device, out)


def sobol_at(
    seed: Any,
    index: Any,
    dimension: Any = 0,
    *,
    scramble: bool = True,
    dtype: Any = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """Coordinates of the points of :func:`sobol`. In an array, those past the last are NaN."""
    variate = "sobol" if scramble else "unscrambled_sobol"
    return _draw(variate, None, (seed, index, dimension), dtype, device, out)
