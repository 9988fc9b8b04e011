"""From data to probabilities and back. Numbers are compared exactly, and results are float64."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, cast

from .. import _core
from ..typing import ArrayLike, ArrayT, DeviceLike
from ._frames import (
    TableLike,
    comparable_numbers_of,
    in_order_of,
    labelled_by_columns,
    labelled_like,
    labelled_with_left_limits,
    names_of,
    numbers_of,
)


def pseudo_obs(
    table: TableLike[ArrayT],
    ties: Literal["average", "first"] = "average",
    *,
    var_types: Sequence[str] = (),
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """Each number's rank in its column over n + 1. A NaN stays, and does not count towards n.

    Args:
        table: A row for each observation and a column for each variable, or a vector. The result is float64,
            and of its kind.
        ties: Equal numbers share the mean of their ranks, or get them in the order of their rows. A fit needs
            "average", since all columns share that order and it would pass for dependence.
        var_types: "c" or "d" for each column. A discrete column gets the share of its numbers that are no
            greater, and a further column after all the others gets the share that is less. That is the table
            for a vine with these types.

    >>> ik.copula.pseudo_obs([7.0, 1.0, 7.0, 3.0])
    array([0.7, 0.2, 0.7, 0.4])
    """
    ranks = _core.pseudo_obs(comparable_numbers_of(table), ties, list(var_types), device, out)
    if "d" in var_types and out is None:
        return cast("ArrayT", labelled_with_left_limits(table, var_types, ranks))
    return cast("ArrayT", labelled_like(table, ranks, out))


def empirical_quantile(
    table: ArrayLike, u: TableLike[ArrayT], *, device: DeviceLike | None = None, out: ArrayT | None = None
) -> ArrayT:
    """The inverse of :func:`pseudo_obs`: for each column of ``u``, the quantiles of that column of ``table``.

    They run straight from one observation to the next, and stay at the outermost ones. A NaN in the table is
    a missing number. A NaN in ``u``, or a number further than 2^-16 outside [0, 1], gives NaN. The result is
    of the kind of ``u``.

    >>> ik.copula.empirical_quantile([10.0, 30.0, 20.0], [0.1, 0.5, 0.625])
    array([10., 20., 25.])
    """
    values = _core.empirical_quantile(numbers_of(in_order_of(names_of(u), table)), numbers_of(u), device, out)
    return cast("ArrayT", labelled_like(u, values, out))


def kendall_tau(
    x: ArrayLike[ArrayT], y: ArrayLike, *, device: DeviceLike | None = None, out: ArrayT | None = None
) -> ArrayT:
    """Kendall's tau-b of two vectors. It is NaN if one is constant or holds a NaN.

    >>> float(ik.copula.kendall_tau([1, 1, 2, 3], [1, 2, 2, 3]))
    0.8
    """
    if y is None:
        raise TypeError("kendall_tau needs two vectors; kendall_tau_matrix takes a table")
    return cast("ArrayT", _core.kendall_tau(comparable_numbers_of(x), comparable_numbers_of(y), device, out))


def kendall_tau_matrix(
    table: TableLike[ArrayT], *, device: DeviceLike | None = None, out: ArrayT | None = None
) -> ArrayT:
    """The square matrix with :func:`kendall_tau` of each pair of a table's columns.

    >>> ik.copula.kendall_tau_matrix([[1, 9], [2, 8], [3, 7]])
    array([[ 1., -1.],
           [-1.,  1.]])
    """
    matrix = _core.kendall_tau_matrix(comparable_numbers_of(table), device, out)
    return cast("ArrayT", labelled_by_columns(table, matrix, out))
