"""Functions of arrays that run as one kernel."""

from __future__ import annotations

import functools
import itertools
import sys
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import Enum
from types import MethodType
from typing import Any, ClassVar, Generic, Protocol, TypeAlias, overload

import numpy as np

from . import _core
from ._errors import InvalidArgument
from ._trace import current, recording
from ._traced import Traced, as_traced, expect_no_placement
from ._tracers import TracedArray, compiler_front, is_compiling, through_library
from ._trees import LEAF, flatten, rebuilt
from ._watch import Watch, python_function
from .typing import Array, ArrayT, DeviceLike, KindT, LibraryArray, NumPyArray, PandasObject, TorchDType, Tree

# A new object as an argument of each call would otherwise keep a trace for ever.
_MOST_STRUCTURES = 256
# Those of which every value is an array or a number. Others are added as they come.
_leaf_types: set[type] = {int, float, bool, np.ndarray}
#: A graph of ``torch.compile`` can hold a name, and not the function.
FUSED: weakref.WeakValueDictionary[str, Fused] = weakref.WeakValueDictionary()
_keys = itertools.count()


class _Dataclass(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]


# Not `object` or Hashable, which a tensor would match too.
_Constant: TypeAlias = (
    str | np.dtype[Any] | TorchDType | Callable[..., object] | Enum | slice | _Dataclass | None
)
#: What a fused function takes: arrays, numbers and constants, and containers of those.
Argument: TypeAlias = (
    LibraryArray[KindT]
    | NumPyArray
    | np.generic
    | complex
    | PandasObject
    | _Constant
    | Sequence["Argument[KindT]"]
    | Mapping[Any, "Argument[KindT]"]
)


def _is_leaf(value: Any) -> bool:
    kind = type(value)
    if (
        issubclass(kind, (int, float, complex, range))
        or hasattr(kind, "__dlpack__")
        or hasattr(kind, "__array__")
    ):
        if not isinstance(value, str):
            _leaf_types.add(kind)
        return kind in _leaf_types
    if kind is list and value:
        return isinstance(value[0], (int, float, np.number)) or (
            type(value[0]) is list and _is_leaf(value[0])
        )
    return False


class Traces:
    """The traces of a function of arrays and numbers, which the core looks up by their dtypes and ranks."""

    def __init__(self, function: Callable[..., Any], place: str = "", watched: tuple[Any, ...] = ()) -> None:
        self._function = function
        self._watched = watched
        self.place = place
        self.known: dict[bytes, Any] = {}
        #: The same for the calls that another library traces.
        self.recorded: dict[Hashable, dict[bytes, Any]] = {}
        #: Whether the function computes with another library's arrays itself, which only a new trace repeats.
        self.is_volatile = False
        self.watch: Watch | None = None

    def refresh(self) -> None:
        if self.is_volatile or (self.watch is not None and self.watch.has_changed()):
            self.known.clear()
            self.recorded.clear()

    def call(self, values: tuple[Any, ...], device: Any, out: Any) -> Any:
        try:
            return _core.call_fused(self, self.known, values, device, out)
        except TracedArray as error:
            if (library := error.library) is None:
                raise
        return through_library(library, "call_fused", (self, values, device), out)

    def record(self, graph: _core.Graph, arguments: list[int]) -> tuple[list[int], tuple[Any, ...], Hashable]:
        watch = Watch(*self._watched) if self._watched else None
        results: list[Any] = []
        with recording(graph) as trace:
            structure = flatten(self._function(*(Traced(trace, node) for node in arguments)), results)
            graph.set_place(self.place)
            nodes = [trace.node_of(result) for result in results]
        self.watch = watch and watch.without_changed()
        self.is_volatile |= watch is not None and watch.misses_uses(trace.captured)
        return nodes, tuple(trace.captured), structure


