"""The gradient of a program, as another program."""

from collections.abc import Sequence
from typing import Any

import isokern as ik

from .._traced import Traced, record
from . import totals
from .expansion import working_dtype
from .framework import is_inexact
from .program import Program, Step, Variable
from .tangents import ELEMENTWISE, Derivation, Tangents

#: For each axis, 0, 1, or 2 for more items. A graph has no sizes, and this tells where it broadcasts.
Outline = tuple[int, ...]


def reached(program: Program, needs: Sequence[bool]) -> list[Variable]:
    """The values outside loops that may have a derivative by the arguments that need one."""
    found = {each for each, is_needed in zip(program.body.parameters, needs, strict=True) if is_needed}
    for step in program.body.steps:
        if not found.isdisjoint(step.operands()):
            found.update(result for result in step.results if is_inexact(program.dtypes[result]))
    return sorted(found)


class Pullback(Derivation):
    """Takes cotangents back to the arguments. That of a complex value has an axis for the parts.

    A fused function cannot scatter, so what goes to an indexed array comes out as places and terms.
    """

    def __init__(self, program: Program, outlines: dict[Variable, Outline]) -> None:
        super().__init__(program)
        self._outlines = outlines
        self._cotangents: dict[Variable, Any] = {}
        self.scatters: list[tuple[Variable, Any, Any]] = []

    def pull(self, arguments: Sequence[Traced], seeds: Sequence[tuple[Variable, Any]]) -> dict[Variable, Any]:
        body = self.program.body
        self.traced(body, arguments)
        for variable, seed in seeds:
            self._add(variable, record("parts", seed) if self._is_complex(variable) else seed)
        for step in reversed(body.steps):
            has_elements = 0 not in self._outlines.get(step.results[0], ())
            if has_elements and any(result in self._cotangents for result in step.results):
                self._pull_step(step)
        return {each: self._finished(each) for each in body.parameters if each in self._cotangents}

    def _is_complex(self, variable: Variable) -> bool:
        return "complex" in self.program.dtypes[variable]

    def _working_dtype(self, variable: Variable) -> str:
        dtype = self.program.dtypes[variable]
        return {"complex64": "float32", "complex128": "float64"}.get(dtype, working_dtype(dtype))

    def _finished(self, variable: Variable) -> Any:
        total = self._cotangents[variable]
        return (
            record("from_parts", total)
            if self._is_complex(variable)
            else total.astype(self.program.dtypes[variable])
        )

    def _add(self, variable: Variable, term: Any) -> None:
        if variable in self._outlines:
            term = term.astype(self._working_dtype(variable))
            known = self._cotangents.get(variable)
            self._cotangents[variable] = term if known is None else known + term

    def _add_broadcast(self, variable: Variable, term: Any, result: Variable) -> None:
        own, full = self._outlines[variable], self._outlines[result]
        added = len(full) - len(own)
        axes = tuple(
            k for k, size in enumerate(full) if size != (1 if k < added else own[k - added]) or k < added
        )
        if axes:
            term = term.sum(axes, keepdims=True)[(0,) * added]
        self._add(variable, term)

    def _pull_step(self, step: Step) -> None:
        if step.blocks:
            self._pull_loop(step)
        elif step.method in ELEMENTWISE:
            (result,) = step.results
            for operand, partial in self.partials(step):
                if operand in self._outlines:
                    self._add_broadcast(operand, partial(self._cotangents[result]), result)
        elif step.method != "bit_cast":
            operand, *options = step.arguments
            if step.method == "statistic":
                (operand,), options = options[0], [operand, *options[1:]]
            term = getattr(self, f"_of_{step.method}")(self._cotangents[step.results[0]], operand, *options)
            if term is not None:
                self._add(operand, term)

    def _pull_loop(self, step: Step) -> None:
        sources = [each for each in step.operands() if each in self._outlines]
        tangents = Tangents(self.program, self.nodes, sources)
        tangents.perform(step)
        for source in sources:
            terms = [
                self._cotangents[result] * tangents.derivatives[result][source]
                for result in step.results
                if result in self._cotangents
            ]
            self._add_broadcast(
                source,
                sum(terms[1:], terms[0]),
                next(each for each in step.results if each in self._outlines),
            )

    def _of_parts(self, g: Any, x: Variable) -> Any:
        return g

    _of_from_parts = _of_parts

    def _of_expand_dims(self, g: Any, x: Variable, axis: int) -> Any:
        return g[(*[slice(None)] * (axis % g.ndim), 0)]

    def _of_transpose(self, g: Any, x: Variable, axes: Sequence[int]) -> Any:
        return g.transpose(sorted(range(g.ndim), key=lambda k: axes[k] % g.ndim))

    def _of_reshape(self, g: Any, x: Variable, extents: Any) -> Any:
        return g.reshape(self.value(x).shape)

    def _of_pick(self, g: Any, x: Variable, axis: int, index: Variable) -> Any:
        array = self.value(x)
        axis %= array.ndim
        is_picked = totals.places_along(array, axis) == self.value(index) % array.shape[axis]
        return ik.where(is_picked, totals.with_axes(g, [axis], array.ndim), 0)

    def _of_slice(self, g: Any, x: Variable, axis: int, begin: Variable, end: Variable, step: int) -> Any:
        array = self.value(x)
        axis %= array.ndim
        if self.program.is_reversal((begin, end), step):
            return totals.flipped(g, axis)
        size, first = array.shape[axis], self.value(begin).astype("int64")
        first = ik.clip(ik.where(first < 0, first + size, first), 0, size - 1)
        distance = (totals.places_along(array, axis) - first) * (1 if step > 0 else -1)
        is_taken = (distance >= 0) & (distance % abs(step) == 0) & (distance // abs(step) < g.shape[axis])
        place = (ik.arange(size) - first) * (1 if step > 0 else -1) // abs(step)
        return ik.where(is_taken, g.take(place, axis, "clip"), 0)

    def _of_gather(self, g: Any, table: Variable, indices: Sequence[Variable], clamps: bool) -> None:
        places = []
        for index, size in zip(indices, self.value(table).shape, strict=True):
            place = self.value(index)
            place = ik.clip(place, 0, size - 1) if clamps and place._dtype_name == "uint64" else place
            place = place.astype("int64")
            places.append(ik.clip(place, 0, size - 1) if clamps else ik.where(place < 0, place + size, place))
        self._scatter(table, places, g)

    def _scatter(self, table: Variable, places: Sequence[Any], terms: Any) -> None:
        flat = places[0]
        for place, size in zip(places[1:], self.value(table).shape[1:], strict=True):
            flat = flat * size + place
        self.scatters.append((table, totals.spread(flat, terms), terms))

    def _of_reduce(self, g: Any, x: Variable, op: str, axis: Any, *_: Any) -> Any:
        array = self.value(x).astype(g.dtype)
        axes = totals.axes_of(axis, array.ndim)
        return totals.of_reduction(totals.with_axes(g, axes, array.ndim), array, op, axes)

    def _of_scan(
        self, g: Any, x: Variable, op: Any, exclusive: bool, start: Variable | None, axis: int, _: Any
    ) -> Any:
        array = self.value(x).astype(g.dtype)
        axis %= array.ndim
        initial: Any = None if start is None else self.value(start)
        if op in ("sum", "prod"):
            return totals.of_running_total(g, array, op, exclusive, initial, axis)
        is_extreme = (array == ik.scan(array, op, initial=initial, axis=axis)) | (array != array)
        places = [totals.places_along(array, each) for each in range(array.ndim)]
        chosen = ik.scan(ik.where(is_extreme, places[axis], -1), "max", exclusive, axis=axis)
        places[axis] = ik.maximum(chosen, 0)
        self._scatter(x, places, ik.where(chosen < 0, 0, g))
        return None

    def _of_statistic(
        self, g: Any, x: Variable, name: str, axis: Any, dtype: Any, keepdims: bool, ddof: float, order: Any
    ) -> Any:
        rank, has_parts = self.program.ranks[x], self._is_complex(x)
        array = (record("parts", self.value(x)) if has_parts else self.value(x)).astype(g.dtype)
        axes = totals.axes_of(axis, rank)
        g = totals.with_axes(g[..., None] if has_parts and name != "mean" else g, axes, array.ndim)
        return totals.of_statistic(g, array, name, axes, ddof, order, has_parts)
