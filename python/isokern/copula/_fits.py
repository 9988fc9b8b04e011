"""What the fits of pairs and vines share."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from enum import Enum
from typing import Any, Literal, NamedTuple

from .._errors import InvalidArgument

Criterion = Literal["aic", "bic"]


class FitSummary(NamedTuple):
    """How well a model fits the rows that it was fitted to.

    Attributes:
        observations: The number of rows.
        parameter_count: The number of fitted parameters, which is an int unless there is a TLL copula.
        log_likelihood: The sum of the rows' log densities.
        aic: Akaike's information criterion. Lower is better.
        bic: The Bayesian information criterion, which asks more of each parameter.
    """

    observations: int
    parameter_count: float
    log_likelihood: float
    aic: float
    bic: float


def summary_of(fields: tuple[int, float, float, float, float] | None) -> FitSummary | None:
    if fields is None:
        return None
    observations, count, *figures = fields
    return FitSummary(observations, int(count) if count.is_integer() else count, *figures)


def candidates(name: str, given: Iterable[Any] | str | int | Enum | None) -> list[Any]:
    """The core takes an empty list for the default."""
    if given is None:
        return []
    listed = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if not listed:
        raise InvalidArgument(f"{name} is empty; leave it out for the default")
    return listed


def family_name(family: object) -> str:
    """An enum, such as pyvinecopulib's BicopFamily, counts by its name."""
    if isinstance(family, Enum):
        return family.value if isinstance(family, str) else family.name
    if not isinstance(family, str):
        raise TypeError(f"a family is a name such as 'gaussian', or an enum of that name, not {family!r}")
    return family


def family_names(families: Iterable[str | Enum] | str | Enum | None) -> list[str]:
    return [family_name(family) for family in candidates("families", families)]


def warned_of(model: Any, messages: list[str]) -> Any:
    """The model of a fit, once its warnings are issued."""
    for message in messages:
        warnings.warn(message, stacklevel=3)
    return model
