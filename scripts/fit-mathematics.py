"""Writes include/isokern/detail/math/coefficients.hpp to standard output, for clang-format. It needs mpmath.

The numbers decide the bits of the mathematical functions, so the file is a record and is never regenerated
with other settings.
"""

import functools
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import mpmath as mp
from minimax import Function, fit, rounded

HEADER = """#pragma once

#include "isokern/detail/math/floats.hpp"

// Written by scripts/fit-mathematics.py. An error is a share of the result that the approximation goes into.
namespace isokern::detail::math {"""
PIECES = (
    "Near the reciprocal of each piece of [47/64, 47/32), and so short that the product less 1 is exact. The"
    " pieces are centred on the numbers of five bits."
)

#: An interval, and the degrees of numerator and denominator.
Shape = tuple[float, float, int, int]


@dataclass
class Approximation:
    name: str
    meaning: str
    function: Function
    #: What an error of 1 does to the result that the approximation is part of, as a share of that result.
    weight: Function
    narrow: Shape
    wide: Shape
    #: Of a quotient's two parts, for float32 and float64.
    scales: tuple[float, float] = (1, 1)


def polynomial(low: float, high: float, narrow: int, wide: int) -> tuple[Shape, Shape]:
    return (low, high, narrow, 0), (low, high, wide, 0)


def odd_series(name: str, f: Function, high: float, narrow: int, wide: int) -> Approximation:
    """For an odd function that starts as x, up to `high`."""
    return Approximation(
        f"{name}_series",
        f"({name}(r) - r) / r^3, where x = r^2",
        lambda x: (f(mp.sqrt(x)) / mp.sqrt(x) - 1) / x,
        lambda x: x * mp.sqrt(x) / f(mp.sqrt(x)),
        *polynomial(0, round(high * high, 6), narrow, wide),
    )


def exp_remainder(x: Any) -> Any:
    return (mp.expm1(x) - x) / x**2


def log_remainder(x: Any) -> Any:
    return (mp.log1p(x) - x + x**2 / 2) / x**3


def hazard(x: Any, variance: Any) -> Any:
    """The density of a normal law over its tail, times its variance. It tends to x."""
    deviation = mp.sqrt(variance)
    return deviation * mp.npdf(x / deviation) / mp.ncdf(-x / deviation)


def gaussian_tail(
    name: str, variance: float, scale: Any, ends: tuple[float, float], scales: tuple[float, float]
) -> list[Approximation]:
    """For a tail that is scale exp(-x^2 / (2 variance)) / hazard(x)."""
    # The scale goes into the exponent, as a short number. The first fit makes up for what that leaves out.
    shift = mp.nint(-2 * variance * mp.log(scale) * 2**12) / 2**12
    CONSTANTS.append(
        (f"k{name.title()}Shift", f"What {name} adds to the square of its argument.", shift, shift)
    )
    left_out = mp.log(scale) + shift / (2 * variance)
    return [
        Approximation(
            f"{name}_density",
            f"exp({mp.nstr(left_out, 5)} - x / {2 * variance:g}) - 1",
            lambda x: mp.expm1(left_out - x / (2 * variance)),
            lambda x: mp.exp(x / (2 * variance)),
            *polynomial(-0.6934 * variance, 0.6934 * variance, 6, 11),
        ),
        Approximation(
            f"{name}_hazard",
            f"{variance:g} density(x) / tail(x) - x, for a normal law of variance {variance:g}",
            lambda x: hazard(x, variance) - x,
            lambda x: 1 / hazard(x, variance),
            (0, ends[0], 4, 5),
            (0, ends[1], 9, 10),
            scales,
        ),
    ]


def erfinv_of(w: Any) -> Any:
    """erfinv(y), where w = -log(1 - y^2)."""
    log_tail = -w - mp.log1p(mp.sqrt(-mp.expm1(-w)))
    return mp.findroot(lambda z: mp.log(mp.erfc(z)) - log_tail, mp.sqrt(w) * 0.9)


