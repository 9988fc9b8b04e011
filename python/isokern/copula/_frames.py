"""Tables with labels: DataFrames, and what read_table gives. pandas is not imported before its user has."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

from .._errors import InvalidArgument
from ..typing import KindT, LibraryArray, NumPyLike, PandasObject

Floats = npt.NDArray[np.float64]


class Table(NamedTuple):
    """What :func:`read_table` finds in a file. The functions that take a table take it as it is.

    Attributes:
        values: A row for each observation and a column for each variable.
        names: The columns' names, or an empty list if the file has no header.
        remarks: Sentences that tell what was left out or put in order.
        ratios: Whether the values are ratios of successive prices, as ``returns=True`` makes them.
    """

    values: Floats
    names: list[str]
    remarks: list[str]
    ratios: bool = False


class Labelled(PandasObject, Protocol[KindT]):
    def head(self) -> KindT: ...


class _LabelledRows(PandasObject, Protocol[KindT]):
    def std(self) -> KindT: ...


#: As ArrayLike, but a DataFrame gives a DataFrame, and a Series a Series.
TableLike: TypeAlias = LibraryArray[KindT] | NumPyLike | Labelled[KindT]
#: As ArrayLike, but a DataFrame gives a Series with a number for each row.
RowsLike: TypeAlias = LibraryArray[KindT] | NumPyLike | _LabelledRows[KindT]


def _is_pandas(table: Any, kind: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(table, getattr(pandas, kind))


def labels_of(table: Any) -> list[Any]:
    return list(table.names if isinstance(table, Table) else getattr(table, "columns", ()))


def _columns_of(table: Any, labels: list[Any]) -> Any:
    if not isinstance(table, Table):
        return table[labels]
    places = [table.names.index(label) for label in labels]
    return table._replace(values=table.values[:, places], names=labels)


def names_of(table: Any) -> list[str]:
    """None for an array, or for columns that are merely numbered."""
    labels = labels_of(table)
    return [] if labels == list(range(len(labels))) else [str(label) for label in labels]


def numbers_of(table: Any) -> Any:
    """Anything but a Table, a DataFrame or a Series passes through."""
    if isinstance(table, Table):
        return table.values
    is_frame = _is_pandas(table, "DataFrame")
    if not is_frame and not _is_pandas(table, "Series"):
        return table
    dtypes = list(table.dtypes.items()) if is_frame else [(table.name, table.dtype)]
    for name, dtype in dtypes:
        if dtype.kind not in "biuf":
            raise InvalidArgument(
                f"the column {name!r} holds {dtype}, not real numbers; drop it, or make it the index"
            )
    is_narrow = all(dtype == np.float32 for _, dtype in dtypes)
    return table.to_numpy(np.float32 if is_narrow else np.float64, na_value=np.nan)


def comparable_numbers_of(table: Any) -> Any:
    """The same, but a column of integers that float64 would round gives way to numbers in the same order."""
    numbers = numbers_of(table)
    if numbers is table or isinstance(table, Table):
        return numbers
    columns = [table] if table.ndim == 1 else [column for _, column in table.items()]
    cells = numbers.reshape(len(table), len(columns))
    for place, column in enumerate(columns):
        if column.dtype.kind in "iu" and (np.abs(cells[:, place]) >= 2**53).any():
            integers = column.dropna().to_numpy(f"{column.dtype.kind}8")
            cells = np.require(cells, requirements="W")
            cells[column.notna().to_numpy(), place] = np.unique(integers, return_inverse=True)[1]
    return cells.reshape(table.shape)


def in_order_of(names: Sequence[str], table: Any) -> Any:
    """The columns with these names, in any letter case; without names, those numbered 0, 1 and so on."""
    labels = labels_of(table)
    if not names:
        return table[sorted(labels)] if labels and set(labels) == set(range(len(labels))) else table
    exact = {str(label): label for label in labels}
    folded = {name.casefold(): label for name, label in exact.items()}
    found = [exact.get(name, folded.get(name.casefold())) for name in names]
    if all(label is None for label in found):
        if names_of(table):
            warnings.warn("the table's columns have other names, and are taken in order", stacklevel=4)
        return table
    if None in found:
        raise InvalidArgument(f"the table has no column named {names[found.index(None)]!r}")
    return _columns_of(table, found)


def numbers_by_row(name: str, vector: Any, *tables: Any) -> Any:
    """A vector's number for each row. A Series is matched by label to the first table that has labels."""
    if not _is_pandas(vector, "Series"):
        return numbers_of(vector)
    remedy = "to take them in the order in which they stand, pass .to_numpy()"
    labelled = [table for table in tables if _is_pandas(table, "DataFrame") or _is_pandas(table, "Series")]
    if not labelled:
        if not vector.index.is_monotonic_increasing:
            raise InvalidArgument(
                f"fit: the labels of {name} do not ascend, and the table has none to match them; {remedy}"
            )
        return numbers_of(vector)
    rows = labelled[0].index
    if vector.index.equals(rows):
        return numbers_of(vector)
    if not (vector.index.is_unique and rows.is_unique):
        raise InvalidArgument(f"fit: {name} cannot be matched to the rows, since labels repeat; {remedy}")
    places = vector.index.get_indexer(rows)
    if (places < 0).any():
        raise InvalidArgument(f"fit: the labels of {name} lack the row {rows[places < 0][0]}; {remedy}")
    return numbers_of(vector)[places]


def left_names_of(names: Sequence[object], var_types: Sequence[str]) -> list[str]:
    """Of the columns that have the left limits of discrete variables."""
    return [f"{name}_left" for name, kind in zip(names, var_types, strict=True) if kind == "d"]


def with_left_limits(names: Sequence[str], var_types: Sequence[str], table: Any) -> Any:
    """A discrete vine's columns if they have the names that pseudo_obs gives, and else the whole table."""
    labels = {str(label): label for label in labels_of(table)}
    wanted = [*names, *left_names_of(names, var_types)] if names else []
    has_all = wanted and set(wanted) <= set(labels)
    return _columns_of(table, [labels[name] for name in wanted]) if has_all else table


def labelled_with_left_limits(table: object, var_types: Sequence[str], ranks: Any) -> Any:
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(table, pandas.DataFrame | pandas.Series):
        return ranks
    frame = pandas.DataFrame(table)
    labels = [*frame.columns, *left_names_of(frame.columns, var_types)] if names_of(frame) else None
    return pandas.DataFrame(ranks, frame.index, labels, copy=False)


def under_columns_of(table: Any, rows: Any) -> Any:
    if not _is_pandas(table, "DataFrame"):
        return rows
    return sys.modules["pandas"].DataFrame(rows, columns=table.columns, copy=False)


def labelled_like(table: Any, result: Any, out: Any) -> Any:
    """A new result for each cell or row of a DataFrame or a Series gets its labels."""
    if (
        out is not None
        or not (_is_pandas(table, "DataFrame") or _is_pandas(table, "Series"))
        or result.ndim == 0
    ):
        return result
    pandas = sys.modules["pandas"]
    if result.ndim == 1:
        return pandas.Series(result, table.index, name=table.name if table.ndim == 1 else None, copy=False)
    return pandas.DataFrame(result, table.index, table.columns[: result.shape[1]], copy=False)


def labelled_by_columns(table: Any, matrix: Any, out: Any) -> Any:
    if out is not None or not _is_pandas(table, "DataFrame"):
        return matrix
    return sys.modules["pandas"].DataFrame(matrix, table.columns, table.columns, copy=False)
