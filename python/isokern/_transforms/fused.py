"""The call of a fused function. Element-wise functions, statistics and random numbers are such calls too."""

import dataclasses
import functools
import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

import isokern as ik

from .. import _core
from .._errors import Unsupported
from .._fuse import Traces
from .._kinds import Spec
from .._trees import rebuilt
from .batching import Batching, has_batched_form
from .call import OPERAND, Call, plain
from .expansion import Expansion
from .framework import Framework, spec_of
from .program import Program, Replay, Variable, decoded_number, encoded_number, program_from
from .pullback import Outline, Pullback, reached
from .tape import recording_of

_MOST_DERIVED = 256


def is_number(value: Any) -> bool:
    if isinstance(value, np.generic):
        return value.dtype.kind != "c"
    return isinstance(value, (int, float)) or type(value).__name__ in ("SymInt", "SymFloat")


def _encoded(number: Any) -> Any:
    return encoded_number(number) if isinstance(number, np.generic) else plain(number)


class _Gradient(NamedTuple):
    #: Its results are the cotangents of these arguments, and then the places and terms for each table.
    program: Program
    arguments: list[Variable]
    tables: list[Variable]


@functools.lru_cache(maxsize=_MOST_DERIVED)
def _derived(program: Program, *key: Any) -> dict[str, Any]:
    """Room for what is made from a program. It cannot be made here, since that takes a call's sizes."""
    return {}


def _remembered(make: Callable[[], Any], program: Program, *key: Any) -> Any:
    room = _derived(program, *key)
    if not room:
        room["made"] = make()
    return room["made"]


def _recorded(function: Callable[..., Any], stand_ins: Sequence[Any]) -> Program:
    return recording_of(Traces(function), stand_ins).program


def _expanded(program: Program, stand_ins: Sequence[Any]) -> Any:
    def traced(*arguments: Any) -> Any:
        return Expansion(program).traced(program.body, arguments)

    return _remembered(lambda: _recorded(traced, stand_ins), program, "expanded")


def _shapes_of(
    program: Program, variables: tuple[Variable, ...], stand_ins: Sequence[Any]
) -> dict[Variable, tuple[int, ...]]:
    def traced(*arguments: Any) -> Any:
        return Replay(program).traced(program.body._replace(results=variables), arguments)

    traces = _remembered(lambda: Traces(traced), program, "shapes", variables)
    specs: Any = _core.call_fused(traces, traces.known, tuple(stand_ins), None, None)
    return {variable: spec.shape for variable, spec in zip(variables, specs, strict=True)}


def _gradient_of(
    program: Program,
    outlines: dict[Variable, Outline],
    seeded: tuple[Variable, ...],
    stand_ins: Sequence[Any],
) -> _Gradient:
    count = len(program.body.parameters)
    arguments: list[Variable] = []
    tables: list[Variable] = []

    def traced(*given: Any) -> Any:
        pullback = Pullback(program, outlines)
        cotangents = pullback.pull(given[:count], list(zip(seeded, given[count:], strict=True)))
        arguments[:], tables[:] = cotangents, [table for table, _, _ in pullback.scatters]
        return [*cotangents.values(), *(each for _, *pair in pullback.scatters for each in pair)]

    return _Gradient(_recorded(traced, stand_ins), arguments, tables)


