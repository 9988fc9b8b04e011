"""The distributions of a table's columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Literal, NamedTuple, cast

from .. import _core
from .._arguments import integer
from .._errors import InvalidArgument
from ..typing import ArrayLike, ArrayT, DeviceLike
from ._fits import warned_of
from ._frames import Floats, Table, TableLike, in_order_of, labelled_like, names_of, numbers_of

Tails = Literal["empirical", "pareto", "pareto_lower", "pareto_upper"]


class ParetoTail(NamedTuple):
    """A generalised Pareto distribution, fitted to one end of a margin.

    The distance of a number beyond ``threshold`` has SciPy's ``genpareto(shape, scale=scale)``.
    ``exceedances`` is the number of observations that it was fitted to.
    """

    threshold: float
    scale: float
    shape: float
    exceedances: int


class Margins:
    """The distribution of each column of a table, which never changes. It comes from :meth:`fit`.

    Observation i of n, in ascending order, has the probability i / (n + 1), and quantiles run straight from
    one to the next. ``margins["DAX"]`` or ``margins[0]`` is one variable's, and a list chooses several.

    >>> margins = ik.copula.Margins.fit([[10.0, 1.0], [30.0, np.nan], [20.0, 3.0]])
    >>> margins.quantile([[0.625, 0.5]])
    array([[25.,  2.]])
    >>> margins[0].cdf([10.0, 25.0])
    array([0.25 , 0.625])
    """

    __slots__ = ("_margins", "_names")
    _margins: _core.Margins
    _names: list[str]

    def __init__(self, *_: object) -> None:
        raise TypeError("margins come from Margins.fit(table)")

    @classmethod
    def _of(cls, margins: _core.Margins, names: list[str]) -> Margins:
        self = cls.__new__(cls)
        self._margins, self._names = margins, names
        return self

    @classmethod
    def fit(
        cls,
        table: ArrayLike | Table,
        tails: Tails = "empirical",
        *,
        tail_share: float = 0.1,
        ratios: bool | None = None,
        var_types: Sequence[str] = (),
        names: Iterable[str] | None = None,
        device: DeviceLike | None = None,
    ) -> Margins:
        """Fits a margin to each column of a table, or to a vector. A NaN is a missing number.

        Args:
            tails: Which ends follow a generalised Pareto distribution, fitted by maximum likelihood. An
                empirical end stops at the outermost observation.
            tail_share: The share of a column's observations that each such tail is fitted to.
            ratios: The numbers are ratios of successive prices. No quantile is then below 0, and
                :func:`risk` counts from 1. By default they are if :func:`read_table` says so.
            var_types: "c" or "d" for each column. A discrete column's quantiles are its own numbers, and it
                has no Pareto tails. Its :meth:`cdf` is the share of its numbers that are no greater.
            names: By default a DataFrame's, or those that :func:`read_table` found.
        """
        if names is None:
            table = in_order_of([], table)
        labels = names_of(table) if names is None else [str(name) for name in names]
        if ratios is None:
            ratios = isinstance(table, Table) and table.ratios
        fitted = _core.Margins.fit(
            numbers_of(table), tails, tail_share, ratios, list(var_types), labels, device
        )
        return cls._of(warned_of(*fitted), labels)

    @property
    def variables(self) -> int:
        """The number of variables."""
        return self._margins.variables

    @property
    def names(self) -> list[str]:
        """A name for each variable, or an empty list if they have none."""
        return list(self._names)

    @property
    def columns(self) -> list[str] | list[int]:
        """The names, or else the numbers, as a DataFrame has them."""
        return self.names or list(range(self.variables))

    @property
    def ratios(self) -> bool:
        """Whether the numbers are ratios of successive prices."""
        return self._margins.ratios

    @property
    def tails(self) -> Tails:
        """The ends at which some variable has a Pareto tail."""
        return cast(Tails, self._margins.tails)

    @property
    def tail_share(self) -> float:
        """The share of a column's observations that each Pareto tail was fitted to."""
        return self._margins.tail_share

    def observations(self) -> Floats:
        """A table with each column in ascending order, and NaN after the end of a shorter one."""
        return cast(Floats, self._margins.observations())

    def lower_tail(self, variable: int | str = 0) -> ParetoTail | None:
        """The Pareto tail at the low end of a variable, or None if that end is empirical."""
        fields = self._margins.lower_tail(self._place_of(variable))
        return None if fields is None else ParetoTail(*fields)

    def upper_tail(self, variable: int | str = 0) -> ParetoTail | None:
        """The Pareto tail at the high end of a variable, or None if that end is empirical."""
        fields = self._margins.upper_tail(self._place_of(variable))
        return None if fields is None else ParetoTail(*fields)

    def quantile(
        self, u: TableLike[ArrayT], *, device: DeviceLike | None = None, out: ArrayT | None = None
    ) -> ArrayT:
        """From probabilities to numbers, in float64 and of the kind of ``u``.

        The last axis has an item for each variable, and one variable takes any shape. A DataFrame's columns
        are matched by name. A NaN, or a number further than 2^-16 outside [0, 1], gives NaN.
        """
        u = in_order_of(self._names, u)
        return cast("ArrayT", labelled_like(u, self._margins.quantile(numbers_of(u), device, out), out))

    def cdf(
        self, x: TableLike[ArrayT], *, device: DeviceLike | None = None, out: ArrayT | None = None
    ) -> ArrayT:
        """The inverse of :meth:`quantile`.

        Tied observations get their mean rank, as in :func:`pseudo_obs`. A number beyond an empirical end gets
        0 or 1, which :meth:`Vine.sample` and :func:`risk` refuse as ``given``.
        """
        x = in_order_of(self._names, x)
        return cast("ArrayT", labelled_like(x, self._margins.cdf(numbers_of(x), device, out), out))

    def _place_of(self, variable: int | str) -> int:
        return (
            place_of(self._names, variable)
            if isinstance(variable, str)
            else integer("a variable", variable, 32)
        )

    def __getitem__(self, variables: int | str | Iterable[int | str]) -> Margins:
        listed = (
            [variables] if isinstance(variables, str) or not isinstance(variables, Iterable) else variables
        )
        places = [self._place_of(variable) for variable in listed]
        chosen = self._margins.select(places)
        return self._of(chosen, [self._names[place] for place in places] if self._names else [])

    # Python would otherwise iterate by __getitem__, and end with an error.
    __iter__ = None

    def __repr__(self) -> str:
        return f"Margins(variables={self.variables}, ratios={self.ratios})"

    def __getstate__(self) -> tuple[str, list[str]]:
        return self._margins.to_json(), self._names

    def __setstate__(self, state: tuple[str, list[str]]) -> None:
        self._margins, self._names = _core.Margins.from_json(state[0]), state[1]


