"""Scans, reductions and scatters."""

import dataclasses
import math
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

import isokern as ik

from .._errors import Unsupported
from .call import Call, shifted
from .framework import Framework
from .fused import adjoint_of
from .totals import axes_of, places_along, with_axes


def _along(vector: Any, axis: int, rank: int) -> Any:
    return vector[(slice(None), *[None] * (rank - 1 - axis % rank))]


@ik.fuse
def _places_of_extremes(x: Any, extremes: Any) -> Any:
    flat = ik.arange(x.size).reshape(x.shape)
    return ik.where((x == extremes) | (x != x), flat, -1)


@dataclasses.dataclass(frozen=True)
class Scan(Call):
    name: ClassVar[str] = "scan"

    x: Any
    op: Any
    exclusive: bool
    segments: Any
    initial: Any
    axis: int
    dtype: str | None
    device: str | None

    @property
    def is_linear(self) -> bool:  # type: ignore[override]
        return bool(self.op == "sum")

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        (g,) = cotangents
        if self.op == "sum":
            cotangent = self._of_sums(framework, g)
        elif self.segments is None:
            options = {
                "op": self.op,
                "exclusive": self.exclusive,
                "initial": self.initial,
                "axis": self.axis,
                "dtype": self.dtype,
            }
            return [
                adjoint_of(
                    lambda x: ik.scan(x, **options),
                    ("scan", *options.values()),
                    framework,
                    self.x,
                    g,
                    self.device,
                )
            ]
        elif self.op == "prod":
            raise Unsupported("a scan of products with segments has no gradient; scan the logarithms")
        else:
            extremes = self.again(exclusive=False)
            chosen = self.again(
                x=_places_of_extremes(self.x, extremes, device=self.device), op="max", initial=None
            )
            # The first cell takes what belongs to no element.
            cells = ik.add(ik.maximum(chosen, -1, device=self.device), 1, device=self.device)
            cotangent = ik.scatter_add(cells, g, math.prod(g.shape) + 1, device=self.device)[1:].reshape(
                g.shape
            )
        return [framework.fitted(cotangent, self.x, self.device), None][: len(needs)]

    def _of_sums(self, framework: Framework, g: Any) -> Any:
        xp, starts = framework.xp, self.segments
        if starts is not None:
            # Seen from the end, a segment starts before the start of the next.
            along = self.axis if starts.ndim == g.ndim else 0
            starts = xp.flip(xp.roll(starts, -1, along), (along,))
        sums = self.again(x=xp.flip(g, (self.axis,)), segments=starts, initial=None, dtype=None)
        return xp.flip(sums, (self.axis,))

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        x, starts = self.x, self.segments
        rank = x.ndim - are_batches[0]
        if starts is not None and (are_batches[1] or starts.ndim > 1):
            if starts.ndim - are_batches[1] < rank:
                starts = starts[
                    (
                        slice(None),
                        *[None] * (self.axis % rank),
                        slice(None),
                        *[None] * (rank - 1 - self.axis % rank),
                    )
                ]
            shape = ((x if are_batches[0] else starts).shape[0], *x.shape[x.ndim - rank :])
            x, starts = (framework.xp.broadcast_to(each, shape) for each in (x, starts))
        return [self.again(x=x, segments=starts, axis=shifted(self.axis, rank))]


@dataclasses.dataclass(frozen=True)
class Reduce(Call):
    name: ClassVar[str] = "reduce"

    x: Any
    op: Any
    axis: Any
    dtype: str | None
    keepdims: bool
    exact: bool
    device: str | None

    @property
    def is_linear(self) -> bool:  # type: ignore[override]
        return bool(self.op == "sum")

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        (g,) = cotangents
        if self.op == "sum":
            spread = with_axes(g, axes_of(self.axis, self.x.ndim), self.x.ndim)
            return [framework.fitted(framework.xp.broadcast_to(spread, self.x.shape), self.x, self.device)]
        options = {"op": self.op, "axis": self.axis, "dtype": self.dtype, "keepdims": self.keepdims}
        return [
            adjoint_of(
                lambda x: ik.reduce(x, **options),
                ("reduce", *options.values()),
                framework,
                self.x,
                g,
                self.device,
            )
        ]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        return [self.again(axis=shifted(self.axis, self.x.ndim - 1))]


@dataclasses.dataclass(frozen=True)
class ScatterAdd(Call):
    name: ClassVar[str] = "scatter_add"

    index: Any
    values: Any
    size: int
    dtype: str | None
    device: str | None

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        # The call itself has checked the indices.
        taken = ik.take(cotangents[0], self.index, 0, mode="clip", device=self.device)
        return [None, framework.fitted(taken, self.values, self.device)]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        xp, values = framework.xp, self.values
        if values.ndim == are_batches[1]:
            shape = self.index.shape[are_batches[0] :]
            values = (
                xp.broadcast_to(framework.with_rank(values, len(shape)), (len(values), *shape))
                if are_batches[1]
                else xp.broadcast_to(values, shape)
            )
        if not are_batches[0]:
            return [xp.moveaxis(self.again(values=xp.moveaxis(values, 0, -1)), -1, 0)]
        count = self.index.shape[0]
        if not are_batches[1]:
            values = xp.broadcast_to(values, (count, *values.shape))
        sums = self.again(
            index=_cells_of_batch(self.index, self.size, device=self.device),
            values=values,
            size=count * self.size,
        )
        return [sums.reshape((count, self.size, *sums.shape[1:]))]


@ik.fuse
def _cells_of_batch(index: Any, size: Any) -> Any:
    """An index that is out of range stays so, and does not reach the next item's cells."""
    return ik.where((index < 0) | (index >= size), -1, index.astype("int64") + places_along(index, 0) * size)


@ik.fuse
def _by_segment(g: Any, started: Any) -> Any:
    """``started`` counts the offsets up to each item."""
    is_inside = _along((started > 0) & (started <= g.shape[0]), 0, g.ndim)
    return ik.where(is_inside, g.take(started - 1, 0, "clip"), 0)


@dataclasses.dataclass(frozen=True)
class SegmentSum(Call):
    name: ClassVar[str] = "segment_sum"
    is_linear: ClassVar[bool] = True

    x: Any
    offsets: Any
    dtype: str | None
    device: str | None

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {1: [0]}

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        (g,) = cotangents
        if g.shape[0] == 0:
            return [None, None]
        starts = ik.scatter_add(self.offsets, 1, self.x.shape[0] + 1, device=self.device)
        started = ik.scan(starts[:-1], device=self.device)
        taken = framework.by_parts(lambda part: _by_segment(part, started, device=self.device), g)
        return [framework.fitted(taken, self.x, self.device), None]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        moveaxis = framework.xp.moveaxis
        return None if are_batches[1] else [moveaxis(self.again(x=moveaxis(self.x, 0, -1)), -1, 0)]
