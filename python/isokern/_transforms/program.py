"""A fused function as a list of steps, which can be stored as text and traced again."""

import functools
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._dtypes import numpy_dtype
from .._fuse import Traces
from .._trace import active_trace
from .._traced import Traced


class Variable(int):
    """A value of a program. Each is assigned once."""


class Block(NamedTuple):
    parameters: tuple[Variable, ...]
    steps: tuple["Step", ...]
    results: tuple[Variable, ...]


class Step(NamedTuple):
    """A call of one of the graph's methods. A loop has a block for each function that it takes."""

    method: str
    arguments: tuple[Any, ...]
    results: tuple[Variable, ...]
    place: str
    blocks: tuple[Block, ...] = ()

    def operands(self) -> list[Variable]:
        """With all that a loop's blocks take from outside."""
        used = list(variables_in(self.arguments))
        for block in self.blocks:
            own = {*block.parameters, *(result for step in block.steps for result in step.results)}
            inner = [*block.results, *(operand for step in block.steps for operand in step.operands())]
            used += [variable for variable in inner if variable not in own]
        return list(dict.fromkeys(used))


def variables_in(arguments: Any) -> Iterator[Variable]:
    if isinstance(arguments, Variable):
        yield arguments
    elif isinstance(arguments, (tuple, list)):
        for argument in arguments:
            yield from variables_in(argument)


def substituted(arguments: Any, value_of: Callable[[Variable], Any]) -> Any:
    if isinstance(arguments, Variable):
        return value_of(arguments)
    if isinstance(arguments, (tuple, list)):
        return tuple(substituted(argument, value_of) for argument in arguments)
    return arguments


def encoded_number(number: Any) -> Any:
    """NumPy's scalars keep their dtypes, which Python's numbers do not have."""
    return (number.dtype.name, number.item()) if isinstance(number, np.generic) else number


def decoded_number(encoded: Any) -> Any:
    return numpy_dtype(encoded[0]).type(encoded[1]) if isinstance(encoded, tuple) else encoded


def _block_from(stored: Any) -> Block:
    parameters, steps, results = stored
    steps = map(Step._make, steps)
    return Block(
        parameters,
        tuple(step._replace(blocks=tuple(map(_block_from, step.blocks))) for step in steps),
        results,
    )


class Program:
    def __init__(self, text: str) -> None:
        self.text = text
        types, body = substituted(
            json.loads(text, object_hook=lambda item: Variable(item["v"])), lambda variable: variable
        )
        self.body = _block_from(body)
        self.dtypes: list[str] = [dtype for dtype, _ in types]
        self.ranks: list[int] = [rank for _, rank in types]
        self._made_by = {result: step for step in self.body.steps for result in step.results}
        self.traces = Traces(lambda *arguments: Replay(self).traced(self.body, arguments))

    @staticmethod
    def of(types: Sequence[tuple[str, int]], body: Block) -> "Program":
        return program_from(json.dumps([types, substituted(body, lambda variable: {"v": int(variable)})]))

    def is_reversal(self, bounds: Sequence[Variable], step: int) -> bool:
        """Whether a slice is ``::-1``."""
        ends = [self._made_by.get(bound) for bound in bounds]
        return step == -1 and [end and end.arguments for end in ends] == [(2**63 - 1,), (1 - 2**63,)]

    @functools.cached_property
    def passes_sizes_through(self) -> bool:
        """Whether each size of each value is 1 or that of an argument."""
        made_by = self._made_by

        def keeps_sizes(step: Step) -> bool:
            if step.method == "arange":
                return step.arguments[0] in made_by and made_by[step.arguments[0]].method == "extent"
            if step.method == "slice":
                return self.is_reversal(step.arguments[2:4], step.arguments[4])
            return step.method not in ("reshape", "draws_of_shape")

        return all(map(keeps_sizes, self.body.steps))


@functools.lru_cache(maxsize=1024)
def program_from(text: str) -> Program:
    return Program(text)


class Replay:
    """Traces a program's steps again, in the trace that is active. A subclass changes some of them."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.trace = active_trace()
        self.graph: Any = self.trace.graph
        self.nodes: dict[Variable, int] = {}

    def value(self, variable: Variable) -> Traced:
        return Traced(self.trace, self.nodes[variable])

    def traced(self, block: Block, arguments: Sequence[Traced]) -> list[Traced]:
        nodes = self.run(block, [self.trace.node_of(argument) for argument in arguments])
        return [Traced(self.trace, node) for node in nodes]

    def run(self, block: Block, arguments: Sequence[int]) -> list[int]:
        self.nodes.update(zip(block.parameters, arguments, strict=True))
        for step in block.steps:
            self.graph.set_place(step.place)
            self.nodes.update(zip(step.results, self.perform(step), strict=True))
        return [self.nodes[result] for result in block.results]

    def perform(self, step: Step) -> Sequence[int]:
        return self.emit(step, substituted(step.arguments, self.nodes.__getitem__))

    def emit(self, step: Step, arguments: Sequence[Any]) -> Sequence[int]:
        if step.method == "constant":
            return [self.graph.constant(decoded_number(arguments[0]))]
        if not step.blocks:
            return [getattr(self.graph, step.method)(*arguments)]
        return self.loop(step, arguments, functools.partial(self.run, step.blocks[-1]))

    def loop(self, step: Step, arguments: Sequence[Any], body: Callable[[list[int]], list[int]]) -> list[int]:
        """The last argument has the initial values. The step's own test sees as many as it knows."""
        *bounds, initial = arguments
        if step.method == "fori_loop":
            return list(self.graph.fori_loop(*bounds, body, list(initial)))
        test = step.blocks[0]
        return list(
            self.graph.while_loop(
                lambda nodes: self.run(test, nodes[: len(test.parameters)])[0], body, list(initial)
            )
        )
