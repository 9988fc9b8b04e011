"""The block in which a program runs with the same bits."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

import torch
from torch.utils._contextlib import context_decorator
from torch.utils.data._utils import worker

from ._mode import SameBits
from ._pinned import active_mode
from ._settings import pinned_settings

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_plain_worker_loop = worker._worker_loop


def _worker_loop(*arguments: Any) -> None:
    """A DataLoader's worker inherits the block only if it is forked."""
    with same_bits():
        _plain_worker_loop(*arguments)


@contextlib.contextmanager
def _mode_with(uncovered: set[str] | None) -> Iterator[None]:
    """Nested blocks share one mode, since an outer one would see the steps of an inner one."""
    outer = active_mode()
    mode = outer or SameBits()
    with pinned_settings(_worker_loop), contextlib.nullcontext() if outer else mode:
        before, mode.uncovered = mode.uncovered, mode.uncovered if uncovered is None else uncovered
        try:
            yield
        finally:
            mode.uncovered = before


class _Resumable:
    """A block whose random numbers go on when it is entered again."""

    def __init__(self, seed: int | None) -> None:
        self._state = None if seed is None else torch.Generator("cpu").manual_seed(seed).get_state()

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        outside = torch.get_rng_state()
        if self._state is not None:
            torch.set_rng_state(self._state)
        try:
            with _mode_with(None):
                yield
        finally:
            if self._state is not None:
                self._state = torch.get_rng_state()
                torch.set_rng_state(outside)


class same_bits:
    """Runs this thread's PyTorch operations with the same bits on the CPU and on a GPU. Also a decorator.

    An operation that is not covered raises :class:`isokern.Unsupported`.

    Args:
        seed: Starts the block's random numbers, on the CPU and CUDA. Without it they go on from PyTorch's
            generator for the CPU, which ``torch.manual_seed`` sets.
    """

    def __init__(self, seed: int | None = None) -> None:
        if callable(seed):
            raise TypeError("write @same_bits() with its brackets")
        self._seed = seed
        self._open: list[contextlib.AbstractContextManager[None]] = []

    def __enter__(self) -> None:
        block = _Resumable(self._seed).entered()
        block.__enter__()
        self._open.append(block)

    def __exit__(self, *error: object) -> None:
        self._open.pop().__exit__(None, None, None)

    def __call__(self, function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        """Returns the function wrapped so that each of its calls runs in such a block."""
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("other tasks would run in the block; put `with same_bits():` between the awaits")

        @functools.wraps(function)
        def decorated(*arguments: Any, **keywords: Any) -> Any:
            # A generator leaves the block at each yield.
            return context_decorator(_Resumable(self._seed).entered, function)(*arguments, **keywords)

        return decorated


def audit(
    function: Callable[_Arguments, object], /, *arguments: _Arguments.args, **keywords: _Arguments.kwargs
) -> list[str]:
    """Calls the function, and lists the operations that it uses and :func:`same_bits` does not cover.

    PyTorch runs those, so the list is complete for this call, with any backward pass that it makes.
    """
    uncovered: set[str] = set()
    with _mode_with(uncovered):
        function(*arguments, **keywords)
    return sorted(uncovered)
