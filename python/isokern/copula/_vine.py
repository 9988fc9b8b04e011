"""Regular vines."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from functools import partial
from typing import Any, NamedTuple, Protocol, cast

from .. import _core
from .._arguments import integer
from .._errors import InvalidArgument
from ..typing import ArrayLike, ArrayT, DeviceLike, Family, LibraryArray, NumPyLike
from ._fits import Criterion, FitSummary, family_names, summary_of, warned_of
from ._frames import (
    Labelled,
    RowsLike,
    Table,
    TableLike,
    in_order_of,
    labelled_like,
    labels_of,
    names_of,
    numbers_by_row,
    numbers_of,
    under_columns_of,
    with_left_limits,
)
from ._margins import Margins, joined, margins_of, own_margins
from ._pair import Pair
from ._ranks import empirical_quantile
from ._structures import edges_in
from ._variables import Given, Variable, given_values, variable_indices


class Edge(NamedTuple):
    """The copula of two variables, counted from 0, given some others. Tree t has the edges with t others."""

    first: int
    second: int
    given: Sequence[int]
    pair: Pair


class HasJson(Protocol):
    """A structure or a model of pyvinecopulib."""

    def to_json(self) -> str: ...


def _fields_of(
    edges: Iterable[Sequence[object]], names: Sequence[str]
) -> list[tuple[int, int, list[int], _core.Pair]]:
    fields = []
    for first, second, given, pair in edges:
        if not isinstance(pair, Pair):
            raise TypeError(f"an edge ends with a Pair, not with {pair!r}")
        numbers = variable_indices(names, [first, second]) + variable_indices(names, given)
        fields.append((numbers[0], numbers[1], numbers[2:], pair._pair))
    return fields


def _structure_edges(structure: object) -> list[Sequence[object]]:
    """pyvinecopulib's structures and models are taken by their JSON."""
    if hasattr(structure, "to_json") and not isinstance(structure, Vine):
        import json  # Importing isokern need not wait for it.

        document = json.loads(structure.to_json())
        structure = Vine.from_json(json.dumps({"structure": document.get("structure", document)}))
    edges = structure.edges() if isinstance(structure, Vine) else edges_in(structure)
    return [(*edge[:3], Pair()) for edge in edges]


