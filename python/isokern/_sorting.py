"""Order and selection."""

from __future__ import annotations

from typing import Any, Generic, Literal, overload

from ._tracers import untraced
from .typing import ArrayLike, ArrayT, Axes, DeviceLike, KindT, NamedTuple

_sort_call = untraced("sort")
_topk_call = untraced("topk")
_quantile_call = untraced("quantile")
_searchsorted_call = untraced("searchsorted")
_compress_call = untraced("compress")
_nonzero_call = untraced("nonzero")
_unique_call = untraced("unique")

SortKind = Literal["quicksort", "mergesort", "heapsort", "stable"]


def sort(
    x: ArrayLike[ArrayT],
    axis: int | None = -1,
    descending: bool = False,
    *,
    kind: SortKind | None = None,
    stable: bool | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """A stable sort along an axis. -0 equals +0, and NaN comes last in either direction.

    Args:
        x: Of any dtype; complex numbers are in NumPy's order. The result is of its kind, and on its device.
        axis: ``None`` sorts all elements as one vector.
        descending: Puts the largest first. Equal elements keep their order here too.
        kind: NumPy's argument. It changes nothing, since every sort here is stable.
        stable: NumPy's argument, which changes nothing either.
        device: Where to compute. Unless given: the GPU that holds ``x``, else the default device.
        out: Takes the result. It may be ``x`` itself, and must not overlap it otherwise.

    >>> ik.sort([2, np.nan, 3, 1], descending=True)
    array([ 3.,  2.,  1., nan])
    """
    return _sort_call(x, False, axis, descending, device, out)


def argsort(
    x: ArrayLike[ArrayT],
    axis: int | None = -1,
    descending: bool = False,
    *,
    kind: SortKind | None = None,
    stable: bool | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The int64 indices along the axis from which :func:`sort` takes its elements.

    The arguments are as in :func:`sort`.

    >>> ik.argsort([5, 2, 5, 1])
    array([3, 1, 0, 2])
    """
    return _sort_call(x, True, axis, descending, device, out)


class Topk(NamedTuple, Generic[KindT]):
    """What :func:`topk` returns.

    Attributes:
        values: The chosen elements, the best first.
        indices: Their int64 indices along the axis.
    """

    values: KindT
    indices: KindT


def topk(
    x: ArrayLike[ArrayT],
    k: int,
    axis: int = -1,
    *,
    largest: bool = True,
    device: DeviceLike | None = None,
    out: tuple[ArrayT, ArrayT] | None = None,
) -> Topk[ArrayT]:
    """The ``k`` largest elements along an axis, or the smallest, and their indices.

    They are the first of :func:`sort` and :func:`argsort`, so ties go to the lowest index, and a NaN is taken
    only when no number is left. ``out`` is a tuple of two arrays.

    >>> ik.topk([5, 2, 7, 5], 2)
    Topk(values=array([7, 5]), indices=array([2, 0]))
    """
    return Topk(*_topk_call(x, k, axis, largest, device, out))


def quantile(
    x: ArrayLike[ArrayT],
    q: ArrayLike,
    axis: Axes = None,
    out: ArrayT | None = None,
    *,
    keepdims: bool = False,
    device: DeviceLike | None = None,
) -> ArrayT:
    """The quantiles ``q`` of the elements, by NumPy's linear method. A NaN among the elements gives NaN.

    The axes of ``q``, whose numbers are from 0 to 1, come first in the result. Floats keep their dtype if
    ``q`` is a Python number, and integers give float64. The other arguments are as in :func:`reduce`.

    >>> ik.quantile([4, 1, 3, 2], [0.5, 1])
    array([2.5, 4. ])
    """
    return _quantile_call(x, q, axis, keepdims, device, out)


def searchsorted(
    sorted: ArrayLike[ArrayT],
    values: ArrayLike[ArrayT],
    side: Literal["left", "right"] = "left",
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The index at which each of ``values`` would go into the ascending vector ``sorted``.

    The result has the shape of ``values``. ``side`` says whether a value goes to the left of its equals or to
    their right.

    >>> ik.searchsorted([1, 3, 3, 8], [3, 9], "right")
    array([3, 4])
    """
    return _searchsorted_call(sorted, values, side, device, out)


def compress(
    mask: ArrayLike,
    x: ArrayLike[ArrayT],
    axis: int | None = None,
    out: ArrayT | None = None,
    *,
    device: DeviceLike | None = None,
) -> ArrayT:
    """The items of ``x`` along an axis at which the vector ``mask`` is not zero.

    Without an axis the elements are taken in C order, and the mask may also have the shape of ``x``, as in
    ``x[mask]``. Items past the mask's end are left out.

    >>> ik.compress([True, False, True], [10, 20, 30])
    array([10, 30])
    """
    return _compress_call(mask, x, axis, device, out)


def nonzero(
    x: ArrayLike[ArrayT], *, device: DeviceLike | None = None, out: tuple[ArrayT, ...] | None = None
) -> tuple[ArrayT, ...]:
    """For each axis, the indices of the elements that are not zero, in C order.

    >>> ik.nonzero([[0, 7], [4, 0]])
    (array([0, 1]), array([1, 0]))
    """
    return tuple(_nonzero_call(x, device, out))


@overload
def unique(
    x: ArrayLike[ArrayT],
    return_counts: Literal[False] = False,
    return_inverse: Literal[False] = False,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT: ...
@overload
def unique(
    x: ArrayLike[ArrayT],
    return_counts: bool = False,
    return_inverse: bool = False,
    *,
    device: DeviceLike | None = None,
    out: tuple[ArrayT, ...] | None = None,
) -> tuple[ArrayT, ...]: ...
def unique(
    x: ArrayLike[ArrayT],
    return_counts: bool = False,
    return_inverse: bool = False,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | tuple[ArrayT, ...] | None = None,
) -> ArrayT | tuple[ArrayT, ...]:
    """The distinct elements in ascending order. All NaNs count as one, and so do -0 and +0.

    As in NumPy, a tuple has the values, then the inverse, then the counts, of which the last two are there if
    asked for. The inverse has the shape of ``x``, and says where each element is among the values.

    >>> ik.unique([3, 1, 3], return_counts=True)
    (array([1, 3]), array([1, 2]))
    """
    has_several = return_counts or return_inverse
    arrays: Any = out if has_several or out is None else (out,)
    results: tuple[ArrayT, ...] = _unique_call(x, return_inverse, return_counts, device, arrays)
    return tuple(results) if has_several else results[0]
