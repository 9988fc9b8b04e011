"""What happens to each of PyTorch's operations, by its name, as ``sum`` or ``max.dim``.

A handler has the arguments of the operation's schema. Its in-place and ``out`` forms are derived from it.
It may return NotImplemented, where PyTorch's own result is exact.
"""

from collections.abc import Callable
from typing import Any, TypeVar

_Handler = TypeVar("_Handler", bound=Callable[..., Any])

#: PyTorch runs these.
EXACT: set[str] = set()
#: These compute with isokern, and call PyTorch only to move data.
HANDLERS: dict[str, Callable[..., Any]] = {}
#: Handlers that take ``into``, a tensor for the result, which may be an operand.
WRITES_INTO: set[str] = set()
#: These are made of other operations, each of which is handled in its turn.
FORMULAS: dict[str, Callable[..., Any]] = {}


class NotCovered(Exception):
    """A handler cannot take these arguments, and has changed nothing. The message says which they are."""


def _registering(
    table: dict[str, Callable[..., Any]], names: tuple[str, ...]
) -> Callable[[_Handler], _Handler]:
    def register(handler: _Handler) -> _Handler:
        table.update(dict.fromkeys(names, handler))
        return handler

    return register


def handles(*names: str) -> Callable[[_Handler], _Handler]:
    return _registering(HANDLERS, names)


def composes(*names: str) -> Callable[[_Handler], _Handler]:
    return _registering(FORMULAS, names)
