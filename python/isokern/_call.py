"""Hands a call's arrays to the core, in the order of the caller's stream, and its result back."""

from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from ._gpu_array import LEGACY_DEFAULT_STREAM
from ._kinds import NUMPY, kind_of
from ._tracers import is_compiling, uncompiled

Work = Callable[[_core.GpuContext | None, list[Any]], Any]


def call(work: Work, inputs: Sequence[Any], out: Any = None) -> Any:
    """Runs ``work(gpu, arrays)``, where ``arrays`` are the inputs and then ``out``; any may be None.

    The result is ``out`` if that is given, and else of the first input's kind.
    """
    if is_compiling():
        return uncompiled(call)(work, inputs, out)
    lead = kind_of(inputs[0])
    if out is None and (len(inputs) == 1 or (len(inputs) == 2 and inputs[1] is None)):
        # One array that needs no ordering is the usual case, and often a small one.
        index = lead.gpu_index(inputs[0])
        if index is None or lead.frees_in_stream_order:
            context = None if index is None else lead.context(index)[1]
            return lead.adopt(work(context, [lead.export(inputs[0], None), None, None]), inputs[0])
    result = _call_in_order(work, inputs, [out])
    return out if result is None else lead.adopt(result, inputs[0])


def call_for_several(work: Work, inputs: Sequence[Any], outs: Sequence[Any]) -> Sequence[Any]:
    """The same for work with a list of results; ``outs`` are all None or all arrays."""
    if is_compiling():
        return list(uncompiled(call_for_several)(work, inputs, outs))
    results = _call_in_order(work, inputs, outs)
    return outs if results is None else [kind_of(inputs[0]).adopt(result, inputs[0]) for result in results]


def _call_in_order(work: Work, inputs: Sequence[Any], outs: Sequence[Any]) -> Any:
    lead, arrays = kind_of(inputs[0]), [*inputs, *outs]
    for out in outs:
        if out is not None:
            kind_of(out).claim_output(out)

    gpu = worker = None
    stream = LEGACY_DEFAULT_STREAM
    must_wait = False
    other_gpus = []
    for position, array in enumerate(arrays):
        if array is None and position > 0:
            continue
        kind = lead if position == 0 else kind_of(array)
        index = None if kind is NUMPY else kind.gpu_index(array)
        if index is None:
            arrays[position] = kind.export(array, None)
            continue
        # The first array on a GPU decides the stream.
        if worker is None:
            worker = kind, index
            stream, gpu = kind.context(index)
        in_order = kind.frees_in_stream_order and (type(kind), index) == (type(worker[0]), worker[1])
        waiting_stream = stream if index == worker[1] and stream else LEGACY_DEFAULT_STREAM
        arrays[position] = kind.export(array, None if in_order else waiting_stream)
        must_wait |= not in_order
        if index != worker[1]:
            other_gpus.append(index)

    try:
        return work(gpu, arrays)
    finally:
        # Nothing else keeps such a library from reading or reusing its memory too early.
        if must_wait and gpu is not None:
            gpu.synchronize()
            for index in other_gpus:
                _core.fence(f"cuda:{index}")
