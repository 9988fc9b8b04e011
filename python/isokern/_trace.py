"""The recording of one function."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from . import _core
from ._errors import InvalidArgument

_LIBRARIES = tuple(os.path.dirname(file) + os.sep for file in (__file__, np.__file__))
_SCIPY = os.path.join(os.path.dirname(os.path.dirname(np.__file__)), "scipy", "")


class _TraceError(InvalidArgument, TypeError):
    """Something that works on arrays does not on traced values."""


def users_place() -> str:
    """The innermost line that is not isokern's, NumPy's or SciPy's."""
    frame: FrameType = sys._getframe(1)
    while frame.f_code.co_filename.startswith((*_LIBRARIES, _SCIPY)) and frame.f_back is not None:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def refuse(message: str) -> NoReturn:
    raise _TraceError(f"{users_place()}: {message}")


class Value:
    """A node of a trace. :class:`isokern.Traced` gives it NumPy's operators and methods."""

    __slots__ = ("_changes", "_known_changes", "_node", "_trace")

    def __init__(self, trace: "Trace", node: int) -> None:
        self._trace = trace
        self._node = node
        #: The assignments so far to the memory that, in NumPy, it would share with its views.
        self._changes = [0]
        self._known_changes = 0


class Trace:
    def __init__(self, graph: _core.Graph) -> None:
        self.graph = graph
        #: The arrays that the function uses but does not take. Each call passes them after its arguments.
        self.captured: list[Any] = []
        self._captured_nodes: dict[int, int] = {}

    def node_of(self, value: Any) -> int:
        if isinstance(value, Value):
            if value._trace is not self:
                refuse("a traced value was kept from another trace; return it from its function")
            if value._known_changes != value._changes[0]:
                refuse("this value shares elements with one that was changed in place; write x = x + y")
            return value._node
        if value is None or isinstance(value, (str, bytes)):
            refuse(f"an array or a number is needed, not {value!r}")
        if (constant := self.graph.constant(value)) is not None:
            return constant
        if id(value) not in self._captured_nodes:
            self._captured_nodes[id(value)] = self.graph.capture(value)
            self.captured.append(value)
        return self._captured_nodes[id(value)]


class _Current(threading.local):
    trace: Trace | None = None


current = _Current()


@contextmanager
def recording(graph: _core.Graph) -> Iterator[Trace]:
    outer, current.trace = current.trace, Trace(graph)
    try:
        yield current.trace
    finally:
        current.trace = outer


def active_trace() -> Trace:
    """This thread's trace, whose next nodes are at the user's present line."""
    if current.trace is None:
        refuse("a traced value was kept after its function had been traced; return it from that function")
    current.trace.graph.set_place(users_place())
    return current.trace
