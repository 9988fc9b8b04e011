"""What ``torch.compile`` traces in place of a call of the core, which it cannot see into."""

import itertools
from collections.abc import Callable, Hashable, Sequence
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import torch

from .._dtypes import dtype_name
from .._fuse import FUSED
from .._kinds import Spec
from .._tracers import OPERANDS, TRANSFORMABLE
from .._trees import flatten, rebuilt
from .fused import FusedCall
from .tape import Recording, recording_of
from .torch_operator import FRAMEWORK

_NUMBERS = (bool, int, float, torch.SymInt, torch.SymFloat)


@torch.compiler.disable
def _uncompiled(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    return function(*arguments, **keywords)


@torch.compiler.assume_constant_result
def _name_of(dtype: Any) -> str:
    return dtype_name(dtype)


def _for_graph(value: Any) -> Any:
    if isinstance(value, (tuple, list)):
        return tuple(_for_graph(item) for item in value)
    if isinstance(value, np.ndarray):
        return torch.as_tensor(value)
    return _name_of(value) if isinstance(value, (type, np.dtype)) else value


@torch.compiler.allow_in_graph
def _node(name: str, *arguments: Any) -> Any:
    """The compiler calls this on fake tensors, which lead to the operator."""
    return _uncompiled(TRANSFORMABLE[name], *arguments)


def call(name: str, arguments: tuple[Any, ...]) -> Any:
    """The last argument is ``out``. That, or a tensor in a constant's place, breaks the graph."""
    options = [each for k, each in enumerate(arguments) if k not in OPERANDS[name]]
    if any(isinstance(option, (torch.Tensor, np.ndarray)) for option in options) or arguments[-1] is not None:
        return _uncompiled(TRANSFORMABLE[name], *arguments)
    return _node(name, *_for_graph(arguments))


#: Each with what tells whether the function would still be traced so.
_recordings: dict[str, tuple[Recording, Callable[[], bool]]] = {}
#: Each recording's captured arrays, which the compiler makes inputs of its graph, and how its results nest.
_recorded = SimpleNamespace()
#: Before each call the compiler reads a module's attribute again, and compiles anew if it has changed.
_is_current = ModuleType("is_current")
_numbers = itertools.count()


def _check(name: str) -> bool:
    if name not in _recordings:
        raise AttributeError(name)
    return _recordings[name][1]()


vars(_is_current)["__getattr__"] = _check


def _is_leaf(value: Any) -> bool:
    return isinstance(value, (torch.Tensor, np.ndarray, *_NUMBERS))


@torch.compiler.assume_constant_result
def _record(key: str, structure: Hashable, signature: tuple[Any, ...]) -> str:
    """Traces the fused function, and returns the recording's name. It is empty if no graph can hold it."""
    stand_ins = [
        Spec((1,) * each[1], dtype_name(each[0])) if isinstance(each, tuple) else each for each in signature
    ]
    traces = FUSED[key]._traces_for(structure)
    traces.refresh()
    recording = recording_of(traces, stand_ins)

    if traces.is_volatile:
        return ""

    def is_current() -> bool:
        traces.refresh()
        now = recording_of(traces, stand_ins)
        are_same = list(map(id, now.captured)) == list(map(id, recording.captured))
        return are_same and now.program.text == recording.program.text

    name = f"recording_{next(_numbers)}"
    _recordings[name] = recording, is_current
    tensors = [
        each if isinstance(each, torch.Tensor) else torch.from_numpy(np.asarray(each))
        for each in recording.captured
    ]
    setattr(_recorded, name, (tuple(tensors), recording.structure))
    return name


@torch.compiler.allow_in_graph
def _fused_node(name: str, device: Any, *values: Any) -> Sequence[Any]:
    call = FusedCall.of(_recordings[name][0].program, values, device)
    return tuple(_uncompiled(call.applied, FRAMEWORK))


def call_fused(
    fused: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], device: Any, out: Any
) -> Any:
    leaves: list[Any] = []
    structure = flatten((arguments, keywords), leaves, _is_leaf)
    leaves = list(_for_graph(leaves))
    if out is not None or not any(isinstance(leaf, torch.Tensor) for leaf in leaves):
        return _uncompiled(fused, *arguments, device=device, out=out, **keywords)
    signature = tuple(
        (leaf.dtype, leaf.ndim) if isinstance(leaf, torch.Tensor) else _number_like(leaf) for leaf in leaves
    )
    name = _record(fused._key, structure, signature)
    if not (name and getattr(_is_current, name)):
        return _uncompiled(fused, *arguments, device=device, **keywords)
    captured, nesting = getattr(_recorded, name)
    return rebuilt(nesting, _fused_node(name, device, *leaves, *captured))


def _number_like(number: Any) -> Any:
    return True if isinstance(number, bool) else (1 if isinstance(number, int) else 1.0)
