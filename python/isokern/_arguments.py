"""Arguments that the package looks at before the core does. It converts all others itself."""

from typing import Any

import numpy as np

from . import _core


def integer(name: str, value: Any, bits: int = 64) -> int:
    # torch.compile cannot trace the core.
    is_plain = type(value) is int and abs(value) < 2**31
    return value if is_plain else _core.integer(name, value, bits)


def optional_integer(name: str, value: Any, bits: int = 64) -> int | None:
    return None if value is None else integer(name, value, bits)


def whole(value: Any) -> Any:
    """SciPy takes a float that is whole, such as a rate from a file or half of a length."""
    return int(value) if isinstance(value, (float, np.floating)) and float(value).is_integer() else value


def sensor_size(width: Any, height: Any) -> tuple[int, int]:
    return integer("width", width), integer("height", height)
