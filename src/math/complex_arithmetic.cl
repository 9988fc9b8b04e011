// To turn is to multiply by -i. Nothing here negates, which would cost a CPU an instruction.

PORTABLE Complex plus(Complex a, Complex b) { return make_complex(a.x + b.x, a.y + b.y); }
PORTABLE Complex minus(Complex a, Complex b) { return make_complex(a.x - b.x, a.y - b.y); }
PORTABLE Complex plus_turned(Complex a, Complex b) { return make_complex(a.x + b.y, a.y - b.x); }
PORTABLE Complex minus_turned(Complex a, Complex b) { return make_complex(a.x - b.y, a.y + b.x); }

PORTABLE Complex plus_scaled(Complex a, real g, Complex b) {
  return make_complex(fma(g, b.x, a.x), fma(g, b.y, a.y));
}
PORTABLE Complex minus_scaled(Complex a, real g, Complex b) {
  return make_complex(fnma(g, b.x, a.x), fnma(g, b.y, a.y));
}
PORTABLE Complex plus_scaled_turned(Complex a, real g, Complex b) {
  return make_complex(fma(g, b.y, a.x), fnma(g, b.x, a.y));
}
PORTABLE Complex minus_scaled_turned(Complex a, real g, Complex b) {
  return make_complex(fnma(g, b.y, a.x), fma(g, b.x, a.y));
}

PORTABLE Complex times(Complex a, Complex w) {
  return make_complex(fnma(a.y, w.y, a.x * w.x), fma(a.y, w.x, a.x * w.y));
}
PORTABLE Complex plus_product(Complex sum, Complex a, Complex w) {
  return minus_scaled_turned(plus_scaled(sum, w.x, a), w.y, a);
}

// The inverse transform is the forward one between two of these.
PORTABLE Complex exchanged(Complex z) { return make_complex(z.y, z.x); }

PORTABLE Complex complex_zero() { return make_complex(literal(0.0), literal(0.0)); }

// Also turns -0 into +0, so that back ends are free to skip sums of zeros.
PORTABLE Complex scaled(Complex z, real scale) { return plus_scaled(complex_zero(), scale, z); }

// A real signal of even length n is transformed as n / 2 complex numbers. From their bins k and n / 2 - k,
// and exp(-2 pi i k / n), this is twice the signal's bin k.
PORTABLE Complex real_bin(Complex bin, Complex mirror, Complex root) {
  const Complex odd = times(make_complex(bin.x - mirror.x, bin.y + mirror.y), root);
  return plus_turned(make_complex(bin.x + mirror.x, bin.y - mirror.y), odd);
}

// The way back.
PORTABLE Complex packed_bin(Complex bin, Complex mirror, Complex root) {
  const Complex odd = exchanged(times(make_complex(bin.y + mirror.y, bin.x - mirror.x), root));
  return minus_turned(make_complex(bin.x + mirror.x, bin.y - mirror.y), odd);
}
