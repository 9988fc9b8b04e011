"""Takes out the choices that PyTorch makes by the device before an operation is dispatched."""

import contextlib
import functools
import itertools
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.optim import swa_utils
from torch.optim.optimizer import Optimizer
from torch.utils.data._utils import worker

from .. import _devices
from .._errors import Unsupported
from . import _autocast
from ._pinned import PINNED, active_mode

_lock = threading.Lock()
_blocks = 0
_undo = contextlib.ExitStack()


def _pinned_kernel(operation: Any, original: Any, keys: Any, /, *arguments: Any, **options: Any) -> Any:
    if active_mode() is not None:
        return PINNED[operation](*arguments, **options)
    return original.call_boxed(keys, *arguments, **options)


def _override_pinned() -> None:
    library = torch.library.Library("aten", "IMPL")
    _undo.callback(library._destroy)
    for operation, key in itertools.product(PINNED, ("AutogradCPU", "AutogradCUDA")):
        original = torch.library.get_kernel(operation, key)
        library.impl(operation, functools.partial(_pinned_kernel, operation, original), key, with_keyset=True)


def _replace(owner: Any, name: str, value: Any) -> None:
    _undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def _switch(read: Callable[[], Any], write: Callable[[Any], Any], value: Any) -> None:
    if (before := read()) != value:
        _undo.callback(write, before)
        write(value)


def _watch_for_autocast() -> None:
    """Its several hundred kernels are replaced only for a program that uses it."""
    set_enabled = torch.set_autocast_enabled

    @functools.cache
    def override() -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            _undo.callback(_autocast.override()._destroy)

    def switch(*arguments: Any) -> None:
        if arguments[-1]:
            override()
        set_enabled(*arguments)

    _replace(torch, "set_autocast_enabled", switch)
    if torch._C._is_any_autocast_enabled():
        override()


def _pin_process(worker_loop: Callable[..., None]) -> None:
    _replace(worker, "_worker_loop", worker_loop)
    _override_pinned()
    _watch_for_autocast()
    _switch(torch.backends.mha.get_fastpath_enabled, torch.backends.mha.set_fastpath_enabled, False)
    # It gives some functions other formulas on a GPU, and refuses others that repeat their bits here.
    only_warns = torch.is_deterministic_algorithms_warn_only_enabled()
    _switch(
        torch.are_deterministic_algorithms_enabled,
        functools.partial(torch._C._set_deterministic_algorithms, warn_only=only_warns),
        False,
    )
    # The order of einsum's products would depend on whether that package is installed.
    _replace(torch.backends.opt_einsum, "enabled", False)
    # Optimizers have one formula for a list of tensors, and another for each by itself.
    for module in (sys.modules[Optimizer.__module__], swa_utils):
        _replace(module, "_get_foreach_kernels_supported_devices", lambda: ["cpu", "cuda"])
    _undo.enter_context(torch.compiler.set_stance("force_eager"))
    _switch(_devices.threads, _devices.set_threads, min(_devices.threads(), torch.get_num_threads()))


@contextlib.contextmanager
def pinned_settings(worker_loop: Callable[..., None]) -> Iterator[None]:
    """Most are the process's, and hold from the first block's start to the last one's end."""
    global _blocks
    if _devices.default_device().startswith("webgpu"):
        raise Unsupported("WebGPU may round floats otherwise, so same_bits needs another default device")
    cpu_dtype = torch.get_autocast_dtype("cpu")
    try:
        with _lock:
            _blocks += 1
            if _blocks == 1:
                _pin_process(worker_loop)
        if not torch.is_autocast_enabled("cpu"):
            torch.set_autocast_dtype("cpu", torch.get_autocast_dtype("cuda"))
        # Threads for each device would add gradients in the order in which they finish.
        # TorchScript would fuse operations on a GPU, where no mode sees them.
        with torch.autograd.set_multithreading_enabled(False), torch.jit.optimized_execution(False):
            yield
    finally:
        torch.set_autocast_dtype("cpu", cpu_dtype)
        with _lock:
            _blocks -= 1
            if _blocks == 0:
                _undo.close()