class Fused(Generic[KindT]):
    """A function that runs as one kernel, as :func:`fuse` returns it."""

    def __init__(self, function: Callable[..., KindT]) -> None:
        if not callable(function):
            raise TypeError(f"fuse takes a function, not {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        self._function = function
        source = python_function(function)
        self._place = f"{source.__code__.co_filename}:{source.__code__.co_firstlineno}" if source else ""
        self._plain = Traces(function, self._place, (function,))
        self._structured: dict[Hashable, Traces] = {}
        self._key = str(next(_keys))
        FUSED[self._key] = self

    @overload
    def __call__(
        self: Fused[Array],
        /,
        *arguments: Argument[ArrayT],
        device: DeviceLike | None = None,
        out: ArrayT | None = None,
        **keywords: Argument[ArrayT],
    ) -> ArrayT: ...
    @overload
    def __call__(
        self: Fused[tuple[Array, ...]],
        /,
        *arguments: Argument[ArrayT],
        device: DeviceLike | None = None,
        out: tuple[ArrayT, ...] | None = None,
        **keywords: Argument[ArrayT],
    ) -> tuple[ArrayT, ...]: ...
    @overload
    def __call__(
        self,
        /,
        *arguments: Argument[ArrayT],
        device: DeviceLike | None = None,
        out: ArrayT | tuple[ArrayT, ...] | None = None,
        **keywords: Argument[ArrayT],
    ) -> Tree: ...
    def __call__(
        self,
        /,
        *arguments: Argument[ArrayT],
        device: DeviceLike | None = None,
        out: Tree = None,
        **keywords: Argument[ArrayT],
    ) -> Tree:
        """Runs the function, and returns an array for each traced value that it returns.

        Args:
            arguments: The function's own. Arrays and numbers are traced, and all else is a constant of the
                trace.
            device: Where to compute. Unless given: the GPU that holds an argument, else the default device.
            out: Takes the result. For several results it is a tuple.
        """
        if "torch._dynamo" in sys.modules and is_compiling():
            return compiler_front().call_fused(self, arguments, keywords, device, out)
        if current.trace is not None:
            expect_no_placement(device, out)
            leaves: list[Any] = []
            return self._call_with(flatten((arguments, keywords), leaves, _is_leaf), *map(as_traced, leaves))
        traces = self._plain
        if keywords or not _leaf_types.issuperset(map(type, arguments)):
            leaves = []
            traces = self._traces_for(flatten((arguments, keywords), leaves, _is_leaf))
            arguments = tuple(leaves)
        if traces.watch is not None or traces.is_volatile:
            traces.refresh()
        return traces.call(arguments, device, out)

    def _call_with(self, structure: Hashable, *leaves: Any) -> Any:
        arguments, keywords = rebuilt(structure, leaves)
        return self._function(*arguments, **keywords)

    def _traces_for(self, structure: Any) -> Traces:
        """For the structure of the arguments and the keywords."""
        (_, arguments), (_, keywords) = structure[1]
        if not keywords and all(part is LEAF for part in arguments):
            return self._plain
        try:
            traces = self._structured.get(structure)
        except TypeError as error:
            raise InvalidArgument(
                f"an argument is no array or number, and cannot be a constant: {error}"
            ) from None
        if traces is None:
            if len(self._structured) >= _MOST_STRUCTURES:
                self._structured = {}
            traces = self._structured[structure] = Traces(
                functools.partial(self._call_with, structure), self._place, (self._function, structure)
            )
        return traces

    def __get__(self, instance: object, owner: type | None = None) -> Fused[KindT]:
        return self if instance is None else MethodType(self, instance)  # type: ignore[return-value]

    def __reduce__(self) -> Any:
        # A decorated function has given its name to this object, and is found by that.
        name = getattr(self, "__qualname__", "")
        source = python_function(self._function)
        return name if source and source.__globals__.get(name) is self else (Fused, (self._function,))

    def __repr__(self) -> str:
        return f"fuse({self._function!r})"


def fuse(function: Callable[..., KindT]) -> Fused[KindT]:
    """Turns a formula of arrays and numbers into one kernel, with the same bits on the CPU, CUDA and OpenCL.

    The function is traced once for each set of dtypes and ranks. It may use operators, isokern's element-wise
    functions, NumPy's ufuncs, subscripts, loops, reductions and scans. Each operator is rounded once, so the
    bits are those of one operator at a time.

    The result takes ``device`` and ``out`` too, and gives arrays of the kind of its first argument on a GPU,
    or else of its first array.

    >>> @ik.fuse
    ... def shrink(x, by):
    ...     return ik.sign(x) * ik.maximum(abs(x) - by, 0)
    >>> shrink(np.array([-3, 0.5, 2], np.float32), 1)
    array([-2.,  0.,  1.], dtype=float32)
    """
    return function if isinstance(function, Fused) else Fused(function)