def place_of(names: Sequence[str], name: str) -> int:
    """Of that name, or else of the only one that differs from it in letter case."""
    alike = [place for place, each in enumerate(names) if each.casefold() == name.casefold()]
    if name in names:
        return names.index(name)
    if len(alike) != 1:
        raise InvalidArgument(f"there is no variable named {name!r}; the names are {list(names)}")
    return alike[0]


def margins_of(vine: _core.Vine) -> Margins | None:
    margins = _core.Margins.of_vine(vine)
    return None if margins is None else Margins._of(margins, vine.names)


def own_margins(vine: _core.Vine) -> Margins:
    margins = margins_of(vine)
    if margins is None:
        raise InvalidArgument("the vine has no margins; give it some with with_margins()")
    return margins


def joined(
    vine: _core.Vine, margins: Margins | ArrayLike | Table | None, device: DeviceLike | None = None
) -> _core.Vine:
    """The vine with margins whose columns are in its order. A table gets tails like the vine's own."""
    if margins is not None and not isinstance(margins, Margins):
        own = margins_of(vine)
        types = vine.var_types if "d" in vine.var_types else ()
        fit = partial(Margins.fit, margins, var_types=types, names=names_of(margins), device=device)
        margins = fit() if own is None else fit(own.tails, tail_share=own.tail_share)
    return _core.with_margins(vine, None if margins is None else margins._margins)
