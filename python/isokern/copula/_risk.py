"""Value at risk and expected shortfall."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from .. import _core
from .._errors import InvalidArgument
from ..typing import ArrayLike, DeviceLike
from ._fits import warned_of
from ._frames import Table, in_order_of, names_of
from ._margins import Margins, joined, margins_of, own_margins, place_of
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
    margins: Margins | ArrayLike | Table | bool = True,
    clip_eps: float = 1e-10,
    chunk: int | None = None,
    device: DeviceLike | None = None,
) -> list[Risk]:
    """A portfolio's risk at each level, from the scenarios ``vine.sample(n, seed, start, margins=True)``.

    A scenario x loses ``-sum(weights * x)``, or ``-sum(weights * (x - 1))`` if the margins are of ratios. The
    figures are those of all the scenarios, though these are streamed.

    Args:
        vine: It needs margins of its own, unless ``margins`` gives others.
        weights: One for each variable, or a dict or a Series by name, in which the others have none.
        levels: Each must leave at least 10 scenarios on either side.
        given: Variables that are held at a probability, as in :meth:`Vine.sample`.
        qmc: Takes Sobol points. The standard errors are those of independent scenarios, which Sobol points
            usually beat.
        margins: As :meth:`Vine.with_margins` takes them, or True for the vine's own.
        chunk: How many scenarios are in memory at once. It changes no figure.

    >>> gains = ik.copula.Margins.fit(np.linspace(-1, 1, 9999))
    >>> (found,) = ik.copula.risk(ik.copula.Vine(1, []).with_margins(gains), [100], 0.9)
    >>> round(found.value_at_risk), round(found.expected_shortfall)
    (80, 90)
    """
    if not isinstance(vine, Vine):
        raise TypeError(f"risk needs a Vine, not {type(vine).__name__}")
    if margins is False:
        raise InvalidArgument("risk: needs margins; leave the argument out for the vine's own")
    model, names = vine._vine, vine.names
    if margins is not True:
        chosen = in_order_of(names, margins)
        model, names = joined(model, chosen, device), names or names_of(chosen)
        if not isinstance(chosen, Margins):
            _expect_no_prices(margins_of(vine._vine), own_margins(model))
    stress = given_values(names, given)
    _core.expect_reachable(own_margins(model)._margins, stress, names)
    portfolio = _portfolio(vine.variables, names, weights)
    options = _listed("levels", levels), n, seed, start, stress, qmc, clip_eps, chunk, device
    return [Risk(*fields) for fields in warned_of(*_core.risk(model, portfolio, *options))]


def _expect_no_prices(own: Margins | None, margins: Margins) -> None:
    if own is not None and own.ratios and not margins.ratios and margins.observations()[0].min() >= 0:
        raise InvalidArgument(
            "risk: the vine's margins are ratios, but the table has no negative number, so it seems to hold "
            "prices or ratios; give read_table(path, returns=True) itself, or Margins.fit(table, ratios=True)"
        )


def _listed(name: str, numbers: object) -> list[float]:
    vector = np.atleast_1d(np.asarray(numbers, np.float64))
    if vector.ndim != 1:
        raise InvalidArgument(f"risk: {name} must be a vector, not of the shape {vector.shape}")
    return [float(number) for number in vector]


def _portfolio(variables: int, names: list[str], weights: object) -> list[float]:
    if not hasattr(weights, "items"):
        return _listed("weights", weights)
    items = list(cast(Mapping[object, float], weights).items())
    labels = [label for label, _ in items]
    is_numbered = set(labels) == set(range(variables)) and not set(map(str, labels)) <= set(names)
    places = [cast(int, label) if is_numbered else place_of(names, str(label)) for label in labels]
    if len(set(places)) < len(places):
        raise InvalidArgument("risk: the weights name a variable twice")
    by_place = {place: float(weight) for place, (_, weight) in zip(places, items, strict=True)}
    return [by_place.get(place, 0.0) for place in range(variables)]
