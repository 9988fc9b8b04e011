"""Turns what users pass into the plain values that the core takes, or says which argument is wrong."""

import operator
from typing import Any

import numpy as np

from ._errors import InvalidArgument
from ._kinds import expect_constant


def integer(name: str, value: Any, bits: int = 64) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not -(1 << bits - 1) <= number < 1 << bits - 1:
        raise InvalidArgument(f"{name} is out of range: {number}")
    return number


def optional_integer(name: str, value: Any, bits: int = 64) -> int | None:
    return None if value is None else integer(name, value, bits)


def axis_numbers(axis: Any) -> list[int] | None:
    if axis is None:
        return None
    return [integer("axis", number, 32) for number in (axis if isinstance(axis, tuple | list) else [axis])]


def seed_value(seed: Any) -> int:
    number = integer("seed", seed, 128)
    if not 0 <= number < 1 << 64:
        raise InvalidArgument(f"the seed must be from 0 to 2**64 - 1, not {seed}")
    return number


def initial_value(value: Any) -> int | float | None:
    """Keeps an integer exact, whichever library made it."""
    if value is None:
        return None
    expect_constant(value)
    try:
        number = operator.index(value)
    except TypeError:
        return float(value)
    if not -(2**63) <= number < 2**64:
        raise InvalidArgument(f"the initial value {number} does not fit 64 bits; pass a float")
    return number


def device_name(device: Any) -> str | None:
    """A ``torch.device`` prints as its name."""
    return None if device is None else str(device)


def dtype_name(dtype: Any) -> str | None:
    if dtype is None:
        return None
    if isinstance(dtype, bool | np.bool_):
        raise TypeError(f"dtype must be a type such as numpy.int64, not {dtype}; write options as keywords")
    # NumPy does not know PyTorch's dtypes, which print as "torch.float32".
    return str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else np.dtype(dtype).name


def sensor_size(width: Any, height: Any) -> tuple[int, int]:
    return integer("width", width), integer("height", height)
