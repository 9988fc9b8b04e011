"""Variables by name or by column number."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from .._arguments import integer
from .._errors import InvalidArgument
from ._margins import place_of

Variable = str | int
#: A probability for each of some variables. A dict's type of key must match exactly.
Given = Mapping[str, float] | Mapping[int, float] | Mapping[Variable, float]


def variable_index(names: Sequence[str], key: Variable) -> int:
    """A number is a column's, counted from 0. One past the last column may be a name, such as a ticker."""
    if isinstance(key, str):
        return place_of(names, key)
    number = integer("a variable", key, 32)
    return names.index(str(number)) if number >= len(names) and str(number) in names else number


def variable_indices(names: Sequence[str], keys: object) -> list[int]:
    """Of one variable or of several."""
    listed = keys if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]
    return [variable_index(names, cast(Variable, key)) for key in listed]


def given_values(names: Sequence[str], given: Given | None) -> dict[int, float]:
    if given is None:
        return {}
    if not hasattr(given, "items"):
        raise TypeError(f"given needs a probability for each variable, as in {{'DAX': 0.01}}, not {given!r}")
    values = {variable_index(names, key): float(value) for key, value in given.items()}
    if len(values) < len(given):
        raise InvalidArgument("given has a variable twice")
    return values
