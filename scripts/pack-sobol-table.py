"""Writes include/isokern/detail/random/sobol_table.hpp to standard output. It needs SciPy."""

from importlib.resources import files

import numpy as np

# All primitive polynomials up to degree 13, whose initial numbers still fit three words with them.
DIMENSIONS = 1111
WORDS_IN_ROW = 8

HEADER = """#pragma once

#include "isokern/detail/math/primitives.hpp"

// Joe and Kuo's direction numbers, new-joe-kuo-6.21201. Copyright (c) 2008, Frances Y. Kuo and Stephen Joe;
// their licence is in NOTICE. scripts/pack-sobol-table.py wrote this file.
namespace isokern::detail::math {{

inline constexpr uint32_t kSobolDimensions = {dimensions};

/// A dimension is a number of three words. From its lowest bit, it has the k free digits of each initial
/// direction number k in 78 bits, the polynomial without its leading term in 14, and the degree.
template <class W>
ISOKERN_INLINE W sobol_word(W index) {{
  static constexpr uint32_t kTable[] = {{
{rows}}};
  return lookup(kTable, index);
}}

}}  // namespace isokern::detail::math"""


def packed(polynomial: int, initial: list[int]) -> list[int]:
    degree = polynomial.bit_length() - 1
    number = (polynomial - (1 << degree)) << 78 | degree << 92
    for k in range(degree):
        digits = int(f"{initial[k]:0{k + 1}b}"[::-1], 2)
        number |= (digits - (1 << k)) << (k * (k - 1) // 2)
    return [number >> shift & 0xFFFFFFFF for shift in (0, 32, 64)]


def main() -> None:
    source = np.load(str(files("scipy.stats") / "_sobol_direction_numbers.npz"))
    # The first dimension is van der Corput's sequence, which the polynomial x gives.
    polynomials = [0b10, *source["poly"][1:DIMENSIONS].tolist()]
    initials = source["vinit"][:DIMENSIONS].tolist()
    words = [f"0x{word:08X}" for entry in zip(polynomials, initials, strict=True) for word in packed(*entry)]
    rows = [", ".join(words[first : first + WORDS_IN_ROW]) for first in range(0, len(words), WORDS_IN_ROW)]
    print(HEADER.format(dimensions=DIMENSIONS, rows=",\n".join(" " * 6 + row for row in rows)))


if __name__ == "__main__":
    main()
