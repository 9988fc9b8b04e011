"""Sums by cell, which do not depend on the order of the values."""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core
from ._partial import Partial
from ._tracers import transformable, untraced
from .typing import ArrayLike, ArrayT, DeviceLike, DTypeLike

_scatter_add_call = transformable("scatter_add", 0, 1)
_segment_sum_call = transformable("segment_sum", 0, 1)
_bincount_call = untraced("bincount")
_histogram_call = untraced("histogram")


def scatter_add(
    index: ArrayLike[ArrayT],
    values: ArrayLike[ArrayT],
    size: int,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """Adds ``values[i]`` to cell ``index[i]`` of ``size`` cells, which start at zero.

    A cell of floats is the exact sum of its values, rounded once. The values may have further axes, which the
    result keeps. Dtypes are as in :func:`sum`. An index that is negative or too large raises
    :class:`InvalidArgument`.

    >>> ik.scatter_add([2, 0, 2, 2], [1e100, 5, 1, -1e100], 3)
    array([5., 0., 1.])
    """
    return _scatter_add_call(index, values, size, dtype, device, out)


def segment_sum(
    x: ArrayLike[ArrayT],
    offsets: ArrayLike,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The sums of consecutive stretches of ``x`` along its first axis.

    Item k of the result has the bits of ``ik.sum(x[offsets[k]:offsets[k + 1]], axis=0)``. ``dtype``,
    ``device`` and ``out`` are as in :func:`sum`.

    >>> ik.segment_sum([1, 2, 3, 4], [0, 3, 3, 4])
    array([6, 0, 4])
    """
    return _segment_sum_call(x, offsets, dtype, device, out)


def bincount(
    x: ArrayLike[ArrayT],
    weights: ArrayLike | None = None,
    minlength: int = 0,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """How often each integer from 0 up occurs in a vector.

    Args:
        x: Integers that are not negative. The result is of its kind.
        weights: One for each integer. The result then holds their exact sums, as float64.
        minlength: The least length of the result.

    >>> ik.bincount([0, 2, 2])
    array([1, 0, 2])
    """
    return _bincount_call(x, weights, minlength, device, out)


def settled_bins(x: Any, bins: Any, range: Any) -> Any:
    """A range of NumPy's float64 widens the edges of narrower floats, as one of Python's numbers does not."""
    is_wide = range is not None and any(isinstance(end, np.float64) for end in range)
    if is_wide and np.ndim(bins) == 0 and str(getattr(x, "dtype", "")).endswith(("float16", "float32")):
        return histogram(np.zeros(0), bins, range, device="serial")[1]
    return bins


def histogram(
    x: ArrayLike[ArrayT],
    bins: ArrayLike = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
    *,
    device: DeviceLike | None = None,
    out: tuple[ArrayT, ArrayT] | None = None,
) -> tuple[ArrayT, ArrayT]:
    """The number of elements in each bin, and the bins' edges, as in NumPy.

    Args:
        x: The elements. Both results are of its kind.
        bins: The number of equal bins, or a vector of edges.
        range: The ends of equal bins. Unless given, they are the least and the greatest element.
        density: Scales the result so that its integral is 1.
        weights: What each element adds to its bin, in place of 1.
        out: Takes the counts and the edges.

    >>> ik.histogram([0, 1, 1, 4], bins=2)
    (array([3, 1]), array([0., 2., 4.]))
    """
    return _histogram_call(x, settled_bins(x, bins, range), range, weights, density, device, out)


class PartialScatter(Partial):
    """:func:`scatter_add` of some values, before it is rounded. Parts may be added in any order, anywhere.

    >>> (ik.PartialScatter([0], [1.5], 2) + ik.PartialScatter([0, 1], [1.0, 4.0], 2)).result()
    array([2.5, 4. ])
    """

    __slots__ = ()
    _core_type = _core.PartialScatter

    def __init__(
        self,
        index: ArrayLike,
        values: ArrayLike,
        size: int,
        *,
        dtype: DTypeLike | None = None,
        device: DeviceLike | None = None,
    ) -> None:
        self._part = _core.PartialScatter.of(index, values, size, dtype, device)


class PartialHistogram(Partial):
    """The counts of :func:`histogram` for some elements. Parts may be added in any order, anywhere.

    All parts need the same bins, so give ``range``, or the edges as ``bins``.

    >>> (ik.PartialHistogram([0, 1], 2, (0, 4)) + ik.PartialHistogram([3], 2, (0, 4))).result()
    array([2, 1])
    """

    __slots__ = ()
    _core_type = _core.PartialHistogram

    def __init__(
        self,
        x: ArrayLike,
        bins: ArrayLike = 10,
        range: tuple[float, float] | None = None,
        *,
        weights: ArrayLike | None = None,
        device: DeviceLike | None = None,
    ) -> None:
        self._part = _core.PartialHistogram.of(x, settled_bins(x, bins, range), range, weights, device)

    @property
    def edges(self) -> npt.NDArray[np.float64]:
        """The bins' edges, as float64."""
        return np.asarray(self._part.edges())
