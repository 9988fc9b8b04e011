"""Notices when something that a traced function may have read from outside gets another value."""

import dis
import functools
import operator
import sys
import sysconfig
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from . import _core

# Every call reads all that is watched, so large containers are left out.
_MOST_ITEMS = 64
_MOST_COPIED_BYTES = 4096
_MOST_WATCHED = 512

_UNSET = object()
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _content(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _UNSET


def _is_library(module_name: Any) -> bool:
    """Whether a module is installed, and so holds none of a user's settings."""
    name = str(module_name)
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    is_known = name.partition(".")[0] == "isokern" or name in sys.builtin_module_names
    return name != "__main__" and (is_known or file.startswith(_INSTALLED))


def _may_change(array: Any) -> bool:
    return array.flags.writeable or (isinstance(array.base, np.ndarray) and _may_change(array.base))


def _checksum(array: Any) -> bytes:
    if array.nbytes <= _MOST_COPIED_BYTES or array.dtype.kind not in "biufc":
        return bytes(array.tobytes())
    plain = np.asarray(array)
    return str(_core.digest(plain.T if plain.flags.f_contiguous else plain)).encode()


def _has_address(tensor: Any) -> bool:
    """And a count of its changes. What PyTorch traces has none."""
    torch = sys.modules["torch"]
    is_plain = type(tensor).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
    return is_plain and torch._C._has_storage(tensor) and not tensor.is_inference()


def python_function(callee: Any) -> FunctionType | None:
    """What a partial, a method or a decorator's wrapper calls."""
    if isinstance(callee, functools.partial):
        return python_function(callee.func)
    if isinstance(callee, MethodType):
        return python_function(callee.__func__)
    if isinstance(callee, FunctionType):
        return callee
    wrapped = getattr(callee, "__dict__", {}).get("__wrapped__") if callable(callee) else None
    return None if wrapped is None else python_function(wrapped)


class Watch:
    """Globals, closures, and the attributes and items that lead on from them, where the code names them."""

    def __init__(self, function: Callable[..., Any], constants: Any = None) -> None:
        self._probes: dict[tuple[int, Any], tuple[Callable[[], Any], Any]] = {}
        # The last three hold what a module of PyTorch shows as its attributes.
        self._names: set[str] = {"__call__", "__wrapped__", "_parameters", "_buffers", "_modules"}
        self._own = function
        self._tensors: dict[int, Any] = {}
        # A function that is reached late may name an attribute of an object that was reached early.
        known = 0
        while known < len(self._names):
            known = len(self._names)
            reached = [function, constants]
            seen = set(map(id, reached))
            for value in reached:
                for part in self._parts(value) if len(self._probes) < _MOST_WATCHED else ():
                    if id(part) not in seen:
                        seen.add(id(part))
                        reached.append(part)
        self._watched = list(self._probes.values())

    def _watch(self, owner: Any, key: Any, read: Callable[[], Any]) -> Any:
        value = read()
        if not isinstance(value, ModuleType):
            self._probes[id(owner), key] = read, value
        return value

    def _entries(self, owner: Any, scope: Any, keys: Any) -> list[Any]:
        return [
            self._watch(owner, key, functools.partial(scope.get, key, _UNSET)) for key in keys if key in scope
        ]

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, FunctionType):
            return self._read_by(value)
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, (property, staticmethod, classmethod)):
            return [value.fget if isinstance(value, property) else value.__func__]
        if isinstance(value, dict):
            self._watch(value, _UNSET, value.__len__)
            named = self._entries(value, value, self._names)
            others = self._entries(value, value, list(value)) if len(value) <= _MOST_ITEMS else []
            return named + [item for item in others if not (named and hasattr(item, "__dlpack__"))]
        if isinstance(value, (tuple, list)) and len(value) <= _MOST_ITEMS:
            if isinstance(value, list):
                self._watch(value, None, lambda: _Items(value))
            return list(value)
        if isinstance(value, np.ndarray) and _may_change(value):
            self._watch(value, None, functools.partial(_checksum, value))
        elif hasattr(type(value), "data_ptr"):
            self._tensors[id(value)] = value
            if _has_address(value):
                self._watch(
                    value,
                    None,
                    lambda: value.data_ptr() + (value._version << 65) + (value.requires_grad << 64),
                )
            return []
        return self._attributes(value)

    def _attributes(self, value: Any) -> list[Any]:
        if isinstance(value, (type, ModuleType)):
            if _is_library(value.__module__ if isinstance(value, type) else value.__name__):
                return []
            return self._entries(value, vars(value), self._names) + list(getattr(value, "__bases__", ()))
        slots = [name for name in getattr(type(value), "__slots__", ()) if name in self._names]
        parts = [self._watch(value, name, functools.partial(getattr, value, name, _UNSET)) for name in slots]
        # An instance may come to hide an attribute of its class.
        own = getattr(value, "__dict__", None)
        if isinstance(own, dict):
            self._watch(value, _UNSET, own.__len__)
            parts += self._entries(value, own, self._names)
        return [*parts, type(value)]

    def _read_by(self, function: FunctionType) -> list[Any]:
        parts = [
            self._watch(cell, None, functools.partial(_content, cell)) for cell in function.__closure__ or ()
        ]
        module = str(function.__globals__.get("__name__"))
        if _is_library(module) and (
            module.startswith("isokern") or function is not python_function(self._own)
        ):
            return parts
        steps = list(_instructions(function.__code__))
        self._names |= {step.argval for step in steps if isinstance(step.argval, str)}
        scope = function.__globals__
        parts += self._entries(scope, scope, {step.argval for step in steps if step.opname == "LOAD_GLOBAL"})
        return [*parts, function.__defaults__, function.__kwdefaults__]

    def without_changed(self) -> "Watch | None":
        """After a trace: what the function itself has changed, such as a count of calls, is no input."""
        self._watched = [(read, value) for read, value in self._watched if _is_same(read(), value)]
        return self if self._watched else None

    def misses_uses(self, captured: list[Any]) -> bool:
        """Whether the trace holds a result of PyTorch or JAX that a later call must not use again.

        An optimizer changes a parameter unseen, and a tracer or a step of autograd belongs to one call.
        """
        jax = sys.modules.get("jax")
        is_derived = any(
            hasattr(type(each), "data_ptr") and id(each) not in self._tensors for each in captured
        )
        unused = self._tensors.keys() - set(map(id, captured))
        return (
            (is_derived and bool(self._tensors))
            or any(self._tensors[key].requires_grad for key in unused)
            or (jax is not None and any(isinstance(each, jax.core.Tracer) for each in captured))
        )

    def has_changed(self) -> bool:
        for read, value in self._watched:
            now = read()
            if now is not value and not _is_same(now, value):
                return True
        return False


class _Items(tuple[Any, ...]):
    """Those of a list."""


def _is_same(now: Any, before: Any) -> bool:
    if type(now) is _Items:
        return len(now) == len(before) and all(map(operator.is_, now, before))
    return now is before or (type(now) is type(before) and type(now) in (bytes, int) and now == before)
