"""Event-camera recordings, and tensors from them that have the same bits on every device."""

from ._events import Events, read
from ._representations import count, polarity, voxel_grid, write_png

__all__ = ["Events", "count", "polarity", "read", "voxel_grid", "write_png"]