def central_quantile(name: str, scale: Any) -> Approximation:
    def ratio(w: Any) -> Any:
        return scale * erfinv_of(w) / mp.sqrt(-mp.expm1(-w))

    slope = scale * mp.sqrt(mp.pi) / 2
    CONSTANTS.append(
        (f"k{name.title()}Excess", f"The slope of {name}_series' function, less 1.", slope - 1, slope - 1)
    )
    return Approximation(
        f"{name}_series",
        f"({mp.nstr(scale, 5)} erfinv(y) / y - its value at 0) / w, where x + 3 = w = -log(1 - y^2)",
        lambda x: (ratio(x + 3) - slope) / (x + 3),
        lambda x: (x + 3) / ratio(x + 3),
        *polynomial(-3, 3.25, 9, 23),
    )


def tail_quantile(name: str, origin: int, narrow: Shape, wide: Shape) -> Approximation:
    return Approximation(
        name,
        f"erfinv(y) - s, where x + {origin} = s = sqrt(-log(1 - y^2))",
        lambda x: erfinv_of((x + origin) ** 2) - (x + origin),
        lambda x: 1 / (x + origin),
        narrow,
        wide,
    )


def split(name: str, meaning: str, value: Any, narrow_bits: int, wide_bits: int) -> None:
    """Adds a head with so many bits after the point, and the rest."""
    heads = [mp.floor(value * 2**bits) / 2**bits for bits in (narrow_bits, wide_bits)]
    CONSTANTS.append((f"k{name}Head", meaning, heads[0], heads[1]))
    CONSTANTS.append((f"k{name}Rest", "", value - heads[0], value - heads[1]))


def expand(name: str, meaning: str, value: Any, suffixes: Iterable[str] = ("",)) -> None:
    """Adds the nearest number, and for each further suffix the nearest to what is left."""
    narrow = wide = value
    for suffix in suffixes:
        CONSTANTS.append((f"k{name}{suffix}", "" if suffix else meaning, narrow, wide))
        narrow, wide = narrow - rounded(narrow, False), wide - rounded(wide, True)


#: Names, comments, and values for float32 and float64.
CONSTANTS: list[tuple[str, str, Any, Any]] = []
#: Bits after the point that leave a product with any exponent exact, in float32 and float64.
HEAD_BITS = (16, 42)

expand("Ln2", "log(2)", mp.log(2))
split("Ln2", "The same. The head's product with an exponent is exact.", mp.log(2), *HEAD_BITS)
split("Log10Of2", "log10(2), likewise.", mp.log10(2), *HEAD_BITS)
expand("Log2OfE", "log2(e), and what its rounding left out.", 1 / mp.log(2), ("", "Rest"))
expand("Log10OfE", "log10(e)", 1 / mp.log(10), ("", "Rest"))
expand("HalfPi", "pi / 2", mp.pi / 2, ("", "Rest", "Last"))
split("QuarterTurn", "The same, with a head so short that most sums with it are exact.", mp.pi / 2, 1, 1)
expand("TwoOverPi", "2 / pi", 2 / mp.pi)
expand("Sqrt2", "sqrt(2)", mp.sqrt(2))
expand("Stirling", "(log(2 pi) - 1) / 2", (mp.log(2 * mp.pi) - 1) / 2)

