"""What a filter sees beyond a signal's ends, as a linear map of the signal's last axis."""

from typing import Any

import numpy as np

import isokern as ik

from .framework import Framework, part_dtype


def _terms(mode: str, n: int, distance: Any) -> list[tuple[Any, Any]]:
    """The samples at these distances from an end, as places that count inward from it, and their weights."""
    if mode == "edge" or (n == 1 and mode != "antisymmetric"):
        return [(0, 1)]
    if mode == "wrap":
        return [(-distance % n, 1)]
    if mode in ("smooth", "line"):
        other = 1 if mode == "smooth" else n - 1
        return [(0, 1 + distance / other), (other, -distance / other)]
    if mode in ("symmetric", "antisymmetric"):
        k = (distance - 1) % (2 * n)
        return [(np.minimum(k, 2 * n - 1 - k), np.where((k < n) & (mode != "symmetric"), -1, 1))]
    periods, k = np.divmod(distance, 2 * n - 2)
    place, is_turned = np.minimum(k, 2 * n - 2 - k), k >= n
    if mode == "reflect":
        return [(place, 1)]
    return [(place, 2 * is_turned - 1), (0, 2 + 2 * periods), (n - 1, -2 * (periods + is_turned))]


@ik.fuse
def _weighted(x: Any, places: Any, weights: Any) -> Any:
    return ik.sum(x.take(places, -1, "clip") * weights, -1)


class Padding:
    """So many more samples at each end of a signal of ``length``."""

    def __init__(
        self, framework: Framework, mode: str, cval: float, length: int, reach: int, device: str | None
    ) -> None:
        self._framework, self._cval, self._reach, self._device = framework, cval, reach, device
        self._length, self._is_constant = length, mode == "constant"
        if self._is_constant:
            return
        distance = np.concatenate([np.arange(reach, 0, -1), np.arange(1, reach + 1)])
        places, self._weights = (
            np.stack([np.broadcast_to(each, distance.shape) for each in column], -1)
            for column in zip(*_terms(mode, length, distance), strict=True)
        )
        places[reach:] = length - 1 - places[reach:]
        self._places = places

    def of(self, x: Any) -> Any:
        """For floats or complex numbers."""
        framework, reach = self._framework, self._reach
        if self._is_constant:
            ends = framework.assembled((*x.shape[:-1], 2 * reach), x, []) + self._cval
        else:
            weights = self._weights.astype(part_dtype(x))
            ends = framework.by_parts(
                lambda part: _weighted(part, self._places, weights, device=self._device), x
            )
        return framework.xp.concatenate([ends[..., :reach], x, ends[..., reach:]], -1)

    def adjoint(self, g: Any) -> Any:
        framework, reach, device = self._framework, self._reach, self._device
        if self._is_constant:
            return g[..., reach:-reach]

        def folded(part: Any) -> Any:
            ends = framework.xp.concatenate([part[..., :reach], part[..., -reach:]], -1)
            terms = ik.multiply(ends[..., None], self._weights.astype(part_dtype(g)), device=device)
            terms = framework.xp.moveaxis(terms, (-2, -1), (0, 1))
            sums = ik.scatter_add(self._places, terms, self._length, device=device)
            return ik.add(part[..., reach:-reach], framework.xp.moveaxis(sums, 0, -1), device=device)

        return framework.by_parts(folded, g)
