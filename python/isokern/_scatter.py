"""Sums by cell, which do not depend on the order of the values."""

from typing import Any

import numpy as np

from . import _core
from ._partial import Partial
from ._tracers import transformable

_scatter_add_call = transformable("scatter_add", 0, 1)
_segment_sum_call = transformable("segment_sum", 0, 1)


def scatter_add(
    index: Any, values: Any, size: int, *, dtype: Any = None, device: str | None = None, out: Any = None
) -> Any:
    """Adds ``values[i]`` to cell ``index[i]`` of ``size`` cells, which start at zero.

    A cell of floats is the exact sum of its values, rounded once. The values may have further axes, which the
    result keeps. Dtypes are as in :func:`sum`. An index that is negative or too large raises
    :class:`InvalidArgument`.

    >>> ik.scatter_add([2, 0, 2, 2], [1e100, 5, 1, -1e100], 3)
    array([5., 0., 1.])
    """
    return _scatter_add_call(index, values, size, dtype, device, out)


def segment_sum(
    x: Any, offsets: Any, *, dtype: Any = None, device: str | None = None, out: Any = None
) -> Any:
    """Item k has the bits of ``ik.sum(x[offsets[k]:offsets[k + 1]], axis=0)``.

    >>> ik.segment_sum([1, 2, 3, 4], [0, 3, 3, 4])
    array([6, 0, 4])
    """
    return _segment_sum_call(x, offsets, dtype, device, out)


def bincount(
    x: Any, weights: Any = None, minlength: int = 0, *, device: str | None = None, out: Any = None
) -> Any:
    """How often each integer from 0 up occurs in a vector, or the exact sums of their weights as float64."""
    return _core.bincount(x, weights, minlength, device, out)


def settled_bins(x: Any, bins: Any, range: Any) -> Any:
    """A range of NumPy's float64 widens the edges of narrower floats, as one of Python's numbers does not."""
    is_wide = range is not None and any(isinstance(end, np.float64) for end in range)
    if is_wide and np.ndim(bins) == 0 and str(getattr(x, "dtype", "")).endswith(("float16", "float32")):
        return histogram(np.zeros(0), bins, range, device="serial")[1]
    return bins


def histogram(
    x: Any,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: Any = None,
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """The counts and the edges, as in NumPy. ``bins`` is their number, or a vector of edges.

    >>> ik.histogram([0, 1, 1, 4], bins=2)
    (array([3, 1]), array([0., 2., 4.]))
    """
    return _core.histogram(x, settled_bins(x, bins, range), range, weights, density, device, out)


class PartialScatter(Partial):
    """:func:`scatter_add` of some values, before it is rounded. Parts may be added in any order, anywhere."""

    __slots__ = ()
    _core_type = _core.PartialScatter

    def __init__(
        self, index: Any, values: Any, size: int, *, dtype: Any = None, device: str | None = None
    ) -> None:
        self._part = _core.PartialScatter.of(index, values, size, dtype, device)


class PartialHistogram(Partial):
    """The same for the counts of :func:`histogram`. It needs a range or edges."""

    __slots__ = ()
    _core_type = _core.PartialHistogram

    def __init__(
        self,
        x: Any,
        bins: Any = 10,
        range: tuple[float, float] | None = None,
        *,
        weights: Any = None,
        device: str | None = None,
    ) -> None:
        self._part = _core.PartialHistogram.of(x, settled_bins(x, bins, range), range, weights, device)

    @property
    def edges(self) -> Any:
        """As float64."""
        return self._part.edges()
