"""Sees each operation that PyTorch dispatches, forward and backward, and decides who runs it."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .._errors import InvalidArgument, Unsupported
from ._autocast import as_for_caller
from ._decompositions import decomposition_of
from ._optimizers import for_each
from ._pinned import PINNED
from ._table import EXACT, FORMULAS, HANDLERS, WRITES_INTO, NotCovered

_Run = Callable[["SameBits", tuple[Any, ...], dict[str, Any]], Any]
# These time a program, or are ours.
_EXACT_NAMESPACES = ("isokern", "profiler", "prim")


def _refuse(*_: Any, **__: Any) -> Any:
    raise NotCovered


def _with_mode(formula: Callable[..., Any]) -> _Run:
    def run(mode: SameBits, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        with mode:
            return formula(*arguments, **options)

    return run


def _named(name: str, overload: str) -> _Run | None:
    for key in (f"{name}.{overload}", name):
        if key in HANDLERS:
            handler = HANDLERS[key]
            return lambda mode, arguments, options: handler(*arguments, **options)
        if key in FORMULAS:
            return _with_mode(FORMULAS[key])
    return None


def _written(target: Any, result: Any) -> Any:
    if result is NotImplemented or result is target:
        return result
    if not torch.can_cast(result.dtype, target.dtype):
        raise RuntimeError(
            f"result type {result.dtype} can't be cast to the desired output type {target.dtype}"
        )
    return target.copy_(result)


def _in_place(functional: _Run, writes_into: bool) -> _Run:
    def run(mode: SameBits, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        given = {**options, "into": arguments[0]} if writes_into else options
        return _written(arguments[0], functional(mode, arguments, given))

    return run


def _with_out(operation: Any, outputs: list[str]) -> _Run:
    """The form without these arguments gives their values."""

    def run(mode: SameBits, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        targets = [options[name] for name in outputs]
        rest = {name: value for name, value in options.items() if name not in outputs}
        if operation.overloadpacket.__name__ in _FACTORIES:
            rest |= {"dtype": targets[0].dtype, "device": targets[0].device}
        with mode:
            results = operation.overloadpacket(*arguments, **rest)
        for target, result in zip(targets, results if len(targets) > 1 else [results], strict=True):
            _written(target if target.shape == result.shape else target.resize_(result.shape), result)
        return tuple(targets) if len(targets) > 1 else targets[0]

    return run


_FACTORIES = ("arange", "linspace", "logspace", "rand", "randint", "randn", "randperm")


@functools.cache
def _runner(operation: Any) -> _Run | None:
    """None if PyTorch runs it."""
    if isinstance(operation, torch._ops.HigherOrderOperator):
        return _refuse
    namespace, _, name = operation._schema.name.partition("::")
    overload = operation._schema.overload_name
    if namespace in _EXACT_NAMESPACES:
        return None
    is_composite = operation.has_kernel_for_dispatch_key(torch.DispatchKey.CompositeImplicitAutograd)
    has_own_kernel = operation.has_kernel_for_dispatch_key(torch.DispatchKey.CPU)
    steps = as_for_caller(functools.partial(operation._op_dk, torch.DispatchKey.CompositeImplicitAutograd))
    if namespace != "aten":
        if "Tensor" not in str(operation._schema):
            return None
        return _with_mode(
            steps if is_composite and not has_own_kernel else decomposition_of(operation) or _refuse
        )
    if operation in PINNED:
        # Autograd, which takes these apart, is left out in inference mode.
        return _with_mode(as_for_caller(PINNED[operation]))
    functional = name[:-1] if name.endswith("_") and not name.endswith("__") else name
    if f"{functional}.{overload}" in EXACT or (
        functional in EXACT and f"{functional}.{overload}" not in HANDLERS
    ):
        return None
    if outputs := [argument.name for argument in operation._schema.arguments if argument.is_out]:
        return _with_out(operation, outputs)
    if is_composite and not has_own_kernel:
        return _with_mode(steps)
    if name.startswith("_foreach_"):
        return for_each(name, overload, _run)
    if run := _named(name, overload):
        return run
    if run := _named(functional, overload):
        return _in_place(run, functional in WRITES_INTO)
    if operation.is_view or torch.Tag.inplace_view in operation.tags or torch.Tag.view_copy in operation.tags:
        return None
    return _with_mode(decomposition_of(operation) or _refuse)


def _is_meta(arguments: tuple[Any, ...], options: dict[str, Any]) -> bool:
    """Such tensors have no values. Raises for those that have values that we cannot read."""
    for argument in arguments:
        if isinstance(argument, torch.Tensor):
            if argument.is_meta:
                return True
            if (
                not (argument.is_cpu or argument.is_cuda)
                or argument.layout is not torch.strided
                or argument.is_nested
            ):
                raise NotCovered(f"of a tensor with the layout {argument.layout} on {argument.device}")
    return "device" in options and str(options["device"]) == "meta"


def _run(mode: "SameBits", operation: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    run = _runner(operation)
    if run is not None and not _is_meta(arguments, options):
        result = run(mode, arguments, options)
        if result is not NotImplemented:
            return result
    return operation(*arguments, **options)


class SameBits(TorchDispatchMode):  # type: ignore[misc]
    is_same_bits = True
    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        #: Where an audit collects what would be refused.
        self.uncovered: set[str] | None = None
        self._depth = 0

    def __torch_dispatch__(
        self, operation: Any, types: Any, arguments: tuple[Any, ...] = (), options: Any = None
    ) -> Any:
        if any(kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for kind in types):
            # A subclass turns its operation into plain ones, which come back here.
            return NotImplemented
        options = options or {}
        if _runner(operation) is None:
            return operation(*arguments, **options)
        # Autograd has seen the operation, and isokern must not offer it again.
        had_gradients, had_tangents = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()
        torch._C._set_grad_enabled(False)
        torch._C._set_fwd_grad_enabled(False)
        self._depth += 1
        try:
            return _run(self, operation, arguments, options)
        except (NotCovered, InvalidArgument) as error:
            if self._depth > 1:
                raise
            is_refused = isinstance(error, InvalidArgument)
            described = f"{operation} {'with these arguments' if is_refused else error}".strip()
        finally:
            self._depth -= 1
            torch._C._set_grad_enabled(had_gradients)
            torch._C._set_fwd_grad_enabled(had_tangents)
        if is_refused or self.uncovered is not None:
            # If the arguments are wrong, PyTorch raises the error that its programs expect.
            result = operation(*arguments, **options)
        if self.uncovered is None:
            raise Unsupported(
                f"same_bits does not cover {described}, whose bits may depend on the device; "
                "isokern.torch.audit lists all that a program lacks"
            )
        self.uncovered.add(described)
        return result
