"""Products of matrices, and convolutions of images."""

import dataclasses
import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import isokern as ik

from .call import Call
from .framework import Framework


@dataclasses.dataclass(frozen=True)
class Matmul(Call):
    name: ClassVar[str] = "matmul"

    a: Any
    b: Any
    dtype: str | None
    device: str | None

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        (g,), a, b = cotangents, self.a, self.b
        if b.ndim == 1:
            b, g = b[:, None], g[..., None]
        if a.ndim == 1:
            a, g = a[None], g[..., None, :]

        def transposed(matrices: Any) -> Any:
            return framework.conjugate(framework.xp.swapaxes(matrices, -1, -2))

        def product(left: Any, right: Any, like: Any, operand: Any) -> Any:
            cotangent = ik.matmul(left, right, device=self.device)
            return framework.fitted(cotangent, like, self.device).reshape(operand.shape)

        of_a = product(g, transposed(b), a, self.a) if needs[0] else None
        if needs[1] and b.ndim == 2 and a.ndim > 2:
            # One product over all rows, in place of one for each matrix and their sum.
            a, g = (each.reshape((math.prod(each.shape[:-1]), each.shape[-1])) for each in (a, g))
        return [of_a, product(transposed(a), g, b, self.b) if needs[1] else None]

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        a, b = self.a, self.b
        is_row, is_column = a.ndim - are_batches[0] == 1, b.ndim - are_batches[1] == 1
        a, b = a[..., None, :] if is_row else a, b[..., None] if is_column else b
        rank = max(a.ndim - are_batches[0], b.ndim - are_batches[1])
        a, b = (
            framework.with_rank(each, rank) if is_batch else each
            for each, is_batch in zip((a, b), are_batches, strict=True)
        )
        return [self.again(a=a, b=b)[..., 0 if is_row else slice(None), 0 if is_column else slice(None)]]


class Slide(NamedTuple):
    """Along one axis of an image, tap t of output p meets the pixel p stride + t dilation - padding."""

    stride: int
    dilation: int
    padding: int


class _Phase(NamedTuple):
    """Every stride-th pixel along an axis, and the convolution of stride 1 that gives its cotangents."""

    pixels: slice
    taps: slice
    dilation: int
    padding: int
    outputs: slice


