"""Notices the arrays that PyTorch or JAX traces. Their calls go through the library, or else are refused."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, TypeVar, cast

from . import _core
from ._errors import InvalidArgument, Unsupported

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Out = TypeVar("_Out")


class Operation(Protocol):
    """A call of the core. Its last argument is ``out``, which has the type of its result."""

    def __call__(self, *arguments: Unpack[tuple[Unpack[tuple[object, ...]], _Out | None]]) -> _Out: ...


#: The functions that can be traced, and the places of their arguments that are arrays. The last is ``out``.
TRANSFORMABLE: dict[str, Callable[..., Any]] = {}
OPERANDS: dict[str, tuple[int, ...]] = {}


class TracedArray(InvalidArgument):
    """The core cannot read this array without hiding the result's dependence on it from ``library``."""

    library: str | None = None


def is_compiling() -> bool:
    """Whether ``torch.compile`` is tracing this very code."""
    return "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling()


def through_library(library: str, name: str, arguments: tuple[Any, ...], out: Any) -> Any:
    return importlib.import_module("isokern._transforms").evaluate(library, name, arguments, out)


def compiler_front() -> Any:
    """``torch.compile`` follows an import statement alone, and mypy fails on the cycle that it closes."""
    if not TYPE_CHECKING:
        from ._transforms import dynamo

        return dynamo


def opaque(name: str, function: Callable[..., Any], *operands: int) -> Operation:
    """The function, as one node of the graph under ``torch.compile``."""

    def call(*arguments: Any) -> Any:
        # The first test spares most programs a call.
        if "torch._dynamo" in sys.modules and is_compiling():
            return compiler_front().call(name, arguments)
        try:
            return function(*arguments)
        except TracedArray as error:
            if not is_core or (library := error.library) is None:
                raise
        return through_library(library, name, arguments[:-1], arguments[-1])

    is_core = function is getattr(_core, name, None)
    TRANSFORMABLE[name], OPERANDS[name] = _with_own_code(call, name), operands
    return cast("Operation", call)


def transformable(name: str, *operands: int) -> Operation:
    """The core's function, for traced arrays too."""
    return opaque(name, getattr(_core, name), *operands)


def untraced(name: str) -> Operation:
    """The core's function itself, which refuses traced arrays."""
    return cast("Operation", getattr(_core, name))


def _with_own_code(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """``torch.compile`` counts its attempts by the code object."""
    function.__code__ = function.__code__.replace(co_name=name)
    return function


def keep_methods_bound(core: ModuleType) -> None:
    """Makes the core's methods plain functions. ``torch.compile`` would call nanobind's without ``self``."""
    for owner in vars(core).values():
        for name, member in list(vars(owner).items()) if isinstance(owner, type) else ():
            if type(member).__name__ == "nb_method" and not name.startswith("_"):
                setattr(owner, name, _as_function(member))


def _as_function(method: Any) -> Callable[..., Any]:
    def function(*arguments: Any) -> Any:
        return method(*arguments)

    return _with_own_code(function, method.__name__)


def refuse_tracer(tracer: str, library: str | None) -> NoReturn:
    error = TracedArray(f"this call cannot be traced by {tracer}; make it outside the traced function")
    error.library = library
    raise error


def has_tangent(torch: Any, tensor: Any) -> bool:
    forward = torch.autograd.forward_ad
    is_active = forward._current_level >= 0 and torch._C._is_fwd_grad_enabled()
    return is_active and forward.unpack_dual(tensor).tangent is not None


def expect_untraced(torch: Any, tensor: Any) -> None:
    """Raises if PyTorch would lose a dependence of the result on ``tensor``.

    The core skips this only where ``Torch::view`` sees that none of these tests can hold.
    """
    native = torch._C
    if native._is_tracing():
        refuse_tracer("torch.jit.trace", "torch")
    if (native._len_torch_dispatch_stack() or native._len_torch_function_stack()) and _is_recording(torch):
        refuse_tracer("make_fx, torch.export or a fake tensor mode", "torch")
    if native._functorch.is_functorch_wrapped_tensor(tensor):
        refuse_tracer("vmap, grad, jvp or another transform of torch.func", "torch")
    if (tensor.requires_grad and torch.is_grad_enabled()) or has_tangent(torch, tensor):
        error = TracedArray("this call computes no gradients for this argument; pass tensor.detach()")
        error.library = "torch"
        raise error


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
