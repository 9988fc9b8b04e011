"""Keeps calls out of what other libraries record. They cannot see our work, and would freeze its result."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

from ._errors import InvalidArgument, Unsupported


def keep_methods_bound(core: ModuleType) -> None:
    """Makes the core's methods plain functions. ``torch.compile`` would call nanobind's without ``self``."""
    for owner in vars(core).values():
        for name, member in list(vars(owner).items()) if isinstance(owner, type) else ():
            if type(member).__name__ == "nb_method" and not name.startswith("_"):
                setattr(owner, name, _as_function(member))


def _as_function(method: Any) -> Callable[..., Any]:
    def function(*arguments: Any) -> Any:
        return method(*arguments)

    # The compiler counts its attempts by the code object.
    function.__code__ = function.__code__.replace(co_name=method.__name__)
    return function


def refuse_tracer(tracer: str) -> NoReturn:
    raise InvalidArgument(f"isokern cannot be traced by {tracer}; call it outside the traced function")


def expect_untraced(torch: Any, tensor: Any) -> None:
    """Raises if PyTorch would lose a dependence of the result on ``tensor``.

    The core skips this only where ``Torch::view`` sees that none of these tests can hold.
    """
    native = torch._C
    if native._is_tracing():
        refuse_tracer("torch.jit.trace")
    if (native._len_torch_dispatch_stack() or native._len_torch_function_stack()) and _is_recording(torch):
        refuse_tracer("make_fx, torch.export or a fake tensor mode")
    if native._functorch.is_functorch_wrapped_tensor(tensor):
        refuse_tracer("vmap, grad, jvp or another transform of torch.func")
    forward = torch.autograd.forward_ad
    if (tensor.requires_grad and torch.is_grad_enabled()) or (
        forward._current_level >= 0 and forward.unpack_dual(tensor).tangent is not None
    ):
        raise InvalidArgument("isokern computes no gradients; pass tensor.detach()")


def _is_recording(torch: Any) -> bool:
    """Modes that only watch, such as a counter of operations, do no harm."""
    keys = torch._C._TorchDispatchModeKey
    return torch._ops._get_dispatch_mode_pre_dispatch(keys.PROXY) is not None or any(
        torch._C._get_dispatch_mode(key) is not None for key in (keys.PROXY, keys.FAKE, keys.FUNCTIONAL)
    )


def expect_no_capture(index: int) -> None:
    """For work on the default stream, which would run once beside a CUDA graph and never in its replays."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    stream = cupy and cupy.cuda.get_current_stream(index)
    if (stream and stream.ptr and stream.is_capturing()) or (
        torch and torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
    ):
        raise Unsupported(
            "a CUDA graph holds only calls on the capturing library's arrays; convert them beforehand"
        )
