"""Operations on data whose parts lie on the ranks of an mpi4py communicator, in their order.

Every rank makes the same call, with its own part, ``device`` and ``out``. The bits are those of one call on
the whole, for any number of ranks and any split; on WebGPU, as far as the contract goes. If a call fails on
one rank, all raise its error.
"""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Protocol, cast

from . import _core
from ._arrays import ScanOp
from ._errors import BackendError, DeviceUnavailable, Error, Unsupported
from ._scatter import settled_bins
from .copula import Vine
from .copula._variables import Given, given_values
from .dsp._convolve import Method, Mode
from .dsp._samples import Operand, SignalLike, convolution_gives_frames, with_time_first
from .events._batches import Stream
from .events._representations import Hooked
from .typing import Array, ArrayLike, ArrayT, DeviceLike, DTypeLike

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


class Communicator(Protocol):
    """An intracommunicator of mpi4py, such as ``MPI.COMM_WORLD``."""

    def Get_rank(self) -> int: ...
    def Get_size(self) -> int: ...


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
    part: ArrayLike[ArrayT],
    comm: Communicator,
    op: ScanOp = "sum",
    *,
    exclusive: bool = False,
    segments: ArrayLike | None = None,
    initial: float | None = None,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """This rank's part of :func:`isokern.scan` of a vector that is split over the ranks.

    The other arguments are as in :func:`isokern.scan`.

    Args:
        part: This rank's elements, which follow those of the earlier ranks. The result is of its kind.
        comm: An intracommunicator of mpi4py, such as ``MPI.COMM_WORLD``.
        segments: Non-zero where a segment starts in ``part``.
    """
    with _together(comm) as ranks:
        return cast("ArrayT", ranks.scan(part, op, exclusive, segments, initial, dtype, device, out))


def sum(
    part: ArrayLike[ArrayT],
    comm: Communicator,
    *,
    dtype: DTypeLike | None = None,
    exact: bool = False,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """:func:`isokern.sum` of all parts' elements, on every rank."""
    with _together(comm) as ranks:
        return cast("ArrayT", ranks.sum(part, dtype, exact, device, out))


def mean(
    part: ArrayLike[ArrayT],
    comm: Communicator,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """:func:`isokern.mean` of all parts' elements, on every rank."""
    with _together(comm) as ranks:
        return cast("ArrayT", ranks.mean(part, dtype, 0, device, out))


def var(
    part: ArrayLike[ArrayT],
    comm: Communicator,
    *,
    dtype: DTypeLike | None = None,
    ddof: float = 0,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """:func:`isokern.var` of all parts' elements, on every rank."""
    with _together(comm) as ranks:
        return cast("ArrayT", ranks.var(part, dtype, ddof, device, out))


def scatter_add(
    index: ArrayLike[ArrayT],
    values: ArrayLike[ArrayT],
    size: int,
    comm: Communicator,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """:func:`isokern.scatter_add` of all parts' values, on every rank."""
    with _together(comm) as ranks:
        return cast("ArrayT", _core.scatter_add_over(ranks, index, values, size, dtype, device, out))


def histogram(
    part: ArrayLike[ArrayT],
    comm: Communicator,
    bins: ArrayLike = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
    *,
    device: DeviceLike | None = None,
    out: tuple[ArrayT, ArrayT] | None = None,
) -> tuple[ArrayT, ArrayT]:
    """:func:`isokern.histogram` of all parts' elements, on every rank."""
    with _together(comm) as ranks:
        edges = settled_bins(part, bins, range)
        both = _core.histogram_over(ranks, part, edges, range, weights, density, device, out)
        return cast("tuple[ArrayT, ArrayT]", both)


def convolve(
    part: SignalLike[ArrayT],
    h: SignalLike,
    comm: Communicator,
    mode: Mode = "full",
    method: Method = "auto",
    *,
    axis: int | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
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


def accumulate(
    representation: Callable[..., Array], part: Stream[ArrayT], comm: Communicator, **options: object
) -> ArrayT:
    """A representation of all parts' events, on every rank.

    For example ``accumulate(ik.events.voxel_grid, ev, comm, bins=5)``.
    """
    with _together(comm) as ranks:
        if getattr(representation, "__module__", None) != Hooked.__module__:
            raise TypeError(f"expected a representation of isokern.events, not {representation!r}")
        return cast(
            "ArrayT", representation(Hooked(part, lambda made: partial(made.accumulate, ranks)), **options)
        )


def log_likelihood(
    vine: Vine,
    part: ArrayLike[ArrayT],
    comm: Communicator,
    clip_eps: float = 1e-10,
    *,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """:meth:`isokern.copula.Vine.log_likelihood` of all parts' rows, on every rank."""
    with _together(comm) as ranks:
        return vine._apply(partial(ranks.log_likelihood, vine._vine), part, clip_eps, device, out)


def sample(
    vine: Vine,
    n: int,
    comm: Communicator,
    seed: int = 1,
    start: int = 0,
    *,
    given: Given | None = None,
    qmc: bool = False,
    clip_eps: float = 1e-10,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """This rank's ``n`` rows of :meth:`isokern.copula.Vine.sample`, after those of the earlier ranks."""
    with _together(comm) as ranks:
        held = given_values(vine.names, given)
        return cast("ArrayT", ranks.sample(vine._vine, n, seed, start, held, qmc, clip_eps, device, out))
