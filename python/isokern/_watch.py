"""Notices when a variable that a traced function has read from outside gets another value."""

import dis
import functools
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

_UNSET = object()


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
    """The globals and closures of a function, and of the functions that it names, but for isokern's own.

    A variable that one of them assigns to, such as a count of calls, is left out.
    """

    def __init__(self, callee: Any) -> None:
        self._globals: list[tuple[dict[str, Any], str, Any]] = []
        self._cells: list[tuple[CellType, Any]] = []
        cells: list[tuple[str, CellType]] = []
        assigned: set[str] = set()
        seen: set[FunctionType] = set()
        pending = [callee]
        while pending:
            function = python_function(pending.pop())
            if function is None or function in seen or _is_installed(function):
                continue
            seen.add(function)
            uses = [(step.opname, step.argval) for step in _instructions(function.__code__)]
            assigned |= {name for action, name in uses if action in ("STORE_GLOBAL", "STORE_DEREF")}
            scope = function.__globals__
            for name in {name for action, name in uses if action == "LOAD_GLOBAL" and name in scope}:
                pending.append(scope[name])
                self._globals.append((scope, name, scope[name]))
            own_cells = list(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
            pending += [_content(cell) for _, cell in own_cells]
            cells += own_cells
        self._globals = [
            row for row in self._globals if row[1] not in assigned and not isinstance(row[2], ModuleType)
        ]
        self._cells = [(cell, _content(cell)) for name, cell in cells if name not in assigned]

    def has_changed(self) -> bool:
        for scope, name, value in self._globals:
            if scope.get(name, _UNSET) is not value:
                return True
        return bool(self._cells) and any(_content(cell) is not value for cell, value in self._cells)


def _is_installed(function: FunctionType) -> bool:
    module = str(function.__globals__.get("__name__"))
    return module.partition(".")[0] in ("isokern", "numpy", "scipy", "torch", "jax")
