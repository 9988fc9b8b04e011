"""Order and selection."""

from typing import Any, Literal, NamedTuple

from . import _core
from ._arrays import Axes


def sort(
    x: Any,
    axis: int | None = -1,
    descending: bool = False,
    *,
    kind: str | None = None,
    stable: bool | None = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """A stable sort along an axis. -0 equals +0, and NaN comes last in either direction.

    Args:
        x: Of any dtype; complex numbers are in NumPy's order. The result is of its kind, and on its device.
        axis: ``None`` sorts all elements as one vector.
        descending: Equal elements keep their order here too.
        kind, stable: NumPy's. Every sort here is stable, which serves them all.
        device: Where to compute. Unless given: the GPU that holds ``x``, else the default device.
        out: Takes the result. It may be ``x`` itself, and must not overlap it otherwise.

    >>> ik.sort([2, np.nan, 3, 1], descending=True)
    array([ 3.,  2.,  1., nan])
    """
    return _core.sort(x, False, axis, descending, device, out)


def argsort(
    x: Any,
    axis: int | None = -1,
    descending: bool = False,
    *,
    kind: str | None = None,
    stable: bool | None = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """The int64 indices along the axis from which :func:`sort` takes its elements.

    >>> ik.argsort([5, 2, 5, 1])
    array([3, 1, 0, 2])
    """
    return _core.sort(x, True, axis, descending, device, out)


class Topk(NamedTuple):
    values: Any
    indices: Any


def topk(
    x: Any, k: int, axis: int = -1, *, largest: bool = True, device: str | None = None, out: Any = None
) -> Topk:
    """The ``k`` largest elements along an axis, or the smallest, and their indices.

    They are the first of :func:`sort` and :func:`argsort`, so ties go to the lowest index, and a NaN is taken
    only when no number is left. ``out`` is a tuple of two arrays.

    >>> ik.topk([5, 2, 7, 5], 2)
    Topk(values=array([7, 5]), indices=array([2, 0]))
    """
    results: Any = _core.topk(x, k, axis, largest, device, out)
    return Topk(*results)


def quantile(
    x: Any, q: Any, axis: Axes = None, out: Any = None, *, keepdims: bool = False, device: str | None = None
) -> Any:
    """NumPy's linear quantiles along one axis, a tuple of them, or all. A NaN among the numbers gives NaN.

    The axes of ``q``, whose numbers are from 0 to 1, come first in the result. Floats keep their dtype if
    ``q`` is a Python number, and integers give float64.

    >>> ik.quantile([4, 1, 3, 2], [0.5, 1])
    array([2.5, 4. ])
    """
    return _core.quantile(x, q, axis, keepdims, device, out)


def searchsorted(
    sorted: Any,
    values: Any,
    side: Literal["left", "right"] = "left",
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """Where each value would go in an ascending vector: to the left of its equals, or to their right.

    >>> ik.searchsorted([1, 3, 3, 8], [3, 9], "right")
    array([3, 4])
    """
    return _core.searchsorted(sorted, values, side, device, out)


def compress(
    mask: Any, x: Any, axis: int | None = None, out: Any = None, *, device: str | None = None
) -> Any:
    """The items of ``x`` along an axis at which the vector ``mask`` is not zero.

    Without an axis the elements are taken in C order, and the mask may also have the shape of ``x``, as in
    ``x[mask]``. Items past the mask's end are left out.

    >>> ik.compress([True, False, True], [10, 20, 30])
    array([10, 30])
    """
    return _core.compress(mask, x, axis, device, out)


def nonzero(x: Any, *, device: str | None = None, out: Any = None) -> tuple[Any, ...]:
    """For each axis, the indices of the elements that are not zero, in C order.

    >>> ik.nonzero([[0, 7], [4, 0]])
    (array([0, 1]), array([1, 0]))
    """
    results: Any = _core.nonzero(x, device, out)
    return tuple(results)


def unique(
    x: Any,
    return_counts: bool = False,
    return_inverse: bool = False,
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """The distinct elements in ascending order. All NaNs count as one, and so do -0 and +0.

    As in NumPy, a tuple has the values, then the inverse, then the counts, of which the last two are there if
    asked for. The inverse has the shape of ``x``, and says where each element is among the values.

    >>> ik.unique([3, 1, 3], return_counts=True)
    (array([1, 3]), array([1, 2]))
    """
    has_several = return_counts or return_inverse
    arrays = out if has_several or out is None else (out,)
    results: Any = _core.unique(x, return_inverse, return_counts, device, arrays)
    return tuple(results) if has_several else results[0]
