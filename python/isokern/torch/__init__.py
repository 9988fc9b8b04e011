"""Runs an unchanged PyTorch program with the same bits on the CPU, at any thread count, and on a GPU."""

# The modules without names here fill the table of operations.
from . import (  # noqa: F401
    _convolutions,
    _exact,
    _fourier,
    _indexing,
    _losses,
    _norms,
    _optimizers,
    _ordering,
    _pointwise,
    _products,
    _random,
    _recurrent,
    _reductions,
    _resampling,
    _sampling,
)
from ._block import audit, same_bits
from ._digest import digest

__all__ = ["audit", "digest", "same_bits"]
