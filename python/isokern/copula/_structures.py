"""A vine's structure as a list of edges, or as vinecopulib's matrix."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import cast

from .._errors import InvalidArgument

_FORMS = (
    "fit: structure must be a Vine, edges such as [(0, 1, []), (1, 2, []), (0, 2, [1])], "
    "or a structure of pyvinecopulib's or its matrix"
)


def edges_in(structure: object) -> Sequence[Sequence[object]]:
    """Each starts with its first, its second and its given variables."""
    rows = [_items_of(row) for row in _items_of(structure)]
    if rows and all(isinstance(cell, Real) for row in rows for cell in row):
        return _matrix_edges(cast(list[list[float]], rows))
    for row in rows:
        if len(row) < 3:
            raise InvalidArgument(f"{_FORMS}; {tuple(row)} is no edge")
    return rows


def _items_of(items: object) -> list[object]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise TypeError(f"{_FORMS}; {items!r} is none of these")
    return list(items)


def _matrix_edges(matrix: list[list[float]]) -> list[tuple[int, int, list[int]]]:
    """A column joins its variable on the antidiagonal to each one above it, given those further above."""
    size = len(matrix)
    if (
        any(len(row) != size or any(row[size - tree :]) for tree, row in enumerate(matrix))
        or {row[size - 1 - tree] for tree, row in enumerate(matrix)} != set(range(1, size + 1))
        or not {cell for row in matrix for cell in row} <= set(range(size + 1))
    ):
        raise InvalidArgument(
            f"{_FORMS}, which is square, with the variables from 1 on along its antidiagonal and zeros below"
        )
    edges = []
    for column in range(size - 1):
        *partners, variable = (int(row[column]) - 1 for row in matrix[: size - column])
        # A truncated vine has zeros for its later trees.
        edges += [
            (variable, partner, partners[:tree]) for tree, partner in enumerate(partners) if partner >= 0
        ]
    return edges
