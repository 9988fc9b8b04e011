"""Events from frames."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from .. import _core
from .._errors import InvalidArgument
from .._kinds import NUMPY, kind_of
from ..typing import ArrayLike, ArrayT, DeviceLike, KindT, LibraryArray, NumPyArray
from ._events import Events, concatenate
from ._files import Path
from ._options import TimeUnit, optional_text

if TYPE_CHECKING:
    from typing_extensions import Unpack


class SimulatorOptions(TypedDict, total=False):
    """The arguments of :class:`Simulator`."""

    ideal: bool
    pos: float
    neg: float
    sigma: float | None
    refractory_us: int | None
    cutoff_hz: float | None
    leak_hz: float | None
    shot_hz: float | None
    steps: int | None
    max_steps: int
    seed: int
    white: float | None
    gamma: float | None
    device: DeviceLike | None


#: A path, a stack of frames, or frames one by one.
Film = Path | LibraryArray[KindT] | NumPyArray | Iterable[ArrayLike[KindT]]


class Simulator:
    """Turns frames into events, one frame at a time, by the pixel model of v2e.

    A seed gives one stream on the CPU, CUDA and OpenCL.

    Args:
        ideal: Makes the defaults those of a sensor with no noise, delay or leak, and with one step.
        pos: The step of log brightness that makes an ON event.
        neg: The same for OFF.
        sigma: The deviation of each pixel's thresholds; 0.03 unless given.
        refractory_us: The time after an event in which its pixel is silent; 100 unless given.
        cutoff_hz: The bandwidth of a white pixel; 200 unless given. 0 turns the low-pass filter off.
        leak_hz: The rate of ON events in a still scene; 1 unless given.
        shot_hz: The rate of random events in the dark; 10 unless given.
        steps: Between two frames. Unless given: one for each threshold of the largest change.
        max_steps: The most of those.
        white: The value of a white pixel, at which brighter ones are clamped. Unless given: 1 for floats and
            the largest value for integers, and frames that look made for another white are refused.
        gamma: Light is ``(value / white) ** gamma``, so 1 takes integers as linear. Unless given, integers
            are sRGB and floats linear.
        device: Where to compute. Unless given: the GPU that holds the first frame, else the default device.
    """

    def __init__(
        self,
        *,
        ideal: bool = False,
        pos: float = 0.2,
        neg: float = 0.2,
        sigma: float | None = None,
        refractory_us: int | None = None,
        cutoff_hz: float | None = None,
        leak_hz: float | None = None,
        shot_hz: float | None = None,
        steps: int | None = None,
        max_steps: int = 64,
        seed: int = 0,
        white: float | None = None,
        gamma: float | None = None,
        device: DeviceLike | None = None,
    ) -> None:
        pixel = pos, neg, sigma, refractory_us, cutoff_hz, leak_hz, shot_hz
        self._options = _core.SimulatorOptions(ideal, *pixel, steps, max_steps, seed, device, white, gamma)
        self._simulator = _core.Simulator(self._options)
        self._lock = threading.Lock()

    def process(self, frame: ArrayLike[ArrayT], t_us: int) -> Events[ArrayT]:
        """Takes the next frame and its time in microseconds, and returns the events since the frame before.

        The events are sorted by time. They are of the frame's kind, and on its device. The first frame gives
        none.

        A frame is (height, width) or (height, width, 3), of linear floats, or of uint8 or uint16 sRGB.
        """
        with self._lock:
            return Events._of(*self._simulator.process(frame, t_us))


def _is_stack(frames: object) -> bool:
    """Whether the frames are one array, or a list that NumPy would stack as it is."""
    if isinstance(frames, list | tuple):
        on_host = all(kind_of(frame) is NUMPY for frame in frames)
        return on_host and len({(np.shape(frame), getattr(frame, "dtype", None)) for frame in frames}) < 2
    is_array = hasattr(frames, "__array__") or isinstance(frames, memoryview) or kind_of(frames) is not NUMPY
    return is_array or (not hasattr(frames, "__iter__") and not hasattr(frames, "__getitem__"))


def _timed(
    frames: Iterable[ArrayLike], times: list[int] | None, fps: float | None
) -> Iterator[tuple[ArrayLike, int]]:
    count = 0
    for count, frame in enumerate(frames, 1):
        if times is not None and count > len(times):
            raise InvalidArgument(f"simulate: there are more frames than the {len(times)} times")
        yield frame, _core.frame_time(count - 1, fps) if times is None else times[count - 1]
    if count == 0:
        raise InvalidArgument("simulate: there are no frames")
    if times is not None and count < len(times):
        raise InvalidArgument(f"simulate: there are {count} frames and {len(times)} times")


def simulate(
    frames: Film[ArrayT],
    times: ArrayLike | Iterable[float] | None = None,
    *,
    fps: float | None = None,
    time_unit: TimeUnit | None = None,
    **options: Unpack[SimulatorOptions],
) -> Events[ArrayT]:
    """The events of a film. The ``options`` are those of :class:`Simulator`.

    Args:
        frames: A stack, any iterable of frames, or the path of a video, a ``.npy`` stack or a folder of
            images. A video needs the ``ffmpeg`` program.
        times: One for each frame. Integers are microseconds and floats seconds, unless ``time_unit`` is s,
            ms, us or ns. A video has its own times, and a folder may have them in ``timestamps.txt``.
        fps: In place of ``times``: frame k is at ``k / fps`` seconds.

    >>> cut = np.float32([0, 1]).reshape(2, 1, 1)
    >>> len(ik.events.simulate(cut, fps=1000, ideal=True))
    27
    """
    simulator = Simulator(**options)
    if fps is not None and (times is not None or time_unit is not None):
        raise InvalidArgument("simulate: fps stands in for times and time_unit; leave those out")
    listed = list(times) if isinstance(times, Iterator) else times
    times_us = None if listed is None else _core.frame_times(listed, optional_text(time_unit))
    if isinstance(frames, str | os.PathLike):
        fields, messages = _core.simulate_file(frames, times_us, fps, time_unit, simulator._options)
        for warning in messages:
            warnings.warn(warning, stacklevel=2)
        return Events._of(*fields)
    if times_us is None and fps is None:
        raise InvalidArgument("simulate: the frames need times; give times or fps")
    if _is_stack(frames):
        return Events._of(*_core.simulate(frames, times_us, fps, simulator._options))
    each: Any = frames
    return concatenate([simulator.process(frame, t) for frame, t in _timed(each, times_us, fps)])
