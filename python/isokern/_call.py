"""Hands a call's arrays to the core, in the order of the caller's stream, and its result back."""

from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from ._gpu_array import LEGACY_DEFAULT_STREAM
from ._kinds import NUMPY, kind_of

Work = Callable[[_core.GpuContext | None, list[Any]], Any]


def call(work: Work, inputs: Sequence[Any], out: Any = None) -> Any:
    """Runs ``work(gpu, arrays)``, where ``arrays`` are the inputs and then ``out``; any may be None.

    The result is ``out`` if that is given, and else of the first input's kind.
    """
    lead = kind_of(inputs[0])
    arrays = [*inputs, out]
    if out is not None:
        kind_of(out).claim_output(out)

    gpu = worker = None
    stream = LEGACY_DEFAULT_STREAM
    must_wait = False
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
            stream, owner = kind.current_stream(index)
            gpu = _core.GpuContext(index, stream, owner, kind.allocator(index))
        in_order = kind.frees_in_stream_order and (type(kind), index) == (type(worker[0]), worker[1])
        waiting_stream = stream if index == worker[1] and stream else LEGACY_DEFAULT_STREAM
        arrays[position] = kind.export(array, None if in_order else waiting_stream)
        must_wait |= not in_order

    try:
        result = work(gpu, arrays)
    finally:
        # Nothing else keeps such a library from reading or reusing its memory too early.
        if must_wait and gpu is not None:
            gpu.synchronize()
    return out if result is None else lead.adopt(result)
