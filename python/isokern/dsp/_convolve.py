"""Convolution, of whole signals and of streams."""

import threading
from typing import Any, Literal

from .. import _core
from .._arguments import device_name, integer, optional_integer
from .._call import call
from .._kinds import kind_of

Mode = Literal["full", "same", "valid", "circular"]
Method = Literal["auto", "direct", "fft"]


def _convolve(
    correlates: bool, x: Any, h: Any, mode: Mode, method: Method, axis: int, device: str | None, out: Any
) -> Any:
    options = correlates, str(mode), str(method), integer("axis", axis, 32), device_name(device)
    return call(
        lambda gpu, arrays: _core.convolve(gpu, arrays[0], arrays[1], arrays[2], *options), (x, h), out
    )


def convolve(
    x: Any,
    h: Any,
    mode: Mode = "full",
    method: Method = "auto",
    axis: int = -1,
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """Convolves along one axis. The other axes broadcast, and an operand of one axis lies along ``axis``.

    The result is complex if an operand is, and in float32 only if both are.

    Args:
        mode: "same" has the length of ``x``, even if ``h`` is longer. "circular" is "same" for a signal
            that repeats.
        method: "direct" adds the taps in order, and a NaN spoils only the outputs that it is part of. With
            "fft", errors follow the loudest sample nearby, and a NaN spoils whole blocks.
            :func:`choose_conv_method` tells which one "auto" is.

    >>> ik.dsp.convolve([1, 2, 3], [1, 1])
    array([1., 3., 5., 3.])
    """
    return _convolve(False, x, h, mode, method, axis, device, out)


def correlate(
    x: Any,
    h: Any,
    mode: Mode = "full",
    method: Method = "auto",
    axis: int = -1,
    *,
    device: str | None = None,
    out: Any = None,
) -> Any:
    """As :func:`convolve`, with ``h`` reversed and conjugated. :func:`correlation_lags` gives the lags."""
    return _convolve(True, x, h, mode, method, axis, device, out)


def choose_conv_method(x: Any, h: Any, mode: Mode = "full", axis: int = -1) -> str:
    """The method that "auto" is for these operands. It follows from their lengths and dtypes alone.

    >>> ik.dsp.choose_conv_method(np.zeros(10_000), np.ones(500))
    'fft'
    """
    signal, taps = (kind_of(array).export(array, None) for array in (x, h))
    return _core.choose_conv_method(signal, taps, str(mode), integer("axis", axis, 32))


def correlation_lags(in1_len: int, in2_len: int, mode: Mode = "full") -> Any:
    """The lag of each output of :func:`correlate`. At lag L it is ``sum(x[j + L] * conj(h[j]))``.

    >>> ik.dsp.correlation_lags(3, 2, "same")
    array([-1,  0,  1])
    """
    return _core.correlation_lags(integer("in1_len", in1_len), integer("in2_len", in2_len), str(mode))


class Filter:
    """A causal FIR filter for a signal that arrives in chunks.

    Its outputs, joined, are the full convolution, and their bits do not depend on how the input was cut.

    Args:
        h: The taps, which are copied: a vector, or one for each channel.
        latency: The most samples that the output may wait for. A long filter is then cut into partitions
            of this length. Without it, the blocks are those of the best throughput.
        device: By default that of the first chunk.

    >>> echo = ik.dsp.Filter([1, 0, 0.5])
    >>> echo.process([2, 4]), echo.process([6]), echo.flush()
    (array([2., 4.]), array([7.]), array([2., 3.]))
    """

    def __init__(
        self,
        h: Any,
        *,
        method: Method = "auto",
        latency: int | None = None,
        axis: int = -1,
        device: str | None = None,
    ) -> None:
        options = (
            str(method),
            optional_integer("latency", latency),
            integer("axis", axis, 32),
            device_name(device),
        )

        def make(gpu: _core.GpuContext | None, arrays: list[Any]) -> None:
            self._filter = _core.Filter(gpu, arrays[0], *options)

        call(make, (h, None, None))
        self._lock = threading.Lock()
        # flush() returns an array of this one's kind.
        self._latest: Any = ()

    def process(self, chunk: Any, *, out: Any = None) -> Any:
        """The outputs that the chunk completes. Its dtype and channels must be those of the first chunk."""
        with self._lock:
            result = call(lambda gpu, arrays: self._filter.process(gpu, arrays[0], arrays[-1]), (chunk,), out)
            self._latest = chunk
            return result

    def flush(self, *, out: Any = None) -> Any:
        """The outputs that were held back, and the tail. The filter is then ready for a new signal."""
        with self._lock:
            result = call(lambda gpu, arrays: self._filter.flush(gpu, arrays[-1]), (self._latest,), out)
            self._latest = ()
            return result

    def reset(self) -> None:
        """Forgets the signal so far."""
        with self._lock:
            self._filter.reset()
            self._latest = ()

    @property
    def method(self) -> str:
        """Either "direct" or "fft". Like ``block``, it may change if the first chunk is complex."""
        with self._lock:
            return self._filter.method

    @property
    def block(self) -> int:
        """Outputs come in multiples of this many samples."""
        with self._lock:
            return self._filter.block
