"""Derivatives of element-wise steps and of loops.

Each element runs a loop by itself, so its derivatives go forward with it, and no turn stores anything.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import isokern as ik

from .._errors import Unsupported
from .._traced import Traced, as_traced
from .expansion import working_dtype
from .partials import PARTIALS
from .program import Program, Replay, Step, Variable, substituted

ELEMENTWISE = ("apply", "cast", "weakened")
#: By the value from outside to which each belongs.
Derivatives = dict[Hashable, Any]


class Derivation(Replay):
    def working(self, variable: Variable, like: Variable) -> Any:
        """The value in the dtype in which ``like`` was computed. A plain number stays one."""
        value = self.value(variable)
        is_weak = self.graph.describe(self.nodes[variable])[2]
        return value if is_weak else value.astype(working_dtype(self.program.dtypes[like]))

    def partials(self, step: Step) -> list[tuple[Variable, Any]]:
        """For a step that works on each element: its operands, each with what it makes of a derivative."""
        (result,) = step.results
        if step.method != "apply":
            return [(step.arguments[0], lambda g: g)]
        name, operands = step.arguments
        # A condition is no number.
        values = [
            self.value(each) if (name, k) == ("where", 0) else self.working(each, result)
            for k, each in enumerate(operands)
        ]
        return [
            (operand, lambda g, partial=partial: partial(g, self.working(result, result), *values))
            for operand, partial in zip(operands, PARTIALS[name], strict=True)
            if partial is not None
        ]


class Tangents(Derivation):
    """Carries the derivatives by some values through the steps."""

    def __init__(self, program: Program, nodes: dict[Variable, int], sources: Sequence[Variable]) -> None:
        super().__init__(program)
        self.nodes.update(nodes)
        self._sources = sources
        self.derivatives: dict[Variable, Derivatives] = {
            each: {each: self._number(1, each)} for each in sources
        }

    def _number(self, value: Any, like: Variable) -> Any:
        return as_traced(value).astype(working_dtype(self.program.dtypes[like]))

    def perform(self, step: Step) -> Sequence[int]:
        if step.blocks:
            return self._through_loop(step)
        (node,) = super().perform(step)
        (result,) = step.results
        self.nodes[result] = node
        self.derivatives[result] = {}
        if "float" in self.program.dtypes[result] and any(map(self.derivatives.get, step.operands())):
            self._through_formula(step)
        return [node]

    def _through_formula(self, step: Step) -> None:
        if step.method == "gather":
            raise Unsupported(
                f"{step.place}: no gradient reaches an array that a loop indexes by what changes in it; "
                "write the loop as a Python for, or detach that array"
            )
        (result,) = step.results
        totals = self.derivatives[result]
        for operand, partial in self.partials(step) if step.method in ELEMENTWISE else ():
            for source, tangent in self.derivatives.get(operand, {}).items():
                term = partial(self._number(tangent, result))
                if step.arguments[0] not in ("add", "subtract", "where"):
                    # What does not depend on the source yet must not be spoilt by an infinite slope.
                    term = ik.where((tangent == 0) & ik.isnan(term), 0, term)
                totals[source] = totals[source] + term if source in totals else term

    def _through_loop(self, step: Step) -> Sequence[int]:
        body, count = step.blocks[-1], len(step.results)
        reached = [
            each
            for each in self._sources
            if any(each in self.derivatives.get(used, {}) for used in step.operands())
        ]
        pairs = [
            (k, source)
            for k, result in enumerate(step.results)
            if "float" in self.program.dtypes[result]
            for source in reached
        ]

        def nodes_of(variables: Sequence[Variable]) -> list[int]:
            found = (
                self._number(self.derivatives.get(variables[k], {}).get(source, 0), step.results[k])
                for k, source in pairs
            )
            return [self.trace.node_of(tangent) for tangent in found]

        def assign(variables: Sequence[Variable], nodes: Sequence[int]) -> None:
            self.derivatives.update({variable: {} for variable in variables})
            for (k, source), node in zip(pairs, nodes, strict=True):
                self.derivatives[variables[k]][source] = Traced(self.trace, node)

        def turn(nodes: list[int]) -> list[int]:
            own = len(body.parameters)
            assign(body.parameters[-count:], nodes[own:])
            return self.run(body, nodes[:own]) + nodes_of(body.results)

        *bounds, initial = substituted(step.arguments, self.nodes.__getitem__)
        results = self.loop(step, (*bounds, [*initial, *nodes_of(step.arguments[-1])]), turn)
        assign(step.results, results[count:])
        return results[:count]
