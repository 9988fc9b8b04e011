"""From data to probabilities and back. Numbers are compared exactly, and results are float64."""

from typing import Any, Literal

from .. import _core
from .._arguments import device_name
from .._call import call
from ._frames import (
    comparable_numbers_of,
    in_order_of,
    labelled_by_columns,
    labelled_like,
    names_of,
    numbers_of,
)


def pseudo_obs(
    table: Any, ties: Literal["average", "first"] = "average", *, device: str | None = None, out: Any = None
) -> Any:
    """Each number's rank in its column over n + 1. A NaN stays, and does not count towards n.

    Args:
        ties: Equal numbers share the mean of their ranks, or get them in the order of their rows. A fit
            needs "average", since all columns share that order and it would pass for dependence.

    >>> ik.copula.pseudo_obs([7.0, 1.0, 7.0, 3.0])
    array([0.7, 0.2, 0.7, 0.4])
    """
    name = device_name(device)
    ranks = call(
        lambda gpu, arrays: _core.pseudo_obs(gpu, arrays[0], arrays[-1], ties, name),
        (comparable_numbers_of(table),),
        out,
    )
    return labelled_like(table, ranks, out)


def empirical_quantile(table: Any, u: Any, *, device: str | None = None, out: Any = None) -> Any:
    """The inverse of :func:`pseudo_obs`: for each column of ``u``, the quantiles of that column of ``table``.

    They run straight from one observation to the next, and stay at the outermost ones. A NaN in ``u``, or a
    number further than 2^-16 outside [0, 1], gives NaN. The result is of the kind of ``u``.

    >>> ik.copula.empirical_quantile([10.0, 30.0, 20.0], [0.1, 0.5, 0.625])
    array([10., 20., 25.])
    """
    name = device_name(device)
    values = call(
        lambda gpu, arrays: _core.empirical_quantile(gpu, arrays[0], arrays[1], arrays[2], name),
        (numbers_of(u), numbers_of(in_order_of(names_of(u), table))),
        out,
    )
    return labelled_like(u, values, out)


def kendall_tau(x: Any, y: Any, *, device: str | None = None, out: Any = None) -> Any:
    """Kendall's tau-b of two vectors. It is NaN if one is constant or holds a NaN.

    >>> float(ik.copula.kendall_tau([1, 1, 2, 3], [1, 2, 2, 3]))
    0.8
    """
    if y is None:
        raise TypeError("kendall_tau needs two vectors; kendall_tau_matrix takes a table")
    return _tau(x, y, device_name(device), out)


def kendall_tau_matrix(table: Any, *, device: str | None = None, out: Any = None) -> Any:
    """:func:`kendall_tau` of each pair of columns."""
    return labelled_by_columns(table, _tau(table, None, device_name(device), out), out)


def _tau(x: Any, y: Any, device: str | None, out: Any) -> Any:
    return call(
        lambda gpu, arrays: _core.kendall_tau(gpu, arrays[0], arrays[1], arrays[2], device),
        (comparable_numbers_of(x), comparable_numbers_of(y)),
        out,
    )
