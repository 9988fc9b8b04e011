// clang-format off
// translator_test.cpp compiles this as C++ and through the translator, and compares what the two put out.
BUFFER(u32, results);
PARAMETER(u32, unset);
PRIVATE(u32, written, 1);

PORTABLE void put(const u32 value) {
  results[written[0]] = value;
  written[0]++;
}

#define ON 1
#define OFF (0)
#define TWICE_LATER (2 * LATER)
#define LATER \
  3

PORTABLE void conditions(void) {
#if ON && OFF
  put(1);
#elif !OFF && (ON || NEVER_DEFINED)
  put(2);
#else
  put(3);
#endif
#if OFF
  put(4);
#if NEVER_DEFINED
#error not reached
#else
  put(5);
#endif
#elif TWICE_LATER == 6 && 1 + 2 * 3 == 7 && 7 / 2 % 2 == 1 && (1 << 40) > 0x7FFFFFFF && 8 - 4 - 2 == 2
  put(6);
#endif
#if -1 < 0 && -7 / 2 == -3 && -8 >> 1 == -4 && ~0 == -1 && (OFF ? 1 / OFF : 5) == 5 && (6 & 3 ^ 1 | 8) == 11
  put(7);
#endif
#if OFF - 1u > 0 && 010 == 8 && 2 >= 2 && 2 <= 2 && 2 != 3 && true
  put(8);
#endif
#ifdef OFF
  put(9);
#endif
#ifndef ON
  put(10);
#endif
#undef LATER
#define LATER 5
#if defined(LATER) && !defined NEVER_DEFINED
  put(TWICE_LATER);
#endif
}

PORTABLE void literals() {
  put(as_uint(f32(1e-5)));
  put(as_uint(1E+5F));
  put(as_uint(.5f + 2.f));
  put(as_uint(0x1.8p-3f));
  put(as_uint(-1'000.25e-2f));
  put(010);
  put(0b101 + 0XfE + 0xE + 1'000);
  put(7u + 7U + 4000000000u);
  put((0xFF & ~3) | (1 << 31));
}

PORTABLE void loops() {
  UNROLL for (u32 i = 0; i <= 2; i++) put(i);
  UNROLL for (u32 i = 1 + 1; i < 2 * 4; i += 3) put(i);
  UNROLL for (u32 i = 0x10; i > 010; i -= 4) put(i);
  UNROLL for (u32 i = 1; i != 16; i <<= 1) put(i);
  UNROLL for (u32 i = 2; i < 3; --i) put(i);
  UNROLL for (u32 i = 0; 20 > i * i; i = 2 * i + 1) put(i);
  UNROLL for (u32 i = 5; i < 5; ++i) put(i);
  UNROLL for (u32 i = 0; i < unset + 2; i++) put(i);
  for (u32 outer = 0; outer < 2; outer++) {
    UNROLL for (u32 i = 0; i < 5; i++) {
      if (i == 1) continue;
      if (i == 3) break;
      put(10 * outer + i);
    }
    put(99);
  }
  UNROLL for (u32 i = 0; i < 6; i++) {
    put(i);
    i += 1;
  }
  UNROLL for (u32 i = 0; i < 3; i++)
    UNROLL for (u32 j = i; j < 3; j++) put(10 * i + j);
}

PORTABLE u32 doubled(u32 unset) { return 2 * unset; }

PORTABLE void statements() {
  /* put(1);
#define ON 0
     put(2); */ put(3); // put(4); /*
  u32 rest = 17;
  rest %= 5;
  for (u32 i = 0; i < 4; i++)
    if (i == 0) put(rest);
    else if (i == 1)
      for (u32 j = 0; j < 2; j++) put(j);
    else put(doubled(i));
  if (rest == 0) UNROLL for (u32 i = 0; i < 2; i++) put(50 + i);
  while (rest > 0) rest--;
  put(rest);
}

void all_spellings() {
  written[0] = 0;
  conditions();
  literals();
  loops();
  statements();
}

#undef ON
#undef OFF
#undef LATER
#undef TWICE_LATER
