"""Random numbers that depend on a seed and an index alone, with the same bits on the CPU, CUDA and OpenCL.

Element i of an array, in C order, is what the function's ``_at`` form gives for the index ``start + i``. So
``start`` continues a stream, on any device or rank. A seed is any number from 0 to 2**64 - 1, and two calls
with one seed give the same numbers.

Every function works alone and inside a fused function, where its numbers take no memory. Seeds, indices and
parameters may be arrays, which broadcast. ``device`` and ``out`` are as in :func:`isokern.scan`, and on a GPU
that the call names the result is a :class:`isokern.GpuArray`.

>>> ik.random.integers(4, 10, seed=7), ik.random.integers_at(7, [3, 0], 10)
(array([0, 1, 1, 7]), array([7, 0]))
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from ._arguments import integer
from ._dtypes import dtype_name
from ._elementwise import take
from ._errors import InvalidArgument
from ._fuse import Fused
from ._gpu_array import GpuArray
from ._trace import active_trace, current
from ._traced import TakeMode, Traced, record
from ._tracers import untraced
from .typing import ArrayLike, ArrayT, DeviceLike, DTypeLike, Host, KindT, NumPyArray, OwnArray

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

#: One length or several. Inside a fused function they may be traced.
Shape = (
    int | np.integer[Any] | NumPyArray | OwnArray[KindT] | Sequence[int | np.integer[Any] | OwnArray[KindT]]
)

_draw_call = untraced("draw")
_NUMBERS = (int, float, np.integer, np.floating)


@Fused
def _fused(variate: str, dtype: str | None, shape: tuple[Any, ...] | None, *operands: Any) -> Traced:
    trace = active_trace()
    nodes = [trace.node_of(operand) for operand in operands]
    if shape is None:
        return Traced(trace, trace.graph.draws_at(variate, dtype, nodes))
    extents = [trace.node_of(extent) for extent in shape]
    return Traced(trace, trace.graph.draws_of_shape(variate, dtype, nodes, extents))


def _draw(
    variate: str, shape: Any, operands: tuple[Any, ...], dtype: Any, device: Any, out: ArrayT | None
) -> ArrayT:
    """Without a shape, the second operand is the index. With one, it is the start."""
    if shape is not None and current.trace is None and all(isinstance(each, _NUMBERS) for each in operands):
        return _draw_call(variate, shape, operands, dtype, device, out)
    if any(operand is None for operand in operands):
        raise InvalidArgument("random numbers need a seed and parameters that are numbers, not None")
    dtype = getattr(out, "dtype", None) if dtype is None else dtype
    name = None if dtype is None else dtype_name(dtype)
    result: ArrayT = _fused(variate, name, shape, *operands, device=device, out=out)
    return result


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


@overload
def bits(
    shape: Shape[ArrayT] | None = None,
    *,
    seed: ArrayLike[ArrayT] = 1,
    start: ArrayLike[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: Host | None = None,
    out: ArrayT | None = None,
) -> ArrayT: ...
@overload
def bits(
    shape: Shape[ArrayT] | None = None,
    *,
    seed: ArrayLike[ArrayT] = 1,
    start: ArrayLike[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT | GpuArray: ...
def bits(
    shape: Shape[ArrayT] | None = None,
    *,
    seed: ArrayLike[ArrayT] = 1,
    start: ArrayLike[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT | GpuArray:
    """An array of random unsigned integers, all equally likely.

    They are uint32 unless ``dtype`` or ``out`` says otherwise. The other arguments are as in :func:`uniform`.
    """
    return _draw("bits", _shape_of(shape, out), (seed, start), dtype, device, out)


def bits_at(
    seed: ArrayLike[ArrayT],
    index: ArrayLike[ArrayT],
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The numbers at ``index`` in the stream that :func:`bits` gives for ``seed``.

    The arguments broadcast, and the result has their shape.
    """
    return _draw("bits", None, (seed, index), dtype, device, out)


