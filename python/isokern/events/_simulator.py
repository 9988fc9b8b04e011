"""Events from frames."""

import threading
from typing import Any

from .. import _core
from ._events import Events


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
            pos, neg, sigma, refractory_us, cutoff_hz, leak_hz, shot_hz, steps, max_steps, seed, device, white
        )
        self._simulator = _core.Simulator(self._options)
        self._lock = threading.Lock()

    def process(self, frame: Any, t_us: int) -> Events:
        """The events since the frame before, sorted by time, where the frame is. The first gives none.

        A frame is (height, width) or (height, width, 3), of linear floats, or of uint8 or uint16 sRGB.
        """
        with self._lock:
            return Events._of(*self._simulator.process(frame, t_us))


def simulate(frames: Any, times: Any, *, time_unit: str | None = None, **options: Any) -> Events:
    """The events of a stack of frames. The ``options`` are those of :class:`Simulator`.

    Integer times are microseconds and floats seconds, unless ``time_unit`` is s, ms, us or ns.

    >>> cut = np.float32([0, 1]).reshape(2, 1, 1)
    >>> len(ik.events.simulate(cut, [0, 1000], sigma=0, refractory_us=0, cutoff_hz=0, leak_hz=0, shot_hz=0))
    27
    """
    return Events._of(*_core.simulate(frames, times, time_unit, Simulator(**options)._options))
