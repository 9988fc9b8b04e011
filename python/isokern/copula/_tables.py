"""Tables from files, and their plots."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Literal, cast

import numpy as np

from .. import _core
from .._errors import FormatError, InvalidArgument
from ..typing import ArrayLike
from ._fits import candidates
from ._frames import Floats, Table, in_order_of, numbers_of
from ._vine import Vine

# The reader's messages name the program's options.
_KEYWORDS = {
    "--columns": "columns=",
    "--decimal point or comma": 'decimal="point" or "comma"',
    "--drop-missing": 'missing="drop"',
    "--keep-missing": 'missing="keep"',
    "--returns": "returns=True",
}


def read_table(
    path: str | os.PathLike[str],
    columns: Iterable[str] | None = None,
    *,
    returns: bool = False,
    missing: Literal["refuse", "drop", "keep"] = "refuse",
    decimal: Literal["point", "comma"] | None = None,
) -> Table:
    """The observations in a text or .npy file, as ``isokern copula fit`` reads them.

    Args:
        columns: By default all but dates, labels and row numbers.
        returns: The table holds prices; take the ratios of successive ones, in the order of their dates.
        missing: What an empty cell does: refuse the table, drop its row, or stay as NaN.
        decimal: By default as the numbers show.
    """
    wanted = [str(name) for name in candidates("columns", columns)]
    try:
        values, names, remarks = _core.read_table(os.fspath(path), wanted, returns, missing, decimal)
    except (FormatError, InvalidArgument) as error:
        raise type(error)(
            re.sub("|".join(_KEYWORDS), lambda found: _KEYWORDS[found[0]], str(error))
        ) from None
    return Table(cast(Floats, values), names, remarks, bool(returns))


def save_pairs_plot(path: str | os.PathLike[str], u: ArrayLike, vine: Vine) -> None:
    """Draws a PNG file with the ranks ``u`` below the diagonal, and as many of the vine's samples above."""
    ranks = np.asarray(numbers_of(in_order_of(vine.names, u)), np.float64)
    names = vine.names or [f"u{k + 1}" for k in range(vine.variables)]
    _core.save_pairs_plot(os.fspath(path), ranks, vine.sample(len(ranks)), names)
