"""A call of the core as data, which can be planned, run, stored as text, differentiated and batched."""

import dataclasses
import functools
import json
from collections.abc import Collection, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from .. import _core, _tracers
from .._dtypes import dtype_name
from .._kinds import Spec, expect_constant
from .framework import Framework

#: By the name of the core's function.
CALLS: dict[str, type["Call"]] = {}
#: Stands for an operand that has been taken out.
OPERAND = "operand"

_Self = TypeVar("_Self", bound="Call")


def plain(option: Any) -> Any:
    """An option as JSON can hold it."""
    if option is None or type(option) in (bool, int, float, str):
        return option
    if isinstance(option, (tuple, list)):
        return tuple(map(plain, option))
    if isinstance(option, (type, np.dtype)) or type(option).__name__ == "dtype":
        return dtype_name(option)
    if hasattr(option, "tolist"):
        expect_constant(option)
        return plain(option.tolist())
    if hasattr(option, "__index__"):
        return int(option)
    return float(option) if hasattr(option, "__float__") else str(option)


def shifted(axis: Any, rank: int) -> Any:
    """An axis, several or all of them, once a batch's axis has come in front."""
    if axis is None:
        return tuple(range(1, rank + 1))
    return tuple(shifted(each, rank) for each in axis) if isinstance(axis, tuple) else axis + (axis >= 0)


@dataclasses.dataclass(frozen=True)
class Call:
    """A subclass has the arguments of the core's function as its fields, up to ``device``.

    Cotangents of complex numbers are PyTorch's: the real and imaginary parts are those of the two parts.
    """

    name: ClassVar[str]
    #: Whether the adjoint needs no more of the first operand than its shape and dtype.
    is_linear: ClassVar[bool] = False
    #: Whether the core's function gives a list, and takes one as ``out``.
    has_several_results: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            CALLS[cls.name] = cls

    @classmethod
    def evaluate(cls, framework: Framework, *arguments: Any) -> Any:
        call = cls(*arguments)
        operands = [framework.asarray(operand) for operand in call.operands()]
        bare = call.with_operands([OPERAND] * len(operands))
        results = framework.apply(cls(*map(plain, vars(bare).values())), operands)
        return results if cls.has_several_results else results[0]

    def operand_names(self) -> list[str]:
        names = [field.name for field in dataclasses.fields(self)]
        return [names[k] for k in _tracers.OPERANDS[self.name] if getattr(self, names[k]) is not None]

    def operands(self) -> list[Any]:
        return [getattr(self, name) for name in self.operand_names()]

    def with_operands(self: _Self, operands: Sequence[Any]) -> _Self:
        return dataclasses.replace(self, **dict(zip(self.operand_names(), operands, strict=True)))

    def run(self, out: Sequence[Any] | None = None) -> list[Any]:
        """The results, or their specs if the operands are specs."""
        function = functools.partial(getattr(_core, self.name), *vars(self).values())
        return list(function(out)) if self.has_several_results else [function(out and out[0])]

    def again(self, **changes: Any) -> Any:
        """The result with other arguments, which may be traced."""
        arguments = vars(dataclasses.replace(self, **changes)).values()
        return _tracers.TRANSFORMABLE[self.name](*arguments, None)

    def plan(self, specs: Sequence[Spec]) -> list[Spec]:
        return self.with_operands(specs).run()

    def text(self) -> str:
        return json.dumps([self.name, *vars(self).values()])

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        """By operand, the axes from whose sizes the result's are computed. The others' only pass through.

        None stands for all axes.
        """
        return {}

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        """A cotangent for each operand that needs one. None stands for zeros, here and in the arguments."""
        raise NotImplementedError

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        """The results if some operands are batches along their first axis, where one call gives them."""
        return None


@functools.lru_cache(maxsize=1024)
def parsed(text: str) -> Call:
    name, *fields = plain(json.loads(text))
    return CALLS[name](*fields)


def over_batch(
    framework: Framework, call: Call, arrays: Sequence[Any], are_batches: Sequence[bool]
) -> list[Any]:
    """Each result has the batch's axis first."""
    items = [
        Spec(tuple(array.shape[is_batch:]), dtype_name(array.dtype))
        for array, is_batch in zip(arrays, are_batches, strict=True)
    ]
    # An error speaks of an item's axes, and none may reach the batch's.
    call.plan([framework.typical_spec(item) for item in items])
    results = call.with_operands(arrays).batched(framework, are_batches)
    if results is not None:
        return list(results)

    def of_item(*given: Any) -> Sequence[Any]:
        parts = iter(given)
        operands = [
            next(parts) if is_batch else array for array, is_batch in zip(arrays, are_batches, strict=True)
        ]
        return framework.apply(call, operands)

    return list(
        framework.mapped(
            of_item, [array for array, is_batch in zip(arrays, are_batches, strict=True) if is_batch]
        )
    )
