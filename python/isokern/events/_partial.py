"""Representations in parts."""

from __future__ import annotations

from collections.abc import Callable

from .. import _core
from .._partial import Partial
from ..typing import Array
from ._batches import Stream
from ._representations import Hooked


class PartialGrid(Partial):
    """The exact cells of a representation for some events. Parts may be added in any order, anywhere.

    The options or the events' window must fix the time axis, if the representation has one.

    Args:
        representation: A function such as :func:`voxel_grid`.
        events: This part's events.
        options: The representation's other arguments, which must be the same in all parts.

    >>> ev = ik.events.Events([0, 5, 9], [0, 1, 1], [0, 0, 0], [1, 1, 0], width=2, height=1)
    >>> part = ik.events.PartialGrid(ik.events.voxel_grid, ev, bins=2, t_start=0, t_end=10)
    >>> (part + part).result()[:, 0]
    array([[ 2. ,  0.8],
           [ 0. , -0.8]], dtype=float32)
    """

    __slots__ = ()
    _core_type = _core.PartialGrid

    def __init__(self, representation: Callable[..., Array], events: Stream, **options: object) -> None:
        def keeping_cells(made: _core.Representation) -> Callable[..., None]:
            return lambda *arguments: setattr(self, "_part", made.partial(*arguments))

        representation(Hooked(events, keeping_cells), **options)