@dataclasses.dataclass(frozen=True)
class FusedCall(Call):
    name: ClassVar[str] = "call_fused"

    #: The program's text.
    source: str
    #: Encoded numbers, and operands.
    arguments: tuple[Any, ...]
    places: tuple[int, ...]
    device: str | None

    @classmethod
    def of(cls, program: Program, arguments: Sequence[Any], device: Any) -> "FusedCall":
        places = tuple(k for k, argument in enumerate(arguments) if not is_number(argument))
        encoded = tuple(
            argument if k in places else _encoded(argument) for k, argument in enumerate(arguments)
        )
        return cls(program.text, encoded, places, plain(device))

    @classmethod
    def evaluate(cls, framework: Framework, *arguments: Any) -> Any:
        traces, values, device = arguments
        values = [value if is_number(value) else framework.asarray(value) for value in values]
        stand_ins = [
            decoded_number(_encoded(value)) if is_number(value) else framework.typical_spec(value)
            for value in values
        ]
        # JAX traces a Python number as an array that widens nothing.
        weak = tuple(
            k for k, value in enumerate(values) if getattr(value, "weak_type", False) and value.ndim == 0
        )
        has_others = len(weak) < sum(not is_number(value) for value in values)
        program, captured, structure = recording_of(traces, stand_ins, weak if has_others else ())
        call = cls.of(program, [*values, *map(framework.asarray, captured)], device)
        return rebuilt(structure, call.applied(framework))

    def applied(self, framework: Framework) -> Sequence[Any]:
        return framework.apply(self.with_operands([OPERAND] * len(self.places)), self.operands())

    def operands(self) -> list[Any]:
        return [self.arguments[k] for k in self.places]

    def with_operands(self, operands: Sequence[Any]) -> "FusedCall":
        given = dict(zip(self.places, operands, strict=True))
        return dataclasses.replace(
            self, arguments=tuple(given.get(k, each) for k, each in enumerate(self.arguments))
        )

    def values(self, of_operand: Callable[[Any], Any] = lambda operand: operand) -> list[Any]:
        return [
            of_operand(each) if k in self.places else decoded_number(each)
            for k, each in enumerate(self.arguments)
        ]

    def run(self, out: Sequence[Any] | None = None) -> list[Any]:
        traces = program_from(self.source).traces
        results: Any = _core.call_fused(traces, traces.known, tuple(self.values()), self.device, out)
        return list(results)

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {} if program_from(self.source).passes_sizes_through else None

    def _flags(self, of_operands: Sequence[bool]) -> tuple[bool, ...]:
        chosen = {k for k, is_set in zip(self.places, of_operands, strict=True) if is_set}
        return tuple(k in chosen for k in range(len(self.arguments)))

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        stand_ins = self.values(spec_of if self.fixed_axes() is None else framework.typical_spec)
        program = _expanded(program_from(self.source), stand_ins)
        variables = _remembered(lambda: tuple(reached(program, self._flags(needs))), program, tuple(needs))
        shapes = _shapes_of(program, variables, stand_ins)
        outlines = {each: tuple(min(size, 2) for size in shape) for each, shape in shapes.items()}
        seeds = [
            (each, g)
            for each, g in zip(program.body.results, cotangents, strict=True)
            if g is not None and each in shapes
        ]
        totals: dict[Variable, Any] = {}
        while seeds:
            terms, seeds = self._pulled(framework, program, outlines, seeds, stand_ins)
            for variable, term in terms:
                totals[variable] = totals[variable] + term if variable in totals else term
        return [totals.get(program.body.parameters[k]) for k in self.places]

    def _pulled(
        self,
        framework: Framework,
        program: Program,
        outlines: dict[Variable, Outline],
        seeds: list[tuple[Variable, Any]],
        stand_ins: list[Any],
    ) -> tuple[list[tuple[Variable, Any]], list[tuple[Variable, Any]]]:
        """The cotangents of arguments, and those of indexed arrays, which have further to go."""
        seeded, given = zip(*seeds, strict=True)
        specs = [framework.typical_spec(g) for g in given]
        key = tuple(outlines.items()), seeded, tuple(spec.dtype for spec in specs)
        gradient: _Gradient = _remembered(
            lambda: _gradient_of(program, outlines, seeded, stand_ins + specs), program, *key
        )
        if not gradient.program.body.results:
            return [], []
        results = iter(self.of(gradient.program, [*self.values(), *given], self.device).applied(framework))
        terms = [(variable, next(results)) for variable in gradient.arguments]
        shapes = _shapes_of(program, tuple(gradient.tables), self.values(spec_of)) if gradient.tables else {}
        scattered = [
            (
                table,
                ik.scatter_add(
                    next(results), next(results), math.prod(shapes[table]), device=self.device
                ).reshape(shapes[table]),
            )
            for table in gradient.tables
        ]
        return terms, scattered

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        flags = self._flags(are_batches)
        stand_ins = self.values(framework.typical_spec)
        items = [
            Spec(each.shape[1:], each.dtype) if is_batch else each
            for each, is_batch in zip(stand_ins, flags, strict=True)
        ]
        program = _expanded(program_from(self.source), items)
        if not has_batched_form(program):
            return None

        def traced(*arguments: Any) -> Any:
            return Batching(program, flags).traced(program.body, arguments)

        batched = _remembered(lambda: _recorded(traced, stand_ins), program, "batched", flags)
        results = self.of(batched, self.values(), self.device).applied(framework)
        count = self.arguments[flags.index(True)].shape[0]
        return [
            result
            if result.ndim > program.ranks[variable]
            else framework.xp.broadcast_to(result, (count, *result.shape))
            for variable, result in zip(program.body.results, results, strict=True)
        ]


def adjoint_of(
    formula: Callable[[Any], Any], key: Any, framework: Framework, x: Any, g: Any, device: str | None
) -> Any:
    """That of a formula of one array, which ``key`` names."""
    spec = framework.typical_spec(x)
    if "complex" in spec.dtype:
        raise Unsupported("a product of complex numbers has no gradient")
    program = _remembered(lambda: _recorded(formula, [spec]), None, key, spec.dtype, spec.ndim)  # type: ignore[arg-type]
    return FusedCall.of(program, [x], device).adjoint(framework, [g], [True])[0]
