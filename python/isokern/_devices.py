"""Finding, choosing and checking devices."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from . import _core
from .typing import DeviceLike, DTypeLike


class _EveryDevice(TypedDict):
    name: str
    backend: str
    model: str
    memory_bytes: int
    compute_units: int
    fp64: bool


class DeviceInfo(_EveryDevice, total=False):
    """What a device is and can do. The CPU has ``simd`` and ``threads``, and a GPU the rest.

    ``software`` marks a driver that runs on the CPU, ``api`` is the OpenCL platform or what WebGPU runs on,
    and ``same_as`` names an earlier device that is the same card, or is empty. ``fp32_math`` and
    ``fp32_division`` are false where OpenCL flushes subnormals or rounds quotients loosely in float32, and so
    refuses the operations that need them.
    """

    simd: str
    threads: int
    integrated: bool
    software: bool
    api: str
    same_as: str
    fp32_math: bool
    fp32_division: bool


class Availability(NamedTuple):
    """Whether a device can be used. It is true if ``available`` is; else ``reason`` says what to do."""

    available: bool
    reason: str

    def __bool__(self) -> bool:
        return self.available


class SelftestResult(NamedTuple):
    """One result's digest, and the digest that every device must give."""

    name: str
    digest: str
    expected: str
    #: Whether the bits may differ on this device, and the result is within the operation's error bound.
    within_bound: bool = False

    @property
    def passed(self) -> bool:
        """Whether the digests are equal, or the result is within the bound where its bits may differ."""
        return self.digest == self.expected or self.within_bound


class SkippedCheck(NamedTuple):
    """A check that the device cannot run, and which therefore neither passes nor fails."""

    name: str
    reason: str


class SelftestReport(list[SelftestResult]):
    """The results of the checks that ran. With those in ``skipped``, every device has the same checks."""

    def __init__(self, results: Iterable[SelftestResult], skipped: Iterable[SkippedCheck]) -> None:
        super().__init__(results)
        self.skipped = list(skipped)

    def __repr__(self) -> str:
        return f"SelftestReport({super().__repr__()}, skipped={self.skipped!r})"


def devices() -> list[DeviceInfo]:
    """Every device present: ``cpu``, ``serial``, then the GPUs.

    >>> [device["name"] for device in ik.devices()][:2]
    ['cpu', 'serial']
    """
    import json  # It would add a twentieth to the time of importing isokern.

    found: list[DeviceInfo] = json.loads(_core.devices_json())["devices"]
    return found


def availability(name: DeviceLike, dtype: DTypeLike | None = None) -> Availability:
    """Whether a device is present and computes in ``dtype``, with the reason if not.

    >>> ik.availability("cpu")
    Availability(available=True, reason='')
    """
    return Availability(*_core.availability(str(name), dtype))


def is_available(name: DeviceLike, dtype: DTypeLike | None = None) -> bool:
    """Whether a device is present and computes in ``dtype``. An unknown name raises InvalidArgument.

    >>> ik.is_available("cpu", dtype="float64")
    True
    """
    return availability(name, dtype).available


def default_device() -> str:
    """The device for calls that name none and whose input is on the host.

    It is the one given to :func:`set_default_device`, else the variable ``ISOKERN_DEVICE``, else ``cpu``.
    """
    return _core.default_device()


def set_default_device(name: DeviceLike | None) -> None:
    """Sets the default device for all threads. None clears it.

    A device that is missing raises :class:`DeviceUnavailable` at once.

    >>> ik.set_default_device("serial")
    >>> ik.default_device()
    'serial'
    >>> ik.set_default_device(None)
    """
    _core.set_default_device(name)


def last_device() -> str | None:
    """The device on which this thread's latest operation ran. It tells what ``auto`` chose.

    >>> _ = ik.sum([1, 2], device="auto")
    >>> ik.last_device()
    'cpu'
    """
    return _core.last_device()


def threads() -> int:
    """The number of threads that the device ``cpu`` uses.

    It is the number given to :func:`set_threads`, else that of the cores, capped by the variable
    ``ISOKERN_THREADS``.
    """
    return _core.threads()


def set_threads(count: int | None) -> None:
    """Sets the thread count, from 1 to 1024. None clears it. No result depends on it."""
    _core.set_threads(count)


def fence(device: DeviceLike) -> None:
    """Waits for the work that isokern has queued on a device; on CUDA, for the default stream.

    >>> ik.fence("cpu")
    """
    _core.fence(str(device))


def shutdown() -> None:
    """Waits for all work, ends the worker threads and frees cached memory.

    It runs at exit. Arrays stay valid, and a later call reopens what it needs.
    """
    _core.shutdown()


def selftest(device: DeviceLike = "cpu") -> SelftestReport:
    """Runs every operation on generated input, and compares the results' bits with pinned digests.

    >>> report = ik.selftest()
    >>> all(result.passed for result in report), report.skipped
    (True, [])
    """
    results, skipped = _core.selftest(str(device))
    return SelftestReport((SelftestResult(*row) for row in results), map(SkippedCheck._make, skipped))
