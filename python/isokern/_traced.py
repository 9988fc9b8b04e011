"""What stands for an array while a function is traced."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NoReturn, cast

import numpy as np
import numpy.typing as npt

from . import _indexing, _numpy_calls
from ._dtypes import numpy_dtype
from ._trace import Value, active_trace, refuse
from .typing import ArrayLike, Axes, DTypeLike


def record(method: str, value: Any, *options: Any) -> Traced:
    """Adds the node that a method of the graph makes from one value."""
    trace = active_trace()
    return Traced(trace, getattr(trace.graph, method)(trace.node_of(value), *options))


def apply(name: str, *operands: Any) -> Traced:
    trace = active_trace()
    return Traced(trace, trace.graph.apply(name, [trace.node_of(operand) for operand in operands]))


def as_traced(value: Any) -> Traced:
    trace = active_trace()
    return Traced(trace, trace.node_of(value))


def expect_no_placement(device: Any, out: Any) -> None:
    if device is not None or out is not None:
        refuse("give device and out to the fused function, not to a call inside it")


def trace_reduce(
    x: Any, op: str, axis: Any, dtype: Any, keepdims: Any, exact: Any, device: Any, out: Any
) -> Any:
    expect_no_placement(device, out)
    return record("reduce", x, op, axis, dtype, keepdims, exact)


def trace_scan(
    x: Any, op: str, exclusive: Any, segments: Any, initial: Any, axis: Any, dtype: Any, device: Any, out: Any
) -> Any:
    expect_no_placement(device, out)
    if segments is not None:
        refuse("a scan in a fused function has no segments; scan the function's result")
    start = None if initial is None else active_trace().node_of(initial)
    return record("scan", x, op, exclusive, start, axis, dtype)


def trace_statistic(
    name: str, arrays: tuple[Any, ...], axis: Any, dtype: Any, keepdims: Any, ddof: Any = 0, ord: Any = None
) -> Traced:
    trace = active_trace()
    nodes = [trace.node_of(array) for array in arrays]
    return Traced(trace, trace.graph.statistic(name, nodes, axis, dtype, keepdims, ddof, ord))


TakeMode = Literal["raise", "wrap", "clip"]
_Operator = Callable[["Traced", ArrayLike], "Traced"]


def _operator(name: str) -> _Operator:
    return lambda self, other: apply(name, self, other)


def _operators(name: str) -> tuple[_Operator, _Operator, _Operator]:
    """The plain, the reflected and the assigning one."""

    def assign(self: Traced, other: Any) -> Traced:
        result = apply(name, self, other)
        # As in NumPy, a number is replaced, and an array keeps its dtype and changes under all its names.
        if self.ndim == 0:
            return result
        if result._dtype_name != self._dtype_name and not np.can_cast(result.dtype, self.dtype, "same_kind"):
            refuse(f"{self.dtype} cannot take {result.dtype} in place; write x = x + y, not x += y")
        self._node = result.astype(self._dtype_name)._node
        self._known_changes = self._changes[0] = self._changes[0] + 1
        return self

    return _operator(name), lambda self, other: apply(name, other, self), assign


class Traced(Value):
    """An array or a number inside a function given to :func:`fuse`.

    It has a dtype and a rank, but no elements. Its sizes are traced too, since they may differ between calls.
    """

    __slots__ = ()
    #: Tells type checkers the kind of the results.
    _kind: type[Traced]

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("right_shift")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")

    def __eq__(self, other: object) -> Traced:  # type: ignore[override]
        return apply("equal", self, other)

    def __ne__(self, other: object) -> Traced:  # type: ignore[override]
        return apply("not_equal", self, other)

    def __hash__(self) -> int:
        return id(self)

    def __neg__(self) -> Traced:
        return apply("negative", self)

    def __pos__(self) -> Traced:
        return self.copy()

    def __abs__(self) -> Traced:
        return apply("abs", self)

    def __invert__(self) -> Traced:
        return apply("invert", self)

    def __divmod__(self, other: ArrayLike) -> tuple[Traced, Traced]:
        return self // other, self % other

    def __rdivmod__(self, other: ArrayLike) -> tuple[Traced, Traced]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    @property
    def _dtype_name(self) -> str:
        return self._trace.graph.describe(self._node)[0]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The elements' type, as NumPy names it."""
        return numpy_dtype(self._dtype_name)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._trace.graph.describe(self._node)[1]

    @property
    def shape(self) -> tuple[Traced, ...]:
        """The length of each axis. Each is a traced integer."""
        return tuple(record("extent", self, axis) for axis in range(self.ndim))

    @property
    def size(self) -> Traced:
        """The number of elements, as a traced integer."""
        return record("element_count", self)

    def __repr__(self) -> str:
        return f"Traced(dtype={self._dtype_name}, ndim={self.ndim})"

    def astype(self, dtype: DTypeLike, copy: bool = True) -> Traced:
        """The elements in another dtype, converted as by :func:`isokern.astype`."""
        return record("cast", self, dtype)

    def view(self, dtype: DTypeLike) -> Traced:
        """The same bits as another dtype of this size."""
        return self._with_view(record("bit_cast", self, dtype))

    @property
    def real(self) -> Traced:
        """The real parts."""
        return record("parts", self)[..., 0] if "complex" in self._dtype_name else self

    @property
    def imag(self) -> Traced:
        """The imaginary parts, which are zeros for a real value."""
        return record("parts", self)[..., 1] if "complex" in self._dtype_name else np.zeros_like(self)  # type: ignore[return-value]

    def copy(self) -> Traced:
        """The same elements, which assignments such as ``+=`` to this value leave alone."""
        return as_traced(self)

    def clip(self, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Traced:
        """The elements, raised to ``min`` and lowered to ``max``."""
        raised = self.copy() if min is None else apply("maximum", self, min)
        return raised if max is None else apply("minimum", raised, max)

    def __getitem__(self, key: object) -> Traced:
        trace = active_trace()
        part = Traced(trace, _indexing.subscript(trace, trace.node_of(self), key))
        items = key if isinstance(key, tuple) else (key,)
        is_copy = part.ndim == 0 or any(isinstance(item, list) or getattr(item, "ndim", 0) for item in items)
        return part if is_copy else self._with_view(part)

    def _with_view(self, view: Traced) -> Traced:
        view._changes, view._known_changes = self._changes, self._known_changes
        return view

    def take(self, indices: ArrayLike, axis: int | None = None, mode: TakeMode = "raise") -> Traced:
        """The items at ``indices``, as :func:`isokern.take` gives them."""
        trace = active_trace()
        if "complex" in self._dtype_name:
            parts = record("parts", self).reshape(-1, 2) if axis is None else record("parts", self)
            along = 0 if axis is None else axis - (axis < 0)
            if along == parts.ndim - 1:
                refuse(f"take: axis {axis} does not exist")
            return record("from_parts", parts.take(indices, along, mode))
        table = trace.node_of(self.ravel() if axis is None else self)
        return Traced(trace, _indexing.take(trace, table, indices, 0 if axis is None else axis, mode))

    def transpose(self, *axes: Axes) -> Traced:
        """The value with its axes in this order, or else in reverse order."""
        order = _numbers_of(axes)
        return self._with_view(record("transpose", self, order or list(reversed(range(self.ndim)))))

    @property
    def T(self) -> Traced:
        """The value with its axes in reverse order."""
        return self.transpose()

    def reshape(self, *shape: int | Traced | Sequence[int | Traced]) -> Traced:
        """The same elements in another shape. One length may be -1, which stands for the rest."""
        return self._with_view(
            record("reshape", self, [active_trace().node_of(extent) for extent in _numbers_of(shape)])
        )

    def ravel(self) -> Traced:
        """The elements as a vector, in C order."""
        return self if self.ndim == 1 else self.reshape(-1)

    def flatten(self) -> Traced:
        """A copy of the elements as a vector, in C order."""
        return self.ravel().copy()

    def round(self, decimals: int = 0) -> Traced:
        """The elements, rounded to so many decimals as NumPy does."""
        return cast("Traced", np.round(self, decimals))

    def swapaxes(self, first: int, second: int) -> Traced:
        """The value with two axes exchanged."""
        order = list(range(self.ndim))
        order[first], order[second] = order[second], order[first]
        return self.transpose(order)

    def sum(self, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Traced:
        """The sum, as :func:`isokern.sum` gives it."""
        return record("reduce", self, "sum", axis, dtype, keepdims, False)

    def prod(self, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Traced:
        """The product, as :func:`isokern.prod` gives it."""
        return record("reduce", self, "prod", axis, dtype, keepdims, False)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Traced:
        """The least element, as :func:`isokern.min` gives it."""
        return record("reduce", self, "min", axis, None, keepdims, False)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Traced:
        """The greatest element, as :func:`isokern.max` gives it."""
        return record("reduce", self, "max", axis, None, keepdims, False)

    def argmin(self, axis: Axes = None, *, keepdims: bool = False) -> Traced:
        """The index of the least element."""
        return record("reduce", self, "argmin", axis, None, keepdims, False)

    def argmax(self, axis: Axes = None, *, keepdims: bool = False) -> Traced:
        """The index of the greatest element."""
        return record("reduce", self, "argmax", axis, None, keepdims, False)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> Traced:
        """Whether some element is not 0."""
        return trace_statistic("any", (self,), axis, None, keepdims)

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> Traced:
        """Whether no element is 0."""
        return trace_statistic("all", (self,), axis, None, keepdims)

    def mean(self, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False) -> Traced:
        """The mean, as :func:`isokern.mean` gives it."""
        return trace_statistic("mean", (self,), axis, dtype, keepdims)

    def var(
        self, axis: Axes = None, dtype: DTypeLike | None = None, *, ddof: float = 0, keepdims: bool = False
    ) -> Traced:
        """The variance, as :func:`isokern.var` gives it."""
        return trace_statistic("var", (self,), axis, dtype, keepdims, ddof)

    def std(
        self, axis: Axes = None, dtype: DTypeLike | None = None, *, ddof: float = 0, keepdims: bool = False
    ) -> Traced:
        """The standard deviation, as :func:`isokern.std` gives it."""
        return trace_statistic("std", (self,), axis, dtype, keepdims, ddof)

    def dot(self, other: ArrayLike) -> Traced:
        """The sum of products with ``other``, as :func:`isokern.dot` gives it."""
        return trace_statistic("dot", (self, other), None, None, False)

    def _norm(self, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Traced:
        return trace_statistic("norm", (self,), axis, None, keepdims, 0, None if ord == "fro" else ord)

    def _scan(self, op: str, axis: int | None, dtype: Any) -> Traced:
        terms = self.ravel() if axis is None else self
        return record("scan", terms, op, False, None, 0 if axis is None else axis, dtype)

    def cumsum(self, axis: int | None = None, dtype: DTypeLike | None = None) -> Traced:
        """The running sums along an axis, or else of all elements in C order."""
        return self._scan("sum", axis, dtype)

    def cumprod(self, axis: int | None = None, dtype: DTypeLike | None = None) -> Traced:
        """The running products along an axis, or else of all elements in C order."""
        return self._scan("prod", axis, dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _numpy_calls.call_ufunc(apply, as_traced, ufunc.__name__, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return _numpy_calls.call_function(apply, as_traced, function.__name__, arguments, options)

    # Type checkers would take it to provide every attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            raise AttributeError(
                f"a traced value has no {name}; it has NumPy's methods, and isokern's functions take it"
            )

    def __matmul__(self, other: Any) -> NoReturn:
        refuse("a product of matrices cannot be fused; call ik.matmul outside, or ik.dot for a vector")

    def __bool__(self) -> NoReturn:
        refuse(
            "a traced value cannot decide an if, a while, and, or, min or max; choose with "
            "ik.where(condition, a, b), join conditions with & and |, and loop with ik.while_loop"
        )

    def __index__(self) -> NoReturn:
        refuse(
            "a traced value is no Python integer; use ik.fori_loop, ik.arange or astype, and give an axis or "
            "a count of turns with functools.partial, since every number among the arguments is traced"
        )

    def __float__(self) -> NoReturn:
        refuse("a traced value is no Python float; use isokern's functions for those of math, and astype")

    # With this dtype, NumPy's types do not claim that an array plus a traced value is an array.
    def __array__(self, *_: Any, **__: Any) -> npt.NDArray[np.object_]:
        refuse(
            "a traced value is no NumPy array; convert with astype, index an array that is no argument with "
            "ik.take(table, i), and call other operations outside the fused function"
        )

    def __len__(self) -> NoReturn:
        refuse("len must give a Python integer, and sizes are traced; write x.shape[0]")

    def __iter__(self) -> NoReturn:
        refuse("a traced value has no fixed length to iterate over; index it, or loop with ik.fori_loop")

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        refuse("a traced value cannot be written to; make a new one with ik.where(condition, new, old)")


def _numbers_of(arguments: tuple[Any, ...]) -> list[Any]:
    """NumPy takes a shape or axes as one sequence, or one by one."""
    if len(arguments) == 1 and (arguments[0] is None or isinstance(arguments[0], (tuple, list))):
        return list(arguments[0] or ())
    return list(arguments)
