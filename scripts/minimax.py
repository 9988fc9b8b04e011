"""Fits polynomials and quotients of polynomials for the scripts beside this one. It needs mpmath."""

import struct
from collections.abc import Callable
from typing import Any

import mpmath as mp

mp.mp.dps = 80

Function = Callable[[Any], Any]


def rounded(value: Any, wide: bool) -> float:
    """To float64, or to float32."""
    return float(value) if wide else float(struct.unpack("f", struct.pack("f", float(value)))[0])


def least_squares(columns: list[list[Any]], wanted: list[Any], settle: Function) -> list[Any]:
    """Each unknown goes through `settle`, the last one first, and those before it make up for the change."""
    size = len(columns)
    # The normal equations are symmetric, so only their upper triangle is kept.
    rows = [
        [mp.fdot(column, other) if j >= i else 0 for j, other in enumerate([*columns, wanted])]
        for i, column in enumerate(columns)
    ]
    for i, pivot in enumerate(rows):
        for j in range(i + 1, size):
            share = pivot[j] / pivot[i]
            rows[j][j:] = [a - share * b for a, b in zip(rows[j][j:], pivot[j:], strict=True)]
    solution: list[Any] = []
    for i in reversed(range(size)):
        solution.insert(0, settle((rows[i][size] - mp.fdot(rows[i][i + 1 : size], solution)) / rows[i][i]))
    return solution


def fit(
    function: Function,
    low: float,
    high: float,
    top: int,
    bottom: int,
    weight: Function | None = None,
    settle: Function = mp.mpf,
    scale: float = 1,
) -> tuple[list[Any], list[Any], Any]:
    """The numerator and denominator of these degrees, highest power first, and their worst weighted error.

    Reweighted least squares tends to the least such error, which is the relative one without a `weight`.
    `settle` rounds a coefficient. The denominator ends with `scale`, or with rounding a little below it.
    """
    count = 6 * (top + bottom + 1)
    steps = [mp.sin(mp.pi * (k + 0.5) / (2 * count)) ** (3 if bottom else 2) for k in range(count)]
    points = [low + (high - low) * step for step in steps]
    values = [function(x) for x in points]
    weights = [abs(weight(x) if weight else 1 / y) for x, y in zip(points, values, strict=True)]
    # Each unknown is a power, and whether it is the denominator's. Low powers matter most, and settle first.
    unknowns = sorted([(k, False) for k in range(top + 1)] + [(k, True) for k in range(1, bottom + 1)])[::-1]
    terms = [
        [x**k * (-y if below else 1) for x, y in zip(points, values, strict=True)] for k, below in unknowns
    ]
    emphasis = [mp.mpf(1)] * count
    unit = mp.mpf(1)
    denominator = [unit]
    turns = 16
    for turn in range(turns):
        scales = [
            mp.sqrt(e) * w / mp.polyval(denominator, x)
            for e, w, x in zip(emphasis, weights, points, strict=True)
        ]
        *columns, wanted = [[s * t for s, t in zip(scales, each, strict=True)] for each in [*terms, values]]
        solution = least_squares(columns, wanted, mp.mpf)
        if turn == turns - 1:
            # A quotient may be scaled freely, and so that its value at 0 loses next to nothing by rounding.
            units = [scale - mp.mpf(k) / 2**14 for k in range(32 if bottom else 1)]
            unit = min((abs(settle(u * solution[-1]) - u * solution[-1]), -u, u) for u in units)[2]
            solution = least_squares(columns, [unit * y for y in wanted], settle)
        numerator = [c for c, (_, below) in zip(solution, unknowns, strict=True) if not below]
        denominator = [c for c, (_, below) in zip(solution, unknowns, strict=True) if below] + [unit]
        errors = [
            w * abs(mp.polyval(numerator, x) / mp.polyval(denominator, x) - y)
            for w, x, y in zip(weights, points, values, strict=True)
        ]
        worst = max(errors)
        if turn >= 4:
            emphasis = [e * error / worst for e, error in zip(emphasis, errors, strict=True)]
    return numerator, denominator, worst