class Vine:
    """A regular vine copula, which never changes.

    It takes tables with a column for each variable, and works in float64. A DataFrame's columns are matched
    to the vine's names. A NaN, or a number further than 2^-16 outside [0, 1], makes its whole row of the
    result NaN. ``clip_eps`` bounds the input and each edge's h-functions.

    Args:
        variables: How many there are.
        edges: In any order, the whole of the first trees. The trees after those are independent.
        var_types: "c" or "d" for each variable. The left limits F(x-) of discrete ones follow in further
            columns of a table: one for each discrete variable, or one for each variable.

    >>> clayton = ik.copula.Pair("clayton", [3.0])
    >>> vine = ik.copula.Vine(3, [(0, 1, [], clayton), (1, 2, [], clayton)])
    >>> u = vine.sample(2000, seed=7)
    >>> [edge.pair.family for edge in ik.copula.Vine.fit(u, criterion="bic").edges()]
    ['clayton', 'clayton', 'indep']
    """

    __slots__ = ("_vine",)

    def __init__(
        self,
        variables: int,
        edges: Iterable[tuple[Variable, Variable, Sequence[Variable], Pair]],
        names: Iterable[str] = (),
        var_types: Sequence[str] = (),
    ) -> None:
        labels = [str(name) for name in names]
        self._vine = _core.Vine(
            integer("variables", variables, 32), _fields_of(edges, labels), labels, list(var_types)
        )

    @classmethod
    def _of(cls, vine: _core.Vine) -> Vine:
        self = cls.__new__(cls)
        self._vine = vine
        return self

    @classmethod
    def fit(
        cls,
        u: ArrayLike,
        criterion: Criterion = "aic",
        *,
        families: Iterable[Family | Enum] | Family | Enum | None = None,
        truncation: int | None = None,
        names: Iterable[str] | None = None,
        var_types: Sequence[str] = (),
        weights: ArrayLike | None = None,
        structure: Vine | Iterable[Sequence[object]] | HasJson | None = None,
        given: Iterable[Variable] | Variable = (),
        margins: Margins | ArrayLike | Table | None = None,
        clip_eps: float = 1e-10,
        device: DeviceLike | None = None,
    ) -> Vine:
        """Fits a vine to a table by Dissmann's method.

        Each tree is that with the greatest sum of |tau|, and each edge is fitted as by :meth:`Pair.fit`.

        Args:
            u: Numbers from 0 to 1, as :func:`pseudo_obs` makes them. A constant column gives a warning, and
                is taken as independent. Heavy ties count as the ranges of ranks that they share. An edge
                leaves out the rows in which one of its variables is NaN.
            criterion: "aic" or "bic", which chooses each edge's family.
            families: The candidates for an edge; by default all but "tll".
            truncation: The most trees to fit.
            names: By default those of ``u``, or else of ``margins``.
            var_types: As for :class:`Vine`; :func:`pseudo_obs` takes them too, and makes the table.
            weights: A vector with one for each row. Only their ratios matter. A Series is matched by label.
            structure: The first trees: a vine, its edges as (first, second, given) by name or number, or a
                structure of pyvinecopulib's or its matrix. Any later trees are selected.
            given: The names or numbers of variables that :meth:`sample` must be able to take as given.
            margins: For the result to hold, as :meth:`with_margins` takes them.
        """
        types = list(var_types)
        labels = (
            [str(name) for name in names]
            if names is not None
            else names_of(u)[: len(types) if "d" in types else None] or names_of(margins)
        )
        if isinstance(structure, Vine) and structure.names and labels and structure.names != labels:
            raise InvalidArgument(
                f"fit: the structure is of the variables {structure.names}, not {labels}; "
                "give the columns in its order, or its edges()"
            )
        edges = [] if structure is None else _fields_of(_structure_edges(structure), labels)
        model = types, numbers_by_row("weights", weights, u), edges, variable_indices(labels, given)
        options = family_names(families), criterion, truncation, labels, clip_eps, device
        vine = warned_of(*_core.Vine.fit(numbers_of(u), *options, *model))
        return cls._of(vine if margins is None else joined(vine, in_order_of(labels, margins), device))

    @classmethod
    def from_json(cls, text: str) -> Vine:
        """The vine in a text of vinecopulib's JSON format.

        A malformed model raises :class:`isokern.FormatError`.
        """
        return cls._of(_core.Vine.from_json(text))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Vine:
        """Reads the vine in a file of vinecopulib's, in JSON as :meth:`save` writes it, or in CBOR."""
        return cls._of(_core.Vine.load(path))

    def to_json(self) -> str:
        """The vine as text in vinecopulib's JSON format."""
        return self._vine.to_json()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the text of :meth:`to_json` to a file."""
        self._vine.save(path)

    @property
    def variables(self) -> int:
        """The number of variables."""
        return self._vine.variables

    @property
    def trees(self) -> int:
        """The number of trees that have edges. The later trees are independent."""
        return self._vine.trees

    @property
    def names(self) -> list[str]:
        """A name for each variable, or an empty list if they have none."""
        return self._vine.names

    @property
    def var_types(self) -> list[str]:
        """For each variable, "c" if it is continuous and "d" if it is discrete."""
        return self._vine.var_types

    @property
    def order(self) -> list[int]:
        """The variables' order. The Rosenblatt transform conditions each variable on those after it."""
        return self._vine.order

    @property
    def fitted(self) -> FitSummary | None:
        """How well it fits the rows that :meth:`fit` was given. It is None for a vine that was not fitted."""
        return summary_of(self._vine.fitted)

    @property
    def margins(self) -> Margins | None:
        """The variables' own distributions, which are saved with the vine."""
        return margins_of(self._vine)

    def with_margins(self, margins: Margins | ArrayLike | Table | None) -> Vine:
        """The same copula with these margins, with a table's, or with none.

        A table gets the kind of tails that the vine's own margins have, and empirical ones if it has none.
        The margin of a discrete variable is always discrete.
        """
        return self._of(joined(self._vine, in_order_of(self.names, margins)))

    def edges(self) -> list[Edge]:
        """The edges with their pair copulas, tree by tree."""
        return [
            Edge(first, second, tuple(given), Pair._of(pair))
            for first, second, given, pair in self._vine.edges()
        ]

    def truncated(self, trees: int) -> Vine:
        """The vine with at most this many of its trees."""
        return self._of(self._vine.truncated(integer("trees", trees, 32)))

    def log_pdf(
        self,
        u: RowsLike[ArrayT],
        clip_eps: float = 1e-10,
        *,
        device: DeviceLike | None = None,
        out: ArrayT | None = None,
    ) -> ArrayT:
        """The logarithm of the density at each row of the table ``u``."""
        return self._apply(self._vine.log_pdf, u, clip_eps, device, out)

    def log_likelihood(
        self,
        u: ArrayLike[ArrayT],
        clip_eps: float = 1e-10,
        *,
        device: DeviceLike | None = None,
        out: ArrayT | None = None,
    ) -> ArrayT:
        """The log-likelihood of the table ``u``, which is the :func:`isokern.sum` of :meth:`log_pdf`."""
        return self._apply(self._vine.log_likelihood, u, clip_eps, device, out)

    def cdf(
        self,
        u: RowsLike[ArrayT],
        N: int = 10_000,
        seed: int = 1,
        *,
        clip_eps: float = 1e-10,
        device: DeviceLike | None = None,
        out: ArrayT | None = None,
    ) -> ArrayT:
        """The distribution function at each row of ``u``, as the share of ``N`` Sobol samples below it."""
        return self._apply(partial(self._vine.cdf, N, seed), u, clip_eps, device, out)

    def rosenblatt(
        self,
        u: TableLike[ArrayT],
        clip_eps: float = 1e-10,
        *,
        randomize_discrete: bool = True,
        seed: int = 1,
        device: DeviceLike | None = None,
        out: ArrayT | None = None,
    ) -> ArrayT:
        """Transforms the table ``u`` into one whose columns, under this vine, are independent and uniform.

        A discrete variable gets a point within its interval by a draw from ``seed``, or without
        ``randomize_discrete`` the upper end.
        """
        return self._apply(partial(self._vine.rosenblatt, randomize_discrete, seed), u, clip_eps, device, out)

    def inverse_rosenblatt(
        self,
        w: TableLike[ArrayT],
        clip_eps: float = 1e-10,
        *,
        device: DeviceLike | None = None,
        out: ArrayT | None = None,
    ) -> ArrayT:
        """Transforms a table of independent uniform columns into one that follows this vine.

        Discrete variables count as continuous, and have no left limits.
        """
        return self._apply(self._vine.inverse_rosenblatt, w, clip_eps, device, out)

    def sample(
        self,
        n: int,
        seed: int = 1,
        start: int = 0,
        *,
        given: Given | None = None,
        qmc: bool = False,
        margins: Margins | Table | bool | Labelled[ArrayT] | LibraryArray | NumPyLike | None = None,
        clip_eps: float = 1e-10,
        device: DeviceLike | None = None,
        out: ArrayT | None = None,
    ) -> ArrayT:
        """Draws ``n`` rows, from number ``start`` on. Row i depends only on the model, the options and i.

        The result is a NumPy array; ``out`` keeps it on a GPU. With ``margins`` it holds their quantiles.
        They are as :meth:`with_margins` takes them, or True for the vine's own. A DataFrame gives one too.

        Args:
            given: Probabilities at which some continuous variables are held, by name or column number. The
                others have their exact conditional distribution. If the structure has none, this raises
                InvalidArgument; see ``given`` of :meth:`fit`. One variable can always be given. A probability
                beyond an empirical end of ``margins`` is refused.
            qmc: Takes scrambled Sobol points for the uniforms.
        """
        table = own_margins(self._vine) if margins is True else in_order_of(self.names, margins)
        names = self.names or names_of(table)
        stress = given_values(names, given)
        options = n, seed, start, stress, qmc, clip_eps, device, out
        if margins is None or margins is False:
            return cast("ArrayT", self._vine.sample(*options))
        rows: Any
        if isinstance(table, Margins) or stress or "d" in self.var_types or self.margins is not None:
            chosen = table if margins is True else own_margins(joined(self._vine, table, device))
            _core.expect_reachable(chosen._margins, stress, names)
            rows = self._vine.sample(*options)
            chosen.quantile(rows, device=device, out=rows)
        else:
            # This leaves the sorted table on the device.
            rows = self._vine.sample(*options)
            empirical_quantile(numbers_of(table), rows, device=device, out=rows)
        return cast("ArrayT", rows if out is not None else under_columns_of(table, rows))

    def _apply(
        self,
        function: Callable[..., Any],
        table: Any,
        clip_eps: float,
        device: DeviceLike | None,
        out: ArrayT | None,
    ) -> ArrayT:
        if labels := labels_of(table):
            has_left_limits = "d" in self.var_types and len(labels) > self.variables
            table = (
                with_left_limits(self.names, self.var_types, table)
                if has_left_limits
                else in_order_of(self.names, table)
            )
        return cast("ArrayT", labelled_like(table, function(numbers_of(table), clip_eps, device, out), out))

    def __repr__(self) -> str:
        return f"Vine(variables={self.variables}, trees={self.trees})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_json, (self.to_json(),)
