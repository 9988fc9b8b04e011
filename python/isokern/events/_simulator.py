"""Events from frames."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from .. import _core
from .._arguments import device_name, integer, optional_integer, seed_value
from .._call import call
from ._events import Events
from ._options import optional_text


def _events_from(work: Callable[..., _core.Simulated], *arrays: Any) -> Events:
    results: list[_core.Simulated] = []
    call(lambda gpu, exported: results.append(work(gpu, *exported[: len(arrays)])), arrays)

    def column(index: int, gpu: _core.GpuContext | None, _: object) -> Any:
        return results[0].column(gpu, index)

    return Events._of([call(partial(column, index), arrays[:1]) for index in range(4)], results[0].sensor)


class Simulator:
    """Turns frames into events, one frame at a time, by the pixel model of v2e.

    A seed gives one stream on the CPU, CUDA and OpenCL.

    Args:
        pos: The step of log brightness that makes an ON event.
        neg: The same for OFF.
        sigma: The deviation of each pixel's thresholds.
        refractory_us: The time after an event in which its pixel is silent.
        cutoff_hz: The bandwidth of a white pixel; 0 turns the low-pass filter off.
        leak_hz: The rate of ON events in a still scene.
        shot_hz: The rate of random events in the dark.
        steps: Between two frames. Unless given: one for each threshold of the largest change.
        max_steps: The most of those.
        white: The value of a white pixel, at which brighter ones are clamped. Unless given: 1 for floats and
            the largest value for integers, and frames that look made for another white are refused.
        device: Where to compute. Unless given: the GPU that holds the first frame, else the default device.
    """

    def __init__(
        self,
        *,
        pos: float = 0.2,
        neg: float = 0.2,
        sigma: float = 0.03,
        refractory_us: int = 100,
        cutoff_hz: float = 200,
        leak_hz: float = 1,
        shot_hz: float = 10,
        steps: int | None = None,
        max_steps: int = 64,
        seed: int = 0,
        white: float | None = None,
        device: str | None = None,
    ) -> None:
        self._options = _core.SimulatorOptions(
            float(pos),
            float(neg),
            float(sigma),
            integer("refractory_us", refractory_us),
            float(cutoff_hz),
            float(leak_hz),
            float(shot_hz),
            optional_integer("steps", steps, 32),
            integer("max_steps", max_steps, 32),
            seed_value(seed),
            device_name(device),
            None if white is None else float(white),
        )
        self._simulator = _core.Simulator(self._options)
        self._lock = threading.Lock()

    def process(self, frame: Any, t_us: int) -> Events:
        """The events since the frame before, sorted by time, where the frame is. The first gives none.

        A frame is (height, width) or (height, width, 3), of linear floats, or of uint8 or uint16 sRGB.
        """
        time = integer("t_us", t_us)
        with self._lock:
            return _events_from(lambda gpu, exported: self._simulator.process(gpu, exported, time), frame)


def simulate(frames: Any, times: Any, *, time_unit: str | None = None, **options: Any) -> Events:
    """The events of a stack of frames. The ``options`` are those of :class:`Simulator`.

    Integer times are microseconds and floats seconds, unless ``time_unit`` is s, ms, us or ns.

    >>> cut = np.float32([0, 1]).reshape(2, 1, 1)
    >>> len(ik.events.simulate(cut, [0, 1000], sigma=0, refractory_us=0, cutoff_hz=0, leak_hz=0, shot_hz=0))
    27
    """
    settings, unit = Simulator(**options)._options, optional_text(time_unit)
    return _events_from(
        lambda gpu, stack, when: _core.simulate(gpu, stack, when, unit, settings), frames, times
    )
