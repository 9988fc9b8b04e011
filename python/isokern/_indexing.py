"""NumPy's subscripts, as views and gathers of a graph."""

import operator
from typing import Any

from ._trace import Trace, refuse

_LARGEST = 2**63 - 1


def _rank(trace: Trace, node: int) -> int:
    return trace.graph.describe(node)[1]


def _with_last_axes(trace: Trace, node: int, count: int) -> int:
    for _ in range(count if _rank(trace, node) > 0 else 0):
        node = trace.graph.expand_dims(node, -1)
    return node


def _sliced(trace: Trace, node: int, axis: int, part: slice) -> int:
    step = 1 if part.step is None else operator.index(part.step)
    if part.start is None and part.stop is None and step == 1:
        return node
    first, last = (0, _LARGEST) if step > 0 else (_LARGEST, -_LARGEST)
    begin, end = (first if part.start is None else part.start, last if part.stop is None else part.stop)
    return trace.graph.slice(node, axis, trace.node_of(begin), trace.node_of(end), step)


def _gathered(trace: Trace, table: int, indices: dict[int, int], place: int, clamps: bool = False) -> int:
    """The axes of ``indices`` give way to the indices' own, which come after ``place`` of the others."""
    graph = trace.graph
    kept = [axis for axis in range(_rank(trace, table)) if axis not in indices]
    index_rank = max(_rank(trace, index) for index in indices.values())
    every = {axis: _with_last_axes(trace, index, len(kept) - place) for axis, index in indices.items()}
    for position, axis in enumerate(kept):
        after = len(kept) - 1 - position + index_rank * (position < place)
        every[axis] = _with_last_axes(trace, graph.arange(graph.extent(table, axis)), after)
    return graph.gather(table, [every[axis] for axis in sorted(every)], clamps)


def subscript(trace: Trace, node: int, key: Any) -> int:
    items = list(key) if isinstance(key, tuple) else [key]
    dots = [k for k, item in enumerate(items) if item is Ellipsis]
    spare = _rank(trace, node) - sum(item is not None and item is not Ellipsis for item in items)
    if spare < 0 or len(dots) > 1:
        refuse(f"the subscript does not fit an array of {_rank(trace, node)} axes")
    places = [
        k for k, item in enumerate(items) if not (item is None or item is Ellipsis or type(item) is slice)
    ]
    indices: dict[int, int] = {}
    axis = 0
    for item in items:
        if item is None:
            node = trace.graph.expand_dims(node, axis)
        elif isinstance(item, slice):
            node = _sliced(trace, node, axis, item)
        elif item is not Ellipsis:
            indices[axis] = trace.node_of(item)
        axis += spare if item is Ellipsis else 1
    # An index that the host knows is a view, and needs no check on the device.
    described = [trace.graph.describe(index) for index in indices.values()]
    if all(is_on_host and dtype != "bool" for dtype, _, _, is_on_host in described):
        for axis in reversed(indices):
            node = trace.graph.pick(node, axis, indices[axis])
        return node
    are_neighbours = places[-1] - places[0] == len(places) - 1
    return _gathered(trace, node, indices, min(indices) if are_neighbours else 0)


def take(trace: Trace, table: int, indices: Any, axis: int, mode: str) -> int:
    if mode not in ("raise", "wrap", "clip"):
        refuse(f"unknown mode {mode!r}; the choices are raise, wrap and clip")
    graph, index = trace.graph, trace.node_of(indices)
    extent = graph.extent(table, axis)
    axis %= _rank(trace, table)
    if mode == "wrap" and graph.describe(index)[0].startswith(("int", "uint")):
        index = graph.apply("remainder", [graph.cast(index, "int64"), extent])
    return _gathered(trace, table, {axis: index}, axis, clamps=mode != "raise")
