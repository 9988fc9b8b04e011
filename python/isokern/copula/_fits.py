"""What the fits of pairs and vines share."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .._call import Work, call
from .._errors import InvalidArgument
from ._frames import numbers_of


class FitSummary(NamedTuple):
    """How well a model fits the rows that it was fitted to."""

    observations: int
    parameter_count: int
    log_likelihood: float
    aic: float
    bic: float


def candidates(name: str, given: Iterable[Any] | str | int | None) -> list[Any]:
    """The core takes an empty list for the default."""
    if given is None:
        return []
    listed = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if not listed:
        raise InvalidArgument(f"{name} is empty; leave it out for the default")
    return listed


def run_fit(work: Work, inputs: Sequence[Any]) -> Any:
    """``work`` returns a model and its warnings."""
    results: list[Any] = []
    call(lambda gpu, arrays: results.extend(work(gpu, arrays)), [numbers_of(each) for each in inputs])
    model, messages = results
    for message in messages:
        warnings.warn(message, stacklevel=3)
    return model
