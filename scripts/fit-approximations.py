"""Writes src/math/approximations.cl to standard output. It needs mpmath.

The coefficients decide the bits of every copula result, so the file is a record and is never regenerated
with other settings.
"""

from dataclasses import dataclass
from typing import Any

import mpmath as mp
from minimax import Function, fit, rounded


@dataclass
class Approximation:
    name: str
    meaning: str
    function: Function
    #: The interval and the degrees of numerator and denominator, for float64 and then float32.
    wide: tuple[float, float, int, int]
    narrow: tuple[float, float, int, int] | None


def normal_score(log_tail: Any) -> Any:
    """The z > 0 whose upper tail has this logarithm."""
    return mp.findroot(lambda z: mp.log(mp.ncdf(-z)) - log_tail, mp.sqrt(-2 * log_tail) - 0.5)


def quantile_ratio(w: Any) -> Any:
    centred = mp.sqrt(-mp.expm1(-w))
    return normal_score(-w - mp.log(2 + 2 * centred)) / centred


APPROXIMATIONS = [
    Approximation(
        "exp_remainder",
        "(exp(x) - 1 - x) / x^2",
        lambda x: (mp.expm1(x) - x) / x**2,
        (-0.3467, 0.3467, 9, 0),
        (-0.3467, 0.3467, 4, 0),
    ),
    Approximation(
        "log_remainder",
        "(2 atanh(s) - 2 s) / s^3, where x = s^2",
        lambda x: 2 * (mp.atanh(mp.sqrt(x)) - mp.sqrt(x)) / x**1.5,
        (0, 0.02944, 6, 0),
        (0, 0.02944, 2, 0),
    ),
    Approximation(
        "scaled_normal_tail",
        "exp(x^2 / 2) Phi(-x)",
        lambda x: mp.exp(x * x / 2) * mp.ncdf(-x),
        (0, 37.4, 9, 10),
        (0, 12.5, 4, 5),
    ),
    Approximation(
        "quantile_ratio",
        "The normal quantile of p over 2 p - 1, where x = -log(4 p (1 - p))",
        quantile_ratio,
        (0, 8, 9, 9),
        (0, 8, 5, 4),
    ),
    Approximation(
        "tail_quantile_ratio",
        "The same, of the square root of that x less 2.75",
        lambda x: quantile_ratio((x + 2.75) ** 2),
        (0.07, 3.25, 11, 10),
        (0.07, 1.1, 6, 0),
    ),
    Approximation(
        "far_quantile_ratio",
        "The same, of the square root less 6",
        lambda x: quantile_ratio((x + 6) ** 2),
        (0, 20.7, 7, 7),
        None,
    ),
]


def horner(name: str, coefficients: list[Any], wide: bool) -> list[str]:
    def literal(value: Any) -> str:
        return f"literal({rounded(value, wide):.{16 if wide else 8}e})"

    steps = [f"  {name} = fma({name}, x, {literal(value)});" for value in coefficients[1:]]
    return [f"  real {name} = {literal(coefficients[0])};", *steps]


def write(approximation: Approximation, wide: bool) -> None:
    shape = approximation.wide if wide else approximation.narrow
    if shape is None:
        return
    numerator, denominator, error = fit(approximation.function, *shape)
    lines = horner("above", numerator, wide) + (horner("below", denominator, wide) if shape[3] else [])
    print(f"\n// {approximation.meaning}, from {shape[0]} to {shape[1]}, within {float(error):.0e}.")
    print(f"PORTABLE real {approximation.name}(real x) {{", *lines, sep="\n")
    print("  return quotient(above, below);\n}" if shape[3] else "  return above;\n}")


print(
    "// Written by scripts/fit-approximations.py. Errors are relative, before the coefficients are rounded."
)
for directive, is_wide in (("#if F64", True), ("\n#else", False)):
    print(directive)
    for each in APPROXIMATIONS:
        write(each, is_wide)
print("\n#endif")