APPROXIMATIONS = [
    Approximation(
        "exp_series",
        "(exp(x) - 1 - x) / x^2",
        exp_remainder,
        lambda x: x**2 / mp.exp(x),
        *polynomial(-0.3467, 0.3467, 4, 9),
    ),
    Approximation(
        "expm1_series",
        "The same",
        exp_remainder,
        lambda x: x**2 / mp.expm1(x),
        *polynomial(-0.3467, 0.3467, 5, 10),
    ),
    Approximation(
        "exp2_series",
        "(2^x - 1) / x",
        lambda x: (2**x - 1) / x,
        lambda x: x / 2**x,
        *polynomial(-0.5, 0.5, 5, 10),
    ),
    Approximation(
        "log_series",
        "(log(1 + x) - x + x^2 / 2) / x^3",
        log_remainder,
        lambda x: x**3 / mp.log1p(x),
        *polynomial(-0.25, 0.5, 7, 19),
    ),
    Approximation(
        "centred_log_series",
        "The same",
        log_remainder,
        lambda x: x**3 / mp.log1p(x),
        *polynomial(-0.2929, 0.4143, 7, 19),
    ),
    Approximation(
        "short_log_series", "The same", log_remainder, lambda x: x**2, *polynomial(-0.0345, 0.0345, 3, 8)
    ),
    odd_series("sin", mp.sin, 0.792, 2, 5),
    Approximation(
        "cos_series",
        "(cos(r) - 1) / r^2, where x = r^2",
        lambda x: (mp.cos(mp.sqrt(x)) - 1) / x,
        lambda x: x / mp.cos(mp.sqrt(x)),
        *polynomial(0, 0.6273, 3, 6),
    ),
    odd_series("tan", mp.tan, 0.792, 6, 14),
    odd_series("asin", mp.asin, 0.5, 4, 11),
    odd_series("atan", mp.atan, 1, 7, 19),
    odd_series("sinh", mp.sinh, 1, 3, 6),
    odd_series("tanh", mp.tanh, 0.625, 4, 10),
    Approximation(
        "acosh_series",
        "(acosh(1 + x) / sqrt(2 x) - 1) / x",
        lambda x: (mp.acosh(1 + x) / mp.sqrt(2 * x) - 1) / x,
        lambda x: x,
        *polynomial(0, 0.5625, 4, 11),
    ),
    Approximation(
        "cbrt_series",
        "(1 - x)^(-1/3)",
        lambda x: 1 / mp.cbrt(1 - x),
        lambda x: 1,
        *polynomial(-0.11, 0.11, 3, 3),
    ),
    Approximation(
        "rsqrt_series",
        "(1 - x)^(-1/2)",
        lambda x: 1 / mp.sqrt(1 - x),
        lambda x: 1,
        (-0.072, 0.072, 2, 0),
        (-0.072, 0.072, 5, 0),
    ),
    Approximation(
        "erf_series",
        "erf(r) / r - 1, where x = r^2",
        lambda x: mp.erf(mp.sqrt(x)) / mp.sqrt(x) - 1,
        lambda x: mp.sqrt(x) / mp.erf(mp.sqrt(x)),
        *polynomial(0, 1, 6, 11),
    ),
    Approximation(
        "erfc_root",
        "erfc(1 + x)^(1/4)",
        lambda x: mp.erfc(1 + x) ** 0.25,
        lambda x: 4 * mp.erfc(1 + x) ** 0.75,
        (0, 3, 8, 0),
        (0, 5, 20, 0),
    ),
    # With these scales the roundings add up to less than 4 ULP, even where each is as bad as it can be.
    *gaussian_tail("erfc", 0.5, 1 / mp.sqrt(mp.pi), (10.1, 27.3), (50 / 64, 43 / 64)),
    *gaussian_tail("ndtr", 1, 1 / mp.sqrt(2 * mp.pi), (14.2, 38.6), (61 / 64, 58 / 64)),
    central_quantile("erfinv", 1),
    central_quantile("ndtri", mp.sqrt(2)),
    tail_quantile("erfinv_tail", 4, *polynomial(-1.501, 2.05, 10, 25)),
    tail_quantile("erfinv_far_tail", 6, (0, 4.2, 2, 2), (0, 21.3, 7, 7)),
    Approximation(
        "lgamma_ratio",
        "lgamma(1 + x) / (x (x - 1))",
        lambda x: mp.loggamma(1 + x) / (x * (x - 1)),
        lambda x: 2,
        (0, 2, 3, 4),
        (0, 2, 7, 7),
    ),
    Approximation(
        "stirling_series",
        "r (lgamma(r) - (r - 1/2) log(r) + r - log(2 pi) / 2), where x = 1 / r^2",
        lambda x: (mp.loggamma(r := x**-0.5) - (r - 0.5) * mp.log(r) + r - mp.log(2 * mp.pi) / 2) * r,
        mp.sqrt,
        *polynomial(0, 0.1112, 2, 9),
    ),
    odd_series("scaled_sinpi", lambda r: mp.sinpi(r) / mp.pi, 0.5, 3, 7),
]


def piece_reciprocal(piece: int) -> Any:
    """A number near the reciprocal of a piece's centre, so short that its product less 1 is exact."""
    centre = mp.mpf(piece + 24) / 32 if piece < 8 else mp.mpf(piece + 8) / 16
    ends = centre - (1 / 64 if piece <= 8 else 1 / 32), centre + (1 / 64 if piece < 8 else 1 / 32)
    choices = []
    for bits in (4, 5, 6):
        reciprocal = mp.nint(2**bits / centre) / 2**bits
        reach = max(abs(end * reciprocal - 1) for end in ends)
        if reach <= mp.mpf(2) ** (-bits if piece < 8 else 1 - bits):
            choices.append((reach, reciprocal))
    return min(choices)[1]


