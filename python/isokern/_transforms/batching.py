"""A program for a batch of arguments."""

from collections.abc import Sequence
from typing import Any

from .call import shifted
from .program import Block, Program, Replay, Step, Variable, substituted


class Batching(Replay):
    """The values that follow from a batch have its axis first. The others stay as they are."""

    def __init__(self, program: Program, are_batches: Sequence[bool]) -> None:
        super().__init__(program)
        self._batches = {
            each for each, is_batch in zip(program.body.parameters, are_batches, strict=True) if is_batch
        }
        #: Inside a loop, its results' rank. What changes there can get no new axis, so all has that rank.
        self._loop_rank: int | None = None
        self._changing: set[Variable] = set()

    def _aligned(self, variable: Variable, rank: int) -> int:
        node = self.nodes[variable]
        if variable in self._batches and variable not in self._changing:
            for _ in range(self.program.ranks[variable], rank):
                node = self.graph.expand_dims(node, 1)
            if self.graph.describe(self.nodes[variable])[2]:
                node = self.graph.weakened(node)
        return node

    def run(self, block: Block, arguments: Sequence[int]) -> list[int]:
        if self._loop_rank is None:
            return super().run(block, arguments)
        own = {*block.parameters, *(result for step in block.steps for result in step.results)}
        self._changing |= own
        self._batches |= own
        super().run(block, arguments)
        return [self._aligned(result, self._loop_rank) for result in block.results]

    def perform(self, step: Step) -> Sequence[int]:
        if self._batches.isdisjoint(step.operands()):
            return super().perform(step)
        if step.method not in ("extent", "element_count"):
            self._batches.update(step.results)
        rank = self.program.ranks[step.results[0]] if self._loop_rank is None else self._loop_rank
        if step.method == "gather":
            return [self._gather(step, rank)]
        if not (step.blocks or step.method in ("apply", "draws_at", "draws_of_shape")):
            return self._along_axes(step)
        outer, self._loop_rank = self._loop_rank, rank if step.blocks else self._loop_rank
        results = self.emit(step, substituted(step.arguments, lambda each: self._aligned(each, rank)))
        self._loop_rank = outer
        return results

    def _gather(self, step: Step, rank: int) -> Any:
        table, indices, clamps = step.arguments
        places = [self._aligned(index, rank) for index in indices]
        if table in self._batches:
            items = self.graph.arange(self.graph.extent(self.nodes[table], 0))
            for _ in range(rank):
                items = self.graph.expand_dims(items, 1)
            places.insert(0, items)
        return self.graph.gather(self.nodes[table], places, clamps)

    def _along_axes(self, step: Step) -> Sequence[int]:
        arguments = list(substituted(step.arguments, self.nodes.__getitem__))
        rank = self.program.ranks[step.operands()[0]]
        if step.method == "element_count":
            count = self.graph.constant(1)
            for axis in range(rank):
                count = self.graph.apply("multiply", [count, self.graph.extent(arguments[0], axis + 1)])
            return [count]
        if step.method == "transpose":
            arguments[1] = (0, *shifted(arguments[1], rank))
        elif step.method == "reshape":
            arguments[1] = (self.graph.extent(arguments[0], 0), *arguments[1])
        elif step.method in _PLACE_OF_AXIS:
            arguments[_PLACE_OF_AXIS[step.method]] = shifted(arguments[_PLACE_OF_AXIS[step.method]], rank)
        return self.emit(step, arguments)


_PLACE_OF_AXIS = {
    "extent": 1,
    "expand_dims": 1,
    "slice": 1,
    "pick": 1,
    "reduce": 2,
    "statistic": 2,
    "scan": 4,
}


def has_batched_form(program: Program) -> bool:
    """Dot products of floats have been written out."""
    return not any(step.method == "statistic" and step.arguments[0] == "dot" for step in program.body.steps)
