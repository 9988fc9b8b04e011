"""Event-camera recordings, and tensors from them that have the same bits on each back end."""

from .._public import publish as _publish
from ._events import Events, Windows, concatenate
from ._files import iter_chunks, read, read_triggers, write, write_png, write_video
from ._filters import (
    crop,
    denoise,
    downsample,
    drop,
    drop_pixels,
    find_hot_pixels,
    flip,
    hot_pixels,
    jitter,
    refractory,
    remap,
)
from ._frames import frames
from ._partial import PartialGrid
from ._recording import Recording, open
from ._representations import (
    averaged_time_surface,
    count,
    count_mask,
    polarity,
    stacked_histogram,
    time_surface,
    voxel_grid,
)
from ._simulator import Simulator, simulate

__all__ = [
    "Events",
    "PartialGrid",
    "Recording",
    "Simulator",
    "Windows",
    "averaged_time_surface",
    "concatenate",
    "count",
    "count_mask",
    "crop",
    "denoise",
    "downsample",
    "drop",
    "drop_pixels",
    "find_hot_pixels",
    "flip",
    "frames",
    "hot_pixels",
    "iter_chunks",
    "jitter",
    "open",
    "polarity",
    "read",
    "read_triggers",
    "refractory",
    "remap",
    "simulate",
    "stacked_histogram",
    "time_surface",
    "voxel_grid",
    "write",
    "write_png",
    "write_video",
]

_publish(globals())
