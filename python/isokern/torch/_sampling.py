"""``grid_sample`` of images and volumes, from steps that autograd differentiates."""

import itertools
import math
from typing import Any

import torch

from ._kernels import working
from ._pinned import PINNED, aten

_LINEAR, _NEAREST = 0, 1
_ZEROS, _BORDER = 0, 1
_CUBIC_SLOPE = -0.75


def _brought_inside(place: Any, size: int, padding: int, aligns_corners: bool) -> Any:
    if padding == _ZEROS:
        return place
    if padding != _BORDER:
        low, span = (0, size - 1) if aligns_corners else (-0.5, size)
        place = (
            span - (torch.remainder((place - low).abs(), 2 * span) - span).abs() + low if span else place * 0
        )
    # On the border itself there is no gradient.
    return torch.where(place <= 0, 0, torch.where(place >= size - 1, size - 1, place))


def _cubic_weights(fraction: Any) -> list[Any]:
    def near(distance: Any) -> Any:
        return ((_CUBIC_SLOPE + 2) * distance - (_CUBIC_SLOPE + 3)) * distance * distance + 1

    def far(distance: Any) -> Any:
        return (((distance - 5) * distance + 8) * distance - 4) * _CUBIC_SLOPE

    return [far(1 + fraction), near(fraction), near(1 - fraction), far(2 - fraction)]


def _terms(
    coordinate: Any, size: int, mode: int, padding: int, aligns_corners: bool
) -> list[tuple[Any, Any]]:
    """Along one axis: whole places, each with its weight."""
    place = (coordinate + 1) / 2 * (size - 1) if aligns_corners else ((coordinate + 1) * size - 1) / 2
    if mode in (_LINEAR, _NEAREST):
        place = _brought_inside(place, size, padding, aligns_corners)
    first = (place.round() if mode == _NEAREST else place.floor()).detach()
    if mode == _NEAREST:
        return [(first, 1 + 0 * place)]
    if mode == _LINEAR:
        return [(first, first + 1 - place), (first + 1, place - first)]
    weights = enumerate(_cubic_weights(place - first), -1)
    return [
        (_brought_inside(first + step, size, padding, aligns_corners), weight) for step, weight in weights
    ]


def _grid_sampler(x: Any, grid: Any, mode: int, padding: int, aligns_corners: bool) -> Any:
    sizes = x.shape[2:]
    if grid.ndim != x.ndim or grid.shape[-1] != len(sizes) or len(grid) != len(x):
        raise RuntimeError(f"grid_sampler: a grid of shape {tuple(grid.shape)} does not fit {tuple(x.shape)}")
    pixels, points = x.flatten(2).to(working(x.dtype)), grid.flatten(1, -2).to(working(x.dtype))
    axes = [_terms(points[..., -1 - k], size, mode, padding, aligns_corners) for k, size in enumerate(sizes)]
    total: Any = 0
    for corner in itertools.product(*axes):
        index: Any = 0
        is_inside: Any = True
        for (place, _), size in zip(corner, sizes, strict=True):
            index = index * size + place.long().clamp(0, size - 1)
            is_inside = (place >= 0) & (place < size) & is_inside
        values = pixels.gather(2, index[:, None].expand(-1, x.shape[1], -1))
        weight: Any = math.prod(weight for _, weight in corner)
        total = total + torch.where(is_inside[:, None], values * weight[:, None], 0)
    return total.unflatten(2, grid.shape[1:-1]).to(x.dtype)


PINNED[aten.grid_sampler.default] = _grid_sampler