def literal(value: Any, wide: bool) -> str:
    """The fewest digits that give the rounded value."""
    number = rounded(value, wide)
    if wide:
        return repr(number)
    return next(
        f"{x!r}F" for digits in range(9) if rounded(x := float(f"{number:.{digits}e}"), False) == number
    )


def literals(values: Iterable[Any], wide: bool) -> str:
    return ", ".join(literal(value, wide) for value in values)


def write_function(comment: str, signature: str, narrow: str, wide: str) -> None:
    print("", *(f"// {line}" for line in textwrap.wrap(comment, 107)), sep="\n")
    print(f"template <class R>\nISOKERN_INLINE {signature} {{")
    print(f"if constexpr (kIsSingle<R>) {{\n{narrow}\n}} else {{\n{wide}\n}}\n}}")


def write_approximation(each: Approximation) -> None:
    is_quotient = each.narrow[3] > 0 or each.wide[3] > 0
    bodies, notes = [], []
    for wide, shape in ((False, each.narrow), (True, each.wide)):
        settle = functools.partial(rounded, wide=wide)
        *parts, error = fit(each.function, *shape, each.weight, settle, each.scales[wide])
        above, below = (f"polynomial(x, {literals(reversed(part), wide)})" for part in parts)
        bodies.append(f"return {{{above}, {below}}};" if is_quotient else f"return {above};")
        notes.append(f"  // From {shape[0]:g} to {shape[1]:g}, within {float(error):.0e}.")
    narrow_body, wide_body = (f"{note}\n{body}" for note, body in zip(notes, bodies, strict=True))
    write_function(
        each.meaning, f"{'Ratio<R>' if is_quotient else 'R'} {each.name}(R x)", narrow_body, wide_body
    )


def write_table(name: str, comment: str, result: str, narrow: tuple[str, str], wide: tuple[str, str]) -> None:
    """Each precision has the type of its entries, and their text."""
    narrow_body, wide_body = (
        f"static constexpr {kind} kTable[] = {{{entries}}};\nreturn lookup(kTable, index);"
        for kind, entries in (narrow, wide)
    )
    write_function(comment, f"{result} {name}(Like<R, uint32_t> index)", narrow_body, wide_body)


def write_reals(name: str, comment: str, narrow: list[Any], wide: list[Any]) -> None:
    write_table(name, comment, "R", ("float", literals(narrow, False)), ("double", literals(wide, True)))


def words_of_two_over_pi(width: int, count: int) -> tuple[str, str]:
    with mp.workprec(width * count + 64):
        words = [int(2 / mp.pi * 2 ** (width * k)) % 2**width for k in range(count)]
    return f"uint{width}_t", ", ".join(f"0x{word:0{width // 4}X}" for word in words)


def main() -> None:
    print(HEADER)
    for name, comment, narrow, wide in CONSTANTS:
        print(f"\n// {comment}\n" * bool(comment) + "template <class R>")
        values = f"{literal(narrow, False)}, {literal(wide, True)}"
        print(f"inline constexpr auto {name} = by_precision<R>({values});")
    for each in APPROXIMATIONS:
        write_approximation(each)
    reciprocals = [piece_reciprocal(piece) for piece in range(16)]
    logs = [-mp.log(reciprocal) for reciprocal in reciprocals]
    heads = [[mp.nint(log * 2**bits) / 2**bits for log in logs] for bits in HEAD_BITS]
    rests = [[log - head for log, head in zip(logs, each, strict=True)] for each in heads]
    write_reals("piece_reciprocal", PIECES, reciprocals, reciprocals)
    write_reals("piece_log_head", "Minus its logarithm, with as many bits as kLn2Head.", *heads)
    write_reals("piece_log_rest", "What that leaves out.", *rests)
    bits = words_of_two_over_pi(32, 8), words_of_two_over_pi(64, 20)
    write_table("two_over_pi_word", "The bits of 2 / pi, from the word before the point.", "Bits<R>", *bits)
    print("\n}  // namespace isokern::detail::math")


if __name__ == "__main__":
    main()