@overload
def uniform(
    shape: Shape[ArrayT] | None = None,
    *,
    low: ArrayLike[ArrayT] = 0.0,
    high: ArrayLike[ArrayT] = 1.0,
    seed: ArrayLike[ArrayT] = 1,
    start: ArrayLike[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: Host | None = None,
    out: ArrayT | None = None,
) -> ArrayT: ...
@overload
def uniform(
    shape: Shape[ArrayT] | None = None,
    *,
    low: ArrayLike[ArrayT] = 0.0,
    high: ArrayLike[ArrayT] = 1.0,
    seed: ArrayLike[ArrayT] = 1,
    start: ArrayLike[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT | GpuArray: ...
def uniform(
    shape: Shape[ArrayT] | None = None,
    *,
    low: ArrayLike[ArrayT] = 0.0,
    high: ArrayLike[ArrayT] = 1.0,
    seed: ArrayLike[ArrayT] = 1,
    start: ArrayLike[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT | GpuArray:
    """An array of random numbers that are spread evenly from ``low`` up to ``high``.

    Each is ``low + (high - low) * u``, for u from 0 up to 1, which is excluded. As in NumPy, rounding may
    give ``high`` itself if the bounds are not 0 and 1.

    Args:
        shape: One length or a tuple of them. Unless given, it is that of ``out``, or else there is one
            number.
        seed: Chooses the stream of numbers.
        start: The index in that stream of the first number.
        dtype: Unless given, it is that of ``out``, or else float64.
        device: Where to compute. If it names a GPU, the result is a :class:`isokern.GpuArray`.
        out: Takes the result.

    >>> whole = ik.random.uniform(4, seed=7)
    >>> bool((whole[2:] == ik.random.uniform(2, seed=7, start=2)).all())
    True
    """
    operands = (seed, start, *_unless_standard(low, high))
    return _draw("uniform", _shape_of(shape, out), operands, dtype, device, out)


def uniform_at(
    seed: ArrayLike[ArrayT],
    index: ArrayLike[ArrayT],
    *,
    low: ArrayLike[ArrayT] = 0.0,
    high: ArrayLike[ArrayT] = 1.0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The numbers at ``index`` in the stream that :func:`uniform` gives for ``seed``.

    The arguments broadcast, and the result has their shape.
    """
    return _draw("uniform", None, (seed, index, *_unless_standard(low, high)), dtype, device, out)


@overload
def normal(
    shape: Shape[ArrayT] | None = None,
    *,
    loc: ArrayLike[ArrayT] = 0.0,
    scale: ArrayLike[ArrayT] = 1.0,
    seed: ArrayLike[ArrayT] = 1,
    start: ArrayLike[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: Host | None = None,
    out: ArrayT | None = None,
) -> ArrayT: ...
@overload
def normal(
    shape: Shape[ArrayT] | None = None,
    *,
    loc: ArrayLike[ArrayT] = 0.0,
    scale: ArrayLike[ArrayT] = 1.0,
    seed: ArrayLike[ArrayT] = 1,
    start: ArrayLike[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT | GpuArray: ...
def normal(
    shape: Shape[ArrayT] | None = None,
    *,
    loc: ArrayLike[ArrayT] = 0.0,
    scale: ArrayLike[ArrayT] = 1.0,
    seed: ArrayLike[ArrayT] = 1,
    start: ArrayLike[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT | GpuArray:
    """An array of normal random numbers with the mean ``loc`` and the standard deviation ``scale``.

    Each is ``loc + scale * z``, for a standard normal z. The other arguments are as in :func:`uniform`.

    >>> ik.random.normal((2, 3), seed=7, dtype="float32").shape
    (2, 3)
    """
    operands = (seed, start, *_unless_standard(loc, scale))
    return _draw("normal", _shape_of(shape, out), operands, dtype, device, out)


def normal_at(
    seed: ArrayLike[ArrayT],
    index: ArrayLike[ArrayT],
    *,
    loc: ArrayLike[ArrayT] = 0.0,
    scale: ArrayLike[ArrayT] = 1.0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The numbers at ``index`` in the stream that :func:`normal` gives for ``seed``.

    The arguments broadcast, and the result has their shape.
    """
    return _draw("normal", None, (seed, index, *_unless_standard(loc, scale)), dtype, device, out)


@overload
def integers(
    shape: Shape[ArrayT] | None,
    low: ArrayLike[ArrayT] = 0,
    high: ArrayLike[ArrayT] | None = None,
    *,
    endpoint: bool = False,
    seed: ArrayLike[ArrayT] = 1,
    start: ArrayLike[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: Host | None = None,
    out: ArrayT | None = None,
) -> ArrayT: ...
@overload
def integers(
    shape: Shape[ArrayT] | None,
    low: ArrayLike[ArrayT] = 0,
    high: ArrayLike[ArrayT] | None = None,
    *,
    endpoint: bool = False,
    seed: ArrayLike[ArrayT] = 1,
    start: ArrayLike[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT | GpuArray: ...
def integers(
    shape: Shape[ArrayT] | None,
    low: ArrayLike[ArrayT] = 0,
    high: ArrayLike[ArrayT] | None = None,
    *,
    endpoint: bool = False,
    seed: ArrayLike[ArrayT] = 1,
    start: ArrayLike[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT | GpuArray:
    """Integers from ``low`` up to ``high``, or from 0 up to ``low``, without bias.

    The upper bound is excluded unless ``endpoint`` is set. They are int64 unless ``dtype`` or ``out`` says
    otherwise, and the same in every dtype. Where arrays of bounds give an empty range, the result is ``low``.
    """
    variate, bounds = _integers_between(low, high, endpoint)
    return _draw(variate, _shape_of(shape, out), (seed, start, *bounds), dtype, device, out)


def integers_at(
    seed: ArrayLike[ArrayT],
    index: ArrayLike[ArrayT],
    low: ArrayLike[ArrayT] = 0,
    high: ArrayLike[ArrayT] | None = None,
    *,
    endpoint: bool = False,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The numbers at ``index`` in the stream that :func:`integers` gives for ``seed``.

    The arguments broadcast, and the result has their shape.
    """
    variate, bounds = _integers_between(low, high, endpoint)
    return _draw(variate, None, (seed, index, *bounds), dtype, device, out)


@Fused
def _shuffled(items: Any, axis: str, mode: TakeMode, seed: Any, start: Any, size: Any) -> Any:
    order = permutation(record("extent", items, int(axis)), seed=seed, start=start, size=size)
    return take(items, order, int(axis), mode=mode)


@overload
def permutation(
    n: ArrayLike[ArrayT],
    axis: int = 0,
    *,
    size: int | OwnArray[ArrayT] | None = None,
    seed: ArrayLike[ArrayT] = 1,
    start: int | OwnArray[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: Host | None = None,
    out: ArrayT | None = None,
) -> ArrayT: ...
@overload
def permutation(
    n: ArrayLike[ArrayT],
    axis: int = 0,
    *,
    size: int | OwnArray[ArrayT] | None = None,
    seed: ArrayLike[ArrayT] = 1,
    start: int | OwnArray[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT | GpuArray: ...
def permutation(
    n: ArrayLike[ArrayT],
    axis: int = 0,
    *,
    size: int | OwnArray[ArrayT] | None = None,
    seed: ArrayLike[ArrayT] = 1,
    start: int | OwnArray[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT | GpuArray:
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
        items: Any = n
        mode = "clip" if isinstance(items, Traced) or 0 not in np.shape(items) else "raise"
        constant_axis = str(integer("axis", axis, 32))
        result: ArrayT = _shuffled(n, constant_axis, mode, seed, start, size, device=device, out=out)
        return result
    if not isinstance(n, Traced):
        n = integer("n", n)
    if size is None:
        start = start if isinstance(start, Traced) else integer("start", start)
        # The core says what is wrong if nothing is left.
        size = (n - start) * (n >= start)
    return _draw("permutation", (size,), (seed, start, n), dtype, device, out)


def permutation_at(
    seed: ArrayLike[ArrayT],
    index: ArrayLike[ArrayT],
    n: ArrayLike[ArrayT],
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The numbers of :func:`permutation` at these indices. One that is out of range stays as it is."""
    return _draw("permutation", None, (seed, index, n), dtype, device, out)


@overload
def sobol(
    shape: Shape[ArrayT] | None = None,
    *,
    scramble: bool = True,
    seed: ArrayLike[ArrayT] = 1,
    start: ArrayLike[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: Host | None = None,
    out: ArrayT | None = None,
) -> ArrayT: ...
@overload
def sobol(
    shape: Shape[ArrayT] | None = None,
    *,
    scramble: bool = True,
    seed: ArrayLike[ArrayT] = 1,
    start: ArrayLike[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT | GpuArray: ...
def sobol(
    shape: Shape[ArrayT] | None = None,
    *,
    scramble: bool = True,
    seed: ArrayLike[ArrayT] = 1,
    start: ArrayLike[ArrayT] = 0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT | GpuArray:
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
    seed: ArrayLike[ArrayT],
    index: ArrayLike[ArrayT],
    dimension: ArrayLike[ArrayT] = 0,
    *,
    scramble: bool = True,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """Coordinates of the points of :func:`sobol`. In an array, those past the last are NaN."""
    variate = "sobol" if scramble else "unscrambled_sobol"
    return _draw(variate, None, (seed, index, dimension), dtype, device, out)
