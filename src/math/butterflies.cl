// The discrete Fourier transforms of 2, 3, 4, 5, 7, 8, 11 and 16 points, in place in `v` and in natural
// order. Every back end runs these, so their order of operations is part of the contract.

PRIVATE(Complex, v, 16);
PRIVATE(Complex, between, 16);

PORTABLE real root_half() { return literal(0.70710678118654752440); }

// z exp(-2 pi i / 8), but for the factor root_half(), which the next addition applies for nothing.
PORTABLE Complex diagonal(Complex z) { return plus_turned(z, z); }

PORTABLE void dft2(u32 at, u32 apart) {
  const Complex a = v[at];
  v[at] = plus(a, v[at + apart]);
  v[at + apart] = minus(a, v[at + apart]);
}

// The second half of a transform of four points.
PORTABLE void cross4(u32 at, u32 apart, Complex even_sum, Complex even_gap, Complex odd_sum,
                     Complex odd_gap) {
  v[at] = plus(even_sum, odd_sum);
  v[at + apart] = plus_turned(even_gap, odd_gap);
  v[at + 2 * apart] = minus(even_sum, odd_sum);
  v[at + 3 * apart] = minus_turned(even_gap, odd_gap);
}

PORTABLE void cross4_scaled(u32 at, Complex even_sum, Complex even_gap, real g, Complex odd_sum,
                            Complex odd_gap) {
  v[at] = plus_scaled(even_sum, g, odd_sum);
  v[at + 4] = plus_scaled_turned(even_gap, g, odd_gap);
  v[at + 8] = minus_scaled(even_sum, g, odd_sum);
  v[at + 12] = minus_scaled_turned(even_gap, g, odd_gap);
}

PORTABLE void dft4_of(u32 at, u32 apart, Complex a, Complex b, Complex c, Complex d) {
  cross4(at, apart, plus(a, c), minus(a, c), plus(b, d), minus(b, d));
}

PORTABLE void dft4(u32 at, u32 apart) {
  dft4_of(at, apart, v[at], v[at + apart], v[at + 2 * apart], v[at + 3 * apart]);
}

PORTABLE void dft8(u32 at, u32 apart) {
  dft4(at, 2 * apart);
  dft4(at + apart, 2 * apart);
  UNROLL
  for (u32 j = 0; j < 8; j++) between[j] = v[at + j * apart];
  v[at] = plus(between[0], between[1]);
  v[at + 4 * apart] = minus(between[0], between[1]);
  v[at + apart] = plus_scaled(between[2], root_half(), diagonal(between[3]));
  v[at + 5 * apart] = minus_scaled(between[2], root_half(), diagonal(between[3]));
  v[at + 2 * apart] = plus_turned(between[4], between[5]);
  v[at + 6 * apart] = minus_turned(between[4], between[5]);
  v[at + 3 * apart] = plus_scaled_turned(between[6], root_half(), diagonal(between[7]));
  v[at + 7 * apart] = minus_scaled_turned(between[6], root_half(), diagonal(between[7]));
}

// z (1 - i tangent): a rotation, but for its cosine.
PORTABLE Complex sheared(Complex z, real tangent) { return plus_scaled_turned(z, tangent, z); }

// Four by four, with the rotations between the two rounds folded into the second.
PORTABLE void dft16() {
  UNROLL
  for (u32 j = 0; j < 4; j++) dft4(j, 4);
  UNROLL
  for (u32 j = 0; j < 16; j++) between[j] = v[j];
  const real h = root_half();
  dft4_of(0, 4, between[0], between[1], between[2], between[3]);

  const real low = literal(0.41421356237309504880);
  const Complex c1 = diagonal(between[6]);
  const Complex d1 = diagonal(between[7]);
  cross4_scaled(1, plus_scaled(between[4], h, c1), minus_scaled(between[4], h, c1),
                literal(0.92387953251128675613), sheared(plus_scaled(between[5], h, d1), low),
                sheared(minus_scaled(between[5], h, d1), low));

  cross4_scaled(2, plus_turned(between[8], between[10]), minus_turned(between[8], between[10]), h,
                diagonal(plus_turned(between[9], between[11])),
                diagonal(minus_turned(between[9], between[11])));

  const real high = literal(2.41421356237309504880);
  const Complex c3 = diagonal(between[14]);
  const Complex d3 = diagonal(between[15]);
  cross4_scaled(3, plus_scaled_turned(between[12], h, c3), minus_scaled_turned(between[12], h, c3),
                literal(0.38268343236508977173), sheared(plus_scaled_turned(between[13], h, d3), high),
                sheared(minus_scaled_turned(between[13], h, d3), high));
}

// exp(2 pi i j / radix), for j below radix / 2.
PORTABLE Complex prime_root(u32 radix, u32 j) {
  if (radix == 3 && j == 1)
    return make_complex(literal(-0.50000000000000000000), literal(0.86602540378443864676));
  if (radix == 5 && j == 1)
    return make_complex(literal(0.30901699437494742410), literal(0.95105651629515357212));
  if (radix == 5 && j == 2)
    return make_complex(literal(-0.80901699437494742410), literal(0.58778525229247312917));
  if (radix == 7 && j == 1)
    return make_complex(literal(0.62348980185873353053), literal(0.78183148246802980871));
  if (radix == 7 && j == 2)
    return make_complex(literal(-0.22252093395631440429), literal(0.97492791218182360702));
  if (radix == 7 && j == 3)
    return make_complex(literal(-0.90096886790241912624), literal(0.43388373911755812048));
  if (radix == 11 && j == 1)
    return make_complex(literal(0.84125353283118116886), literal(0.54064081745559758211));
  if (radix == 11 && j == 2)
    return make_complex(literal(0.41541501300188642553), literal(0.90963199535451837141));
  if (radix == 11 && j == 3)
    return make_complex(literal(-0.14231483827328514044), literal(0.98982144188093273238));
  if (radix == 11 && j == 4)
    return make_complex(literal(-0.65486073394528506406), literal(0.75574957435425828377));
  return make_complex(literal(-0.95949297361449738989), literal(0.28173255684142969771));
}

// Outputs k and radix - k, from the sums and differences of the inputs j and radix - j.
PORTABLE void prime_outputs(u32 radix, u32 k) {
  const Complex first = prime_root(radix, k);
  Complex even = plus_scaled(between[0], first.x, between[1]);
  Complex odd = make_complex(first.y * between[radix - 1].x, first.y * between[radix - 1].y);
  UNROLL
  for (u32 j = 2; j < 6; j++) {
    if (2 * j < radix) {
      const u32 turn = j * k % radix;
      const Complex root = prime_root(radix, min(turn, radix - turn));
      even = plus_scaled(even, root.x, between[j]);
      if (2 * turn < radix) {
        odd = plus_scaled(odd, root.y, between[radix - j]);
      } else {
        odd = minus_scaled(odd, root.y, between[radix - j]);
      }
    }
  }
  v[k] = plus_turned(even, odd);
  v[radix - k] = minus_turned(even, odd);
}

PORTABLE void dft_prime(u32 radix) {
  between[0] = v[0];
  UNROLL
  for (u32 j = 1; j < 6; j++) {
    if (2 * j < radix) {
      between[j] = plus(v[j], v[radix - j]);
      between[radix - j] = minus(v[j], v[radix - j]);
      v[0] = plus(v[0], between[j]);
    }
  }
  UNROLL
  for (u32 k = 1; k < 6; k++) {
    if (2 * k < radix) prime_outputs(radix, k);
  }
}
