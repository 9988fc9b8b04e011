"""Convolutions of one to three axes and their transposes, all as :func:`isokern.conv2d`."""

from collections.abc import Sequence
from typing import Any

import isokern as ik

from .._transforms.products import Slide, filters_cotangent, images_cotangent
from .._transforms.torch_operator import FRAMEWORK
from ._kernels import in_layout_of, working
from ._products import with_addend
from ._stencils import patches, spread_along
from ._table import handles

_NO_SLIDE = Slide(1, 1, 0)


def _depth_as_channels(x: Any, taps: int, slide: Slide, outputs: int) -> Any:
    """Each plane of the output gets an image, whose channels are the planes that its filter meets."""
    stride, dilation, padding = slide
    reach = (taps - 1) * dilation + 1
    planes = FRAMEWORK.cut(x, -padding, (outputs - 1) * stride + reach, 2).unfold(2, reach, stride)[
        ..., ::dilation
    ]
    return planes.permute(0, 2, 1, 5, 3, 4).flatten(2, 3).flatten(0, 1)


def _planes_as_images(g: Any) -> Any:
    return g.transpose(1, 2).flatten(0, 1)


def _outputs(size: int, taps: int, slide: Slide) -> int:
    return (size + 2 * slide.padding - (taps - 1) * slide.dilation - 1) // slide.stride + 1


def _convolved(x: Any, w: Any, slides: Sequence[Slide], groups: int, dtype: Any) -> Any:
    if len(slides) == 1:
        return _convolved(x[:, :, None], w[:, :, None], [_NO_SLIDE, *slides], groups, dtype)[:, :, 0]
    if len(slides) == 3:
        depth = _outputs(x.shape[2], w.shape[2], slides[0])
        images = _convolved(
            _depth_as_channels(x, w.shape[2], slides[0], depth), w.flatten(1, 2), slides[1:], groups, dtype
        )
        return images.unflatten(0, (len(x), depth)).transpose(1, 2)
    stride, dilation, padding = zip(*slides, strict=True)
    return ik.conv2d(x, w, stride, padding, dilation, groups, dtype=dtype)


def _transposed(g: Any, w: Any, size: Sequence[int], slides: Sequence[Slide], groups: int, dtype: Any) -> Any:
    if len(slides) == 1:
        return _transposed(g[:, :, None], w[:, :, None], (1, *size), [_NO_SLIDE, *slides], groups, dtype)[
            :, :, 0
        ]
    if len(slides) == 3:
        images = _transposed(
            _planes_as_images(g), w.flatten(1, 2), size[1:], slides[1:], groups, working(dtype)
        )
        taps, depth = w.shape[2], g.shape[2]
        planes = (
            images.unflatten(1, (-1, taps))
            .unflatten(0, (len(g), depth))
            .permute(0, 2, 3, 1, 4, 5)
            .flatten(2, 3)
        )
        return spread_along(planes, {2: (patches, size[0], taps, depth, *slides[0])}).to(dtype)
    return images_cotangent(FRAMEWORK, g, w, size, slides, groups, dtype=dtype)


def _of_filters(g: Any, x: Any, size: Sequence[int], slides: Sequence[Slide], groups: int) -> Any:
    if len(slides) == 1:
        return _of_filters(g[:, :, None], x[:, :, None], (1, *size), [_NO_SLIDE, *slides], groups)[:, :, 0]
    if len(slides) == 3:
        images = _depth_as_channels(x, size[0], slides[0], g.shape[2])
        return _of_filters(_planes_as_images(g), images, size[1:], slides[1:], groups).unflatten(
            1, (-1, size[0])
        )
    return filters_cotangent(FRAMEWORK, g, x, size, slides, groups)


def _for_each_axis(values: Sequence[int], w: Any) -> Sequence[int]:
    return values if len(values) > 1 else [*values] * (w.ndim - 2)


def _slides(w: Any, stride: Sequence[int], padding: Sequence[int], dilation: Sequence[int]) -> list[Slide]:
    return list(map(Slide, *(_for_each_axis(values, w) for values in (stride, dilation, padding))))


@handles("convolution")
def _convolution(
    x: Any,
    w: Any,
    bias: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: bool,
    output_padding: Any,
    groups: int,
) -> Any:
    channels = w.shape[0] if transposed else w.shape[1] * groups
    if (
        x.ndim != w.ndim
        or x.shape[1] != channels
        or x.dtype != w.dtype
        or x.device != w.device
        or x.numel() == 0
    ):
        # PyTorch raises its own error, or has nothing to add.
        return NotImplemented
    slides, dtype = _slides(w, stride, padding, dilation), working(x.dtype)
    if transposed:
        size = [
            (count - 1) * slide.stride + (taps - 1) * slide.dilation + 1 - 2 * slide.padding + extra
            for count, taps, slide, extra in zip(
                x.shape[2:], w.shape[2:], slides, _for_each_axis(output_padding, w), strict=True
            )
        ]
        sums = _transposed(x, w, size, slides, groups, dtype)
    else:
        sums = _convolved(x, w, slides, groups, dtype)
    return in_layout_of(
        with_addend(sums, bias if bias is None else bias.view(-1, *[1] * len(slides)), x.dtype), x, w
    )


@handles("convolution_backward")
def _convolution_backward(
    g: Any,
    x: Any,
    w: Any,
    _: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: bool,
    __: Any,
    groups: int,
    needs: Sequence[bool],
) -> Any:
    if x.numel() == 0:
        return NotImplemented
    slides, of_x, of_w = _slides(w, stride, padding, dilation), None, None
    if needs[0] and transposed:
        of_x = in_layout_of(_convolved(g, w, slides, groups, x.dtype)[(..., *map(slice, x.shape[2:]))], x)
    elif needs[0]:
        of_x = in_layout_of(_transposed(g, w, x.shape[2:], slides, groups, x.dtype), x)
    if needs[1]:
        of_w = in_layout_of(_of_filters(*((x, g) if transposed else (g, x)), w.shape[2:], slides, groups), w)
    return of_x, of_w, ik.sum(g, (0, *range(2, g.ndim))) if needs[2] else None
