"""Value at risk and expected shortfall."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from .. import _core
from .._errors import InvalidArgument
from ..typing import ArrayLike, DeviceLike
from ._fits import warned_of
from ._margins import place_of
from ._variables import Given, given_values
from ._vine import Vine


class Risk(NamedTuple):
    """A portfolio's risk at one level, as :func:`risk` returns it.

    Losses are positive. The errors are standard errors, which tell how the figures vary with the seed.

    The value at risk is the least loss that the share ``level`` of the scenarios does not exceed, and the
    expected shortfall is the mean loss of the others.
    """

    level: float
    value_at_risk: float
    value_at_risk_error: float
    expected_shortfall: float
    expected_shortfall_error: float


def risk(
    vine: Vine,
    weights: ArrayLike | Mapping[str, float],
    levels: float | Sequence[float] = (0.95, 0.99),
    n: int = 1_000_000,
    seed: int = 1,
    *,
    start: int = 0,
    given: Given | None = None,
    qmc: bool = False,
    clip_eps: float = 1e-10,
    chunk: int | None = None,
    device: DeviceLike | None = None,
) -> list[Risk]:
    """A portfolio's risk at each level, from the scenarios ``vine.sample(n, seed, start, margins=True)``.

    A scenario x loses ``-sum(weights * x)``, or ``-sum(weights * (x - 1))`` if the margins are of ratios. The
    figures are those of all the scenarios, though these are streamed.

    Args:
        vine: It needs margins; see :meth:`Vine.with_margins`.
        weights: One for each variable, or a dict or a Series by name, in which the others have none.
        levels: Each must leave at least 10 scenarios on either side.
        given: Variables that are held at a probability, as in :meth:`Vine.sample`.
        qmc: Takes Sobol points. The standard errors are those of independent scenarios, which Sobol points
            usually beat.
        chunk: How many scenarios are in memory at once. It changes no figure.

    >>> gains = ik.copula.Margins.fit(np.linspace(-1, 1, 9999))
    >>> (found,) = ik.copula.risk(ik.copula.Vine(1, []).with_margins(gains), [100], 0.9)
    >>> round(found.value_at_risk), round(found.expected_shortfall)
    (80, 90)
    """
    if not isinstance(vine, Vine):
        raise TypeError(f"risk needs a Vine, not {type(vine).__name__}")
    options = (
        _listed("levels", levels),
        n,
        seed,
        start,
        given_values(vine.names, given),
        qmc,
        clip_eps,
        chunk,
        device,
    )
    return [
        Risk(*fields) for fields in warned_of(*_core.risk(vine._vine, _portfolio(vine, weights), *options))
    ]


def _listed(name: str, numbers: object) -> list[float]:
    vector = np.atleast_1d(np.asarray(numbers, np.float64))
    if vector.ndim != 1:
        raise InvalidArgument(f"risk: {name} must be a vector, not of the shape {vector.shape}")
    return [float(number) for number in vector]


def _portfolio(vine: Vine, weights: object) -> list[float]:
    if not hasattr(weights, "items"):
        return _listed("weights", weights)
    items = list(cast(Mapping[object, float], weights).items())
    labels = [label for label, _ in items]
    is_numbered = set(labels) == set(range(vine.variables)) and not set(map(str, labels)) <= set(vine.names)
    places = [cast(int, label) if is_numbered else place_of(vine.names, str(label)) for label in labels]
    if len(set(places)) < len(places):
        raise InvalidArgument("risk: the weights name a variable twice")
    by_place = {place: float(weight) for place, (_, weight) in zip(places, items, strict=True)}
    return [by_place.get(place, 0.0) for place in range(vine.variables)]
