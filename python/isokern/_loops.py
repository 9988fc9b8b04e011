"""Loops that run inside a kernel."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, overload

import numpy as np

from ._fuse import Fused
from ._trace import Trace, active_trace, current, refuse
from ._traced import Traced
from ._trees import arranged_as, flatten, rebuilt
from .typing import ArrayLike, ArrayT, KindT, LibraryArray, NumPyArray, Tree

_Value = LibraryArray[KindT] | NumPyArray
_Nest = complex | np.generic | Sequence[Any] | Mapping[Any, Any]


class _Carried:
    """Converts between a loop's nodes and its values, which may be nested in tuples, lists and dicts."""

    def __init__(self, trace: Trace, initial: Any) -> None:
        self._trace = trace
        self._structure, self.initial = self._taken_apart(initial)

    def _taken_apart(self, values: Any) -> tuple[Hashable, list[int]]:
        leaves: list[Any] = []
        structure = flatten(values, leaves)
        return structure, [self._trace.node_of(leaf) for leaf in leaves]

    def values_of(self, nodes: list[int]) -> Any:
        return rebuilt(self._structure, (Traced(self._trace, node) for node in nodes))

    def nodes_of(self, values: Any) -> list[int]:
        structure, nodes = self._taken_apart(arranged_as(self._structure, values))
        if structure != self._structure:
            refuse("the loop's body must return as many values as it takes, and nested alike")
        return nodes


@overload
def fori_loop(
    lower: ArrayLike, upper: ArrayLike, body: Callable[[Traced, Traced], ArrayLike], initial: _Value[ArrayT]
) -> ArrayT: ...
@overload
def fori_loop(
    lower: ArrayLike,
    upper: ArrayLike,
    body: Callable[[Traced, Tree], Tree],
    initial: tuple[_Value[ArrayT], ...],
) -> tuple[ArrayT, ...]: ...
@overload
def fori_loop(
    lower: ArrayLike, upper: ArrayLike, body: Callable[[Traced, Tree], Tree], initial: _Nest
) -> Tree: ...
def fori_loop(
    lower: ArrayLike, upper: ArrayLike, body: Callable[[Traced, Tree], Tree], initial: Tree
) -> Tree:
    """Replaces a value by ``body(i, value)`` for each i in a range, and returns the last value.

    The loop runs inside one kernel. Outside a fused function, it is fused alone.

    Args:
        lower: The first i. Like ``upper``, it may differ from element to element.
        upper: The end of the range, which is excluded.
        body: Takes i and the value, both traced, and returns the next value.
        initial: The first value: an array, a number, or a tuple, list or dict of them. An array keeps its
            dtype, and a plain number takes the one that the body gives it.

    >>> ik.fori_loop(0, 3, lambda i, x: x * x + i, np.array([0, 2]))
    array([  3, 291])
    """
    if current.trace is None:
        return Fused(lambda: fori_loop(lower, upper, body, initial))()
    trace = active_trace()
    carried = _Carried(trace, initial)

    def turn(nodes: list[int]) -> list[int]:
        return carried.nodes_of(body(Traced(trace, nodes[0]), carried.values_of(nodes[1:])))

    return carried.values_of(
        trace.graph.fori_loop(trace.node_of(lower), trace.node_of(upper), turn, carried.initial)
    )


@overload
def while_loop(
    condition: Callable[[Traced], ArrayLike], body: Callable[[Traced], ArrayLike], initial: _Value[ArrayT]
) -> ArrayT: ...
@overload
def while_loop(
    condition: Callable[[Tree], ArrayLike], body: Callable[[Tree], Tree], initial: tuple[_Value[ArrayT], ...]
) -> tuple[ArrayT, ...]: ...
@overload
def while_loop(
    condition: Callable[[Tree], ArrayLike], body: Callable[[Tree], Tree], initial: _Nest
) -> Tree: ...
def while_loop(condition: Callable[[Tree], ArrayLike], body: Callable[[Tree], Tree], initial: Tree) -> Tree:
    """Replaces a value by ``body(value)`` while ``condition(value)`` holds, and returns the last value.

    Each element stops by itself. ``initial`` is the first value, as in :func:`fori_loop`.

    >>> ik.while_loop(lambda x: x < 100, lambda x: 2 * x, np.array([1, 30]))
    array([128, 120])
    """
    if current.trace is None:
        return Fused(lambda: while_loop(condition, body, initial))()
    trace = active_trace()
    carried = _Carried(trace, initial)
    results = trace.graph.while_loop(
        lambda nodes: trace.node_of(condition(carried.values_of(nodes))),
        lambda nodes: carried.nodes_of(body(carried.values_of(nodes))),
        carried.initial,
    )
    return carried.values_of(results)
