"""Regular vines."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy.typing as npt

from .. import _core
from .._arguments import integer
from ._fits import FitSummary, candidates, warned_of
from ._frames import in_order_of, labelled_like, names_of, numbers_of, under_columns_of
from ._margins import Margins, joined, margins_of, own_margins
from ._pair import Pair
from ._ranks import empirical_quantile


class Edge(NamedTuple):
    """The copula of two variables, counted from 0, given some others. Tree t has the edges with t others."""

    first: int
    second: int
    given: Sequence[int]
    pair: Pair


class Vine:
    """A regular vine copula, which never changes.

    It takes tables with a column for each variable, and works in float64. A DataFrame's columns are matched
    to the vine's names. A NaN, or a number further than 2^-16 outside [0, 1], makes its whole row of the
    result NaN. ``clip_eps`` bounds the input and each edge's h-functions.

    Args:
        variables: How many there are.
        edges: In any order, the whole of the first trees. The trees after those are independent.

    >>> clayton = ik.copula.Pair("clayton", [3.0])
    >>> vine = ik.copula.Vine(3, [(0, 1, [], clayton), (1, 2, [], clayton)])
    >>> u = vine.sample(2000, seed=7)
    >>> [edge.pair.family for edge in ik.copula.Vine.fit(u, criterion="bic").edges()]
    ['clayton', 'clayton', 'indep']
    """

    __slots__ = ("_vine",)

    def __init__(
        self, variables: int, edges: Iterable[tuple[int, int, Sequence[int], Pair]], names: Iterable[str] = ()
    ) -> None:
        fields = []
        for first, second, given, pair in edges:
            if not isinstance(pair, Pair):
                raise TypeError(f"an edge ends with a Pair, not with {pair!r}")
            numbers = [integer("a variable", each, 32) for each in (first, second, *given)]
            fields.append((numbers[0], numbers[1], numbers[2:], pair._pair))
        self._vine = _core.Vine(integer("variables", variables, 32), fields, [str(name) for name in names])

    @classmethod
    def _of(cls, vine: _core.Vine) -> "Vine":
        self = cls.__new__(cls)
        self._vine = vine
        return self

    @classmethod
    def fit(
        cls,
        u: Any,
        criterion: str = "aic",
        *,
        families: Iterable[str] | None = None,
        truncation: int | None = None,
        names: Iterable[str] | None = None,
        clip_eps: float = 1e-10,
        device: str | None = None,
    ) -> "Vine":
        """Dissmann's selection: trees with the greatest sum of |tau|, and edges as by :meth:`Pair.fit`.

        Args:
            u: Numbers from 0 to 1, as :func:`pseudo_obs` makes them. A constant column gives a warning, and
                is taken as independent. Heavy ties count as the ranges of ranks that they share.
            truncation: The most trees to fit.
            names: By default a DataFrame's.
        """
        labels = names_of(u) if names is None else [str(name) for name in names]
        options = candidates("families", families), criterion, truncation, labels, clip_eps, device
        return cls._of(warned_of(*_core.Vine.fit(numbers_of(u), *options)))

    @classmethod
    def from_json(cls, text: str) -> "Vine":
        """From vinecopulib's format. A malformed model, or an unknown family, raises FormatError."""
        return cls._of(_core.Vine.from_json(text))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Vine":
        """The same from a file."""
        return cls._of(_core.Vine.load(path))

    def to_json(self) -> str:
        return self._vine.to_json()

    def save(self, path: str | os.PathLike[str]) -> None:
        self._vine.save(path)

    @property
    def variables(self) -> int:
        return self._vine.variables

    @property
    def trees(self) -> int:
        return self._vine.trees

    @property
    def names(self) -> list[str]:
        """Empty, or one for each variable."""
        return self._vine.names

    @property
    def order(self) -> list[int]:
        """The Rosenblatt transform conditions each of these variables on those after it."""
        return self._vine.order

    @property
    def fitted(self) -> FitSummary | None:
        """None unless it comes from a fit."""
        fields = self._vine.fitted
        return None if fields is None else FitSummary(*fields)

    @property
    def margins(self) -> Margins | None:
        """The variables' own distributions, which are saved with the vine."""
        return margins_of(self._vine)

    def with_margins(self, margins: Margins | npt.ArrayLike | None) -> "Vine":
        """The same copula with these margins, with a table's empirical ones, or with none."""
        return self._of(joined(self._vine, margins))

    def edges(self) -> list[Edge]:
        """Tree by tree."""
        return [
            Edge(first, second, tuple(given), Pair._of(pair))
            for first, second, given, pair in self._vine.edges()
        ]

    def truncated(self, trees: int) -> "Vine":
        """With at most this many trees."""
        return self._of(self._vine.truncated(integer("trees", trees, 32)))

    def log_pdf(self, u: Any, clip_eps: float = 1e-10, *, device: str | None = None, out: Any = None) -> Any:
        """The logarithm of each row's density."""
        return self._apply(self._vine.log_pdf, u, clip_eps, device, out)

    def log_likelihood(
        self, u: Any, clip_eps: float = 1e-10, *, device: str | None = None, out: Any = None
    ) -> Any:
        """The :func:`isokern.sum` of :meth:`log_pdf`."""
        return self._apply(self._vine.log_likelihood, u, clip_eps, device, out)

    def rosenblatt(
        self, u: Any, clip_eps: float = 1e-10, *, device: str | None = None, out: Any = None
    ) -> Any:
        """To independent uniform variables."""
        return self._apply(self._vine.rosenblatt, u, clip_eps, device, out)

    def inverse_rosenblatt(
        self, w: Any, clip_eps: float = 1e-10, *, device: str | None = None, out: Any = None
    ) -> Any:
        """The way back.

        To sample given the last variables of :attr:`order`, fill their columns of ``w`` with the
        :meth:`rosenblatt` transform of their values, and the others with uniforms.
        """
        return self._apply(self._vine.inverse_rosenblatt, w, clip_eps, device, out)

    def sample(
        self,
        n: int,
        seed: int = 1,
        start: int = 0,
        *,
        margins: Any = None,
        clip_eps: float = 1e-10,
        device: str | None = None,
        out: Any = None,
    ) -> Any:
        """The ``n`` rows from number ``start`` on. Row i depends only on the model, the seed and i.

        The result is a NumPy array; ``out`` keeps it on a GPU. With a table of ``margins`` it holds that
        table's :func:`empirical_quantile`, and is a DataFrame if the table is. ``margins`` may also be
        :class:`Margins`, or True for the vine's own.
        """
        if margins is None or margins is False:
            return self._vine.sample(n, seed, start, clip_eps, device, out)
        table = own_margins(self._vine) if margins is True else in_order_of(self.names, margins)
        rows = self._vine.sample(n, seed, start, clip_eps, device, out)
        if isinstance(table, Margins):
            table.quantile(rows, device=device, out=rows)
        else:
            empirical_quantile(numbers_of(table), rows, device=device, out=rows)
        return rows if out is not None else under_columns_of(table, rows)

    def _apply(
        self, function: Callable[..., Any], table: Any, clip_eps: float, device: str | None, out: Any
    ) -> Any:
        if hasattr(table, "columns"):
            table = in_order_of(self.names, table)
        return labelled_like(table, function(numbers_of(table), clip_eps, device, out), out)

    def __repr__(self) -> str:
        return f"Vine(variables={self.variables}, trees={self.trees})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_json, (self.to_json(),)