def _phases(slide: Slide, pixels: int, taps: int, outputs: int) -> Iterator[_Phase]:
    stride, dilation, padding = slide
    common = math.gcd(stride, dilation)
    for first in range(min(stride, pixels)):
        met = [t for t in range(taps) if (first + padding - t * dilation) % stride == 0]
        if not met:
            continue
        count, reach = len(range(first, pixels, stride)), (len(met) - 1) * (dilation // common)
        before = reach - (first + padding - met[0] * dilation) // stride
        zeros = max(before, count + reach - before - outputs, 0)
        yield _Phase(
            slice(first, None, stride),
            slice(taps - 1 - met[-1], None, stride // common),
            dilation // common,
            zeros,
            slice(zeros - before, zeros - before + count),
        )


def _swapped_in_groups(array: Any, groups: int, framework: Framework) -> Any:
    """(groups m, n, height, width) as (groups n, m, height, width)."""
    rows, columns, *sides = array.shape
    grouped = array.reshape((groups, rows // groups, columns, *sides))
    return framework.xp.swapaxes(grouped, 1, 2).reshape((groups * columns, rows // groups, *sides))


def images_cotangent(
    framework: Framework,
    g: Any,
    w: Any,
    size: Sequence[int],
    slides: Sequence[Slide],
    groups: int,
    **options: Any,
) -> Any:
    """The transposed convolution. With a stride, each phase of the pixels meets only its own taps."""
    filters = framework.conjugate(framework.xp.flip(_swapped_in_groups(w, groups, framework), (2, 3)))
    each_axis = (_phases(slides[k], size[k], w.shape[2 + k], g.shape[2 + k]) for k in (0, 1))
    parts = []
    for down, across in itertools.product(*each_axis):
        padding, dilation = (down.padding, across.padding), (down.dilation, across.dilation)
        sums = ik.conv2d(g, filters[..., down.taps, across.taps], 1, padding, dilation, groups, **options)
        parts.append(((..., down.pixels, across.pixels), sums[..., down.outputs, across.outputs]))
    if all(slide.stride == 1 for slide in slides):
        return parts[0][1]
    return framework.assembled((g.shape[0], filters.shape[0], *size), parts[0][1] if parts else g, parts)


def filters_cotangent(
    framework: Framework,
    g: Any,
    x: Any,
    size: Sequence[int],
    slides: Sequence[Slide],
    groups: int,
    **options: Any,
) -> Any:
    """A convolution in which the images are the channels, and stride and dilation change places."""
    swapaxes, padding = framework.xp.swapaxes, []
    for axis, (stride, dilation, zeros) in enumerate(slides, 2):
        reach = (g.shape[axis] - 1) * stride + (size[axis - 2] - 1) * dilation + 1
        is_even = 0 <= x.shape[axis] + 2 * zeros - reach < dilation
        x = x if is_even else framework.cut(x, -zeros, reach, axis)
        padding.append(zeros if is_even else 0)
    images = swapaxes(_swapped_in_groups(swapaxes(framework.conjugate(x), 0, 1), groups, framework), 0, 1)
    strides, dilations, _ = zip(*slides, strict=True)
    return swapaxes(
        ik.conv2d(images, swapaxes(g, 0, 1), dilations, padding, strides, groups, **options), 0, 1
    )


def _pair(option: Any) -> tuple[int, int]:
    return (option[0], option[-1]) if isinstance(option, tuple) else (option, option)


@dataclasses.dataclass(frozen=True)
class Conv2d(Call):
    name: ClassVar[str] = "conv2d"

    x: Any
    w: Any
    stride: Any
    padding: Any
    dilation: Any
    groups: int
    dtype: str | None
    device: str | None

    def fixed_axes(self) -> dict[int, Collection[int]] | None:
        return {0: [-3, -2, -1], 1: [0, 1, 2, 3]}

    def _slides(self) -> list[Slide]:
        dilations = _pair(self.dilation)
        if self.padding == "same":
            zeros = [(taps - 1) * step // 2 for taps, step in zip(self.w.shape[2:], dilations, strict=True)]
        else:
            zeros = list(_pair(0 if self.padding == "valid" else self.padding))
        return list(map(Slide, _pair(self.stride), dilations, map(int, zeros)))

    def adjoint(self, framework: Framework, cotangents: Sequence[Any], needs: Sequence[bool]) -> list[Any]:
        x, g = (each if each.ndim == 4 else each[None] for each in (self.x, cotangents[0]))
        results: list[Any] = [None, None]
        for k, (own, other) in enumerate([(self.x, self.w), (self.w, x)]):
            cotangent_of: Any = filters_cotangent if k else images_cotangent
            if needs[k] and 0 not in g.shape:
                size = [int(side) for side in own.shape[-2:]]
                cotangent = cotangent_of(
                    framework, g, other, size, self._slides(), self.groups, device=self.device
                )
                results[k] = framework.fitted(cotangent, own, self.device)
        return results

    def batched(self, framework: Framework, are_batches: Sequence[bool]) -> Sequence[Any] | None:
        xp, x, w = framework.xp, self.x, self.w
        images = x.shape[are_batches[0] : -3]
        if not are_batches[1]:
            sums = self.again(x=x.reshape((math.prod(x.shape[:-3]), *x.shape[-3:])))
            return [sums.reshape((*x.shape[:-3], *sums.shape[1:]))]
        # Each item's filters are groups of their own.
        count, filters = w.shape[:2]
        x = xp.moveaxis(x if are_batches[0] else xp.broadcast_to(x, (count, *x.shape)), 0, -4)
        x = x.reshape((*images, count * x.shape[-3], *x.shape[-2:]))
        sums = self.again(x=x, w=w.reshape((count * filters, *w.shape[2:])), groups=count * self.groups)
        return [xp.moveaxis(sums.reshape((*images, count, filters, *sums.shape[-2:])), -4, 0)]
