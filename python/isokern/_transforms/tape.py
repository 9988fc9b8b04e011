"""Records a trace as a program."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._fuse import Traces
from .._trees import kept
from .call import plain
from .framework import spec_of
from .program import Block, Program, Step, Variable, encoded_number, substituted


def _live(steps: Sequence[Step], results: Sequence[Variable]) -> tuple[Step, ...]:
    needed = set(results)
    live = []
    for step in reversed(steps):
        if not needed.isdisjoint(step.results):
            live.append(step)
            needed.update(step.operands())
    return tuple(reversed(live))


class Tape:
    """Stands for a graph, and notes the calls that it passes on.

    A step goes into the outermost block that has its operands, so all steps of a loop change with its turns.
    """

    def __init__(self, graph: _core.Graph, arguments: Sequence[int]) -> None:
        self._graph = graph
        self._place = ""
        self._blocks: list[list[Step]] = [[]]
        self._depths: list[int] = []
        self.nodes: list[int] = []
        self.parameters = self._variables(arguments, 0)

    def _variables(self, nodes: Sequence[int], depth: int) -> list[Variable]:
        first = len(self.nodes)
        self.nodes += nodes
        self._depths += [depth] * len(nodes)
        return [Variable(k) for k in range(first, len(self.nodes))]

    def _noted(
        self, method: str, arguments: Any, nodes: Sequence[int], blocks: Sequence[Block] = ()
    ) -> list[Variable]:
        step = Step(method, _plain_arguments(arguments), (), self._place, tuple(blocks))
        depth = max((self._depths[operand] for operand in step.operands()), default=0)
        results = self._variables(nodes, depth)
        self._blocks[depth].append(step._replace(results=tuple(results)))
        return results

    def _real(self, arguments: Any) -> Any:
        return substituted(arguments, self.nodes.__getitem__)

    def __getattr__(self, method: str) -> Callable[..., Variable]:
        function = getattr(self._graph, method)
        return lambda *arguments: self._noted(method, arguments, [function(*self._real(arguments))])[0]

    def set_place(self, place: str) -> None:
        self._place = place
        self._graph.set_place(place)

    def describe(self, variable: Variable) -> tuple[str, int, bool, bool]:
        return self._graph.describe(self.nodes[variable])

    def constant(self, value: Any) -> Variable | None:
        node = self._graph.constant(value)
        return None if node is None else self._noted("constant", [encoded_number(value)], [node])[0]

    def capture(self, array: Any) -> Variable:
        self.parameters += self._variables([self._graph.capture(_stand_in(array))], 0)
        return self.parameters[-1]

    def _block_of(
        self, function: Callable[..., Any], blocks: list[Block], place: int, nodes: list[int]
    ) -> list[int]:
        """A loop calls its functions until their dtypes are settled, and the last call counts."""
        parameters = self._variables(nodes, len(self._blocks))
        self._blocks.append([])
        try:
            results = function(parameters)
        finally:
            steps = self._blocks.pop()
        blocks[place : place + 1] = [Block(tuple(parameters), _live(steps, results), tuple(results))]
        return list(self._real(results))

    def fori_loop(
        self, lower: Variable, upper: Variable, body: Callable[..., Any], initial: list[Variable]
    ) -> list[Variable]:
        blocks: list[Block] = []
        turn = functools.partial(self._block_of, body, blocks, 0)
        nodes = self._graph.fori_loop(self.nodes[lower], self.nodes[upper], turn, self._real(initial))
        return self._noted("fori_loop", (lower, upper, initial), nodes, blocks)

    def while_loop(
        self, test: Callable[..., Any], body: Callable[..., Any], initial: list[Variable]
    ) -> list[Variable]:
        blocks: list[Block] = []
        nodes = self._graph.while_loop(
            lambda carried: self._block_of(lambda values: [test(values)], blocks, 0, carried)[0],
            functools.partial(self._block_of, body, blocks, 1),
            self._real(initial),
        )
        return self._noted("while_loop", (initial,), nodes, blocks)

    def program(self, results: Sequence[Variable]) -> Program:
        types = [self._graph.describe(node)[:2] for node in self.nodes]
        return Program.of(
            types, Block(tuple(self.parameters), _live(self._blocks[0], results), tuple(results))
        )


def _plain_arguments(arguments: Any) -> Any:
    if isinstance(arguments, (tuple, list)):
        return tuple(map(_plain_arguments, arguments))
    return arguments if isinstance(arguments, Variable) else plain(arguments)


def _stand_in(array: Any) -> Any:
    return spec_of(array if hasattr(array, "dtype") else np.asarray(array))


class Recording(NamedTuple):
    program: Program
    #: The arrays that follow the arguments.
    captured: tuple[Any, ...]
    #: How the results are nested.
    structure: Hashable


class _Recorder:
    """What the core takes for a function's traces. A call computes nothing, and gives the recording."""

    def __init__(self, traces: Traces, weak: tuple[int, ...]) -> None:
        self._traces = traces
        self._weak = weak
        self.place = traces.place

    def record(self, graph: _core.Graph, arguments: list[int]) -> tuple[list[int], tuple[Any, ...], Hashable]:
        tape: Any = Tape(graph, arguments)
        given = [tape.weakened(each) if k in self._weak else each for k, each in enumerate(tape.parameters)]
        results, captured, structure = self._traces.record(tape, given)
        recording = Recording(tape.program(results), captured, structure)
        return [], tuple(map(_stand_in, captured)), kept(recording)


def recording_of(traces: Traces, arguments: Sequence[Any], weak: tuple[int, ...] = ()) -> Recording:
    """The arguments are specs and numbers. The specs in the ``weak`` places stand for Python's numbers."""
    known = traces.recorded.setdefault(weak, {})
    recording: Any = _core.call_fused(_Recorder(traces, weak), known, tuple(arguments), None, None)
    return recording  # type: ignore[no-any-return]
