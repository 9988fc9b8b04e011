"""Operations on data whose parts lie on the ranks of an mpi4py communicator, in their order.

Every rank makes the same call, with its own part, ``device`` and ``out``. The bits are those of one call on
the whole, for any number of ranks and any split; on WebGPU, as far as the contract goes. If a call fails on
one rank, all raise its error.
"""

import contextlib
import importlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from . import _core
from ._arrays import ScanOp
from ._errors import BackendError, DeviceUnavailable, Error, Unsupported
from ._scatter import settled_bins
from .copula import Vine
from .copula._variables import Variable, given_values
from .dsp._samples import Operand, convolution_gives_frames, with_time_first
from .events._batches import Stream
from .events._representations import Diverted

__all__ = [
    "accumulate",
    "convolve",
    "histogram",
    "log_likelihood",
    "mean",
    "sample",
    "scan",
    "scatter_add",
    "sum",
    "var",
]


@contextlib.contextmanager
def _together(comm: Any) -> Iterator[_core.Ranks]:
    """An error on the way to the core must reach the other ranks too, which wait there."""
    mpi = importlib.import_module("mpi4py.MPI")
    if not isinstance(comm, mpi.Intracomm) or comm == mpi.COMM_NULL:
        raise TypeError(f"comm must be an mpi4py intracommunicator, not {comm!r}")
    ranks = _core.Ranks(comm)
    try:
        yield ranks
    except BaseException as error:
        if not ranks.has_begun:
            kinds = DeviceUnavailable, Unsupported, MemoryError, BackendError, BaseException
            kind = next(each for each in kinds if isinstance(error, each))
            message = (str(error) or type(error).__name__).encode(errors="replace").decode()
            with contextlib.suppress(Error):
                ranks.abandon(kind.__name__, message)
        raise


def scan(
    part: Any,
    comm: Any,
    op: ScanOp = "sum",
    *,
    exclusive: bool = False,
    segments: Any = None,
    initial: float | None = None,
    dtype: Any = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """This rank's part of :func:`isokern.scan` of a vector. ``segments`` is its part of the heads."""
    with _together(comm) as ranks:
        return ranks.scan(part, op, exclusive, segments, initial, dtype, device, out)


def sum(
    part: Any,
    comm: Any,
    *,
    dtype: Any = None,
    exact: bool = False,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """:func:`isokern.sum` of all parts' elements, on every rank."""
    with _together(comm) as ranks:
        return ranks.sum(part, dtype, exact, device, out)


def mean(part: Any, comm: Any, *, dtype: Any = None, device: str | None = None, out: Any = None) -> Any:
    """:func:`isokern.mean` of all parts' elements, on every rank."""
    with _together(comm) as ranks:
        return ranks.mean(part, dtype, 0, device, out)


def var(
    part: Any, comm: Any, *, dtype: Any = None, ddof: float = 0, device: str | None = None, out: Any = None
) -> Any:
    """:func:`isokern.var` of all parts' elements, on every rank."""
    with _together(comm) as ranks:
        return ranks.var(part, dtype, ddof, device, out)


def scatter_add(
    index: Any,
    values: Any,
    size: int,
    comm: Any,
    *,
    dtype: Any = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """:func:`isokern.scatter_add` of all parts' values, on every rank."""
    with _together(comm) as ranks:
        return _core.scatter_add_over(ranks, index, values, size, dtype, device, out)


def histogram(
    part: Any,
    comm: Any,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: Any = None,
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """:func:`isokern.histogram` of all parts' elements, on every rank."""
    with _together(comm) as ranks:
        return _core.histogram_over(
            ranks, part, settled_bins(part, bins, range), range, weights, density, device, out
        )


def convolve(
    part: Any,
    h: Any,
    comm: Any,
    mode: str = "full",
    method: str = "auto",
    *,
    axis: int | None = None,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """This rank's part of :func:`isokern.dsp.convolve` of a signal that is split in time.

    Every rank has all of ``h``, and gets the outputs with the indices of its samples, as far as there
    are any. The last rank also gets those beyond. A bare matrix needs its ``axis``.
    """
    with _together(comm) as ranks:
        signal, taps = Operand(part), Operand(h)
        result = ranks.convolve(
            signal.array, signal.timing, taps.array, taps.timing, mode, method, axis, device, out
        )
        return with_time_first(result, convolution_gives_frames(signal, taps, axis), out)


def accumulate(representation: Callable[..., Any], part: Stream, comm: Any, **options: Any) -> Any:
    """A representation of all parts' events, on every rank.

    For example ``accumulate(ik.events.voxel_grid, ev, comm, bins=5)``.
    """
    with _together(comm) as ranks:
        if getattr(representation, "__module__", None) != Diverted.__module__:
            raise TypeError(f"expected a representation of isokern.events, not {representation!r}")
        return representation(Diverted(part, lambda made: partial(made.accumulate, ranks)), **options)


def log_likelihood(
    vine: Vine, part: Any, comm: Any, clip_eps: float = 1e-10, *, device: str | None = None, out: Any = None
) -> Any:
    """:meth:`isokern.copula.Vine.log_likelihood` of all parts' rows, on every rank."""
    with _together(comm) as ranks:
        return vine._apply(partial(ranks.log_likelihood, vine._vine), part, clip_eps, device, out)


def sample(
    vine: Vine,
    n: int,
    comm: Any,
    seed: int = 1,
    start: int = 0,
    *,
    given: Mapping[Variable, float] | None = None,
    qmc: bool = False,
    clip_eps: float = 1e-10,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """This rank's ``n`` rows of :meth:`isokern.copula.Vine.sample`, after those of the earlier ranks."""
    with _together(comm) as ranks:
        return ranks.sample(
            vine._vine, n, seed, start, given_values(vine.names, given), qmc, clip_eps, device, out
        )
