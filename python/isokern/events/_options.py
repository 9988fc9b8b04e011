"""Arguments that several event functions share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

from .. import _core
from .._arguments import integer, optional_integer

Times = Iterable[int]
TimeUnit = Literal["s", "ms", "us", "ns"]


def window_options(
    span_us: Any,
    step_us: Any,
    start_us: Any,
    starts_us: Times | None,
    edges_us: Times | None,
    count: Any,
    step: Any,
) -> _core.WindowOptions:
    def times(name: str, values: Times | None) -> list[int] | None:
        return None if values is None else [integer(f"each of {name}", value) for value in values]

    return _core.WindowOptions(
        optional_integer("span_us", span_us),
        optional_integer("step_us", step_us),
        optional_integer("start_us", start_us),
        times("starts_us", starts_us),
        times("edges_us", edges_us),
        optional_integer("count", count),
        optional_integer("step", step),
    )


def optional_sensor(sensor: Any) -> tuple[int, int] | None:
    """tonic's sizes have a 2 for the polarities after the width and the height."""
    if sensor is None:
        return None
    if len(sensor) != 2 and (len(sensor) != 3 or sensor[2] not in (1, 2)):
        raise TypeError(f"sensor must be (width, height), not {sensor!r}")
    return integer("width", sensor[0]), integer("height", sensor[1])


def optional_text(value: Any) -> str | None:
    return None if value is None else str(value)
