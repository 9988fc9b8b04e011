#include "codegen/cpu/x86/writer.hpp"
#include "core/dtypes.hpp"

namespace isokern::detail::codegen::x86 {
namespace {

/// An encoder for each of int32, uint32, int64, uint64, float32 and float64.
using ByType = std::array<Encode, 6>;

size_t column_of(DType type) {
  static_assert(static_cast<int>(DType::float64) - static_cast<int>(DType::int32) == 5);
  return static_cast<size_t>(type) - static_cast<size_t>(DType::int32);
}

#define ISOKERN_INTEGERS(i32, u32, i64, u64) \
  ISOKERN_BINARY(i32), ISOKERN_BINARY(u32), ISOKERN_BINARY(i64), ISOKERN_BINARY(u64)
#define ISOKERN_FLOATS(name) ISOKERN_BINARY(name##ps), ISOKERN_BINARY(name##pd)

Encode binary_encoder(Opcode opcode, DType type) {
  const auto of = [&](const ByType& encoders) { return encoders[column_of(type)]; };
  switch (opcode) {
    case Opcode::add: return of({ISOKERN_INTEGERS(vpaddd, vpaddd, vpaddq, vpaddq), ISOKERN_FLOATS(vadd)});
    case Opcode::subtract:
      return of({ISOKERN_INTEGERS(vpsubd, vpsubd, vpsubq, vpsubq), ISOKERN_FLOATS(vsub)});
    case Opcode::multiply:
      return of({ISOKERN_INTEGERS(vpmulld, vpmulld, vpmullq, vpmullq), ISOKERN_FLOATS(vmul)});
    case Opcode::divide: return of({nullptr, nullptr, nullptr, nullptr, ISOKERN_FLOATS(vdiv)});
    case Opcode::minimum:
      return of({ISOKERN_INTEGERS(vpminsd, vpminud, vpminsq, vpminuq), ISOKERN_FLOATS(vmin)});
    case Opcode::maximum:
      return of({ISOKERN_INTEGERS(vpmaxsd, vpmaxud, vpmaxsq, vpmaxuq), ISOKERN_FLOATS(vmax)});
    case Opcode::shift_left: return of({ISOKERN_INTEGERS(vpsllvd, vpsllvd, vpsllvq, vpsllvq)});
    case Opcode::shift_right: return of({ISOKERN_INTEGERS(vpsravd, vpsrlvd, vpsravq, vpsrlvq)});
    case Opcode::bit_and: return ISOKERN_BINARY(vandps);
    case Opcode::bit_or: return ISOKERN_BINARY(vorps);
    default: return ISOKERN_BINARY(vxorps);
  }
}

bool commutes(Opcode opcode, DType type) {
  if (opcode == Opcode::minimum || opcode == Opcode::maximum) return !is_float(type);
  return opcode == Opcode::add || opcode == Opcode::multiply ||
         (opcode >= Opcode::bit_and && opcode <= Opcode::bit_xor);
}

#define ISOKERN_EXTENDING(name) ISOKERN_ENCODE(x.name(p.d, x.half(p.a)))
#define ISOKERN_SHRINKING(name) ISOKERN_ENCODE(x.name(x.half(p.d), p.a))

/// Null where the bits stay, or the low ones.
Encode converter(DType from, DType to) {
  const Encode sign_extend = ISOKERN_EXTENDING(vpmovsxdq);
  const Encode zero_extend = ISOKERN_EXTENDING(vpmovzxdq);
  const ByType rows[] = {
      {nullptr, nullptr, sign_extend, sign_extend, ISOKERN_UNARY(vcvtdq2ps), ISOKERN_EXTENDING(vcvtdq2pd)},
      {nullptr, nullptr, zero_extend, zero_extend, ISOKERN_UNARY(vcvtudq2ps), ISOKERN_EXTENDING(vcvtudq2pd)},
      {nullptr, nullptr, nullptr, nullptr, ISOKERN_SHRINKING(vcvtqq2ps), ISOKERN_UNARY(vcvtqq2pd)},
      {nullptr, nullptr, nullptr, nullptr, ISOKERN_SHRINKING(vcvtuqq2ps), ISOKERN_UNARY(vcvtuqq2pd)},
      {ISOKERN_UNARY(vcvttps2dq), ISOKERN_UNARY(vcvttps2udq), ISOKERN_EXTENDING(vcvttps2qq),
       ISOKERN_EXTENDING(vcvttps2uqq), nullptr, ISOKERN_EXTENDING(vcvtps2pd)},
      {ISOKERN_SHRINKING(vcvttpd2dq), ISOKERN_SHRINKING(vcvttpd2udq), ISOKERN_UNARY(vcvttpd2qq),
       ISOKERN_UNARY(vcvttpd2uqq), ISOKERN_SHRINKING(vcvtpd2ps), nullptr}};
  return rows[column_of(from)][column_of(to)];
}

int rounding_mode(Opcode opcode) {
  constexpr int kQuiet = 8;
  return kQuiet |
         (opcode == Opcode::rint ? 0 : (opcode == Opcode::floor ? 1 : (opcode == Opcode::ceil ? 2 : 3)));
}

#define ISOKERN_ROUNDING(kind)                                           \
  ISOKERN_ENCODE(x.has_avx512 ? x.vrndscale##kind(p.d, p.b, p.immediate) \
                              : x.vround##kind(p.d, p.b, p.immediate))

constexpr Encode kHighWordsDown = ISOKERN_ENCODE(x.vpshufd(p.d, p.b, 0xF5));
constexpr Encode kLowWordsProduct = ISOKERN_BINARY(vpmuludq);

}  // namespace

Parts Writer::unary(Opcode opcode, DType type, const Parts& a) {
  const uint64_t sign = uint64_t{1} << (a.is_wide ? 63 : 31);
  switch (opcode) {
    case Opcode::bit_not: return binary(Opcode::bit_xor, type, a, constant(type, UINT64_MAX));
    case Opcode::negate: return binary(Opcode::bit_xor, type, a, constant(type, sign));
    case Opcode::absolute: return binary(Opcode::bit_and, type, a, constant(type, ~sign));
    case Opcode::sqrt: return each({a.is_wide ? ISOKERN_UNARY(vsqrtpd) : ISOKERN_UNARY(vsqrtps)}, {}, a);
    default:
      return each({.encode = a.is_wide ? ISOKERN_ROUNDING(pd) : ISOKERN_ROUNDING(ps),
                   .immediate = rounding_mode(opcode)},
                  {}, a);
  }
}

Parts Writer::binary(Opcode opcode, DType type, const Parts& a, const Parts& b) {
  if (opcode == Opcode::multiply && a.is_wide && !is_float(type) && !code.has_avx512) {
    const auto product = [&](const Parts& first, const Parts& second) {
      return each({.encode = kLowWordsProduct, .form = Form::commutative}, first, second);
    };
    const Parts first = product(each({kHighWordsDown}, {}, a), b);
    const Parts crossed = binary(Opcode::add, type, first, product(a, each({kHighWordsDown}, {}, b)));
    const Parts high = binary(Opcode::shift_left, type, crossed, constant(type, 32));
    return binary(Opcode::add, type, high, product(a, b));
  }
  return each({.encode = binary_encoder(opcode, type),
               .form = commutes(opcode, type) ? Form::commutative : Form::plain},
              a, b);
}

Parts Writer::fma(int flags, const Parts& a, const Parts& b, const Parts& c) {
  return each({.immediate = flags | (a.is_wide ? kIsDouble : 0), .form = Form::fma}, a, b, c);
}

Parts Writer::ternary_logic(int table, const Parts& a, const Parts& b, const Parts& c) {
  return each({.encode = ISOKERN_ENCODE(x.vpternlogd(p.d, p.c, p.b, p.immediate)),
               .immediate = table,
               .form = Form::tied},
              a, c, b);
}

Parts Writer::product_words(const Parts& a, const Parts& b, bool high) {
  const auto odd_lanes = [&](const Parts& words, int part) {
    return words.is_uniform
               ? words[part]
               : shared_value_of({.encode = ISOKERN_ENCODE(x.vpsrlq(p.d, p.a, 32)), .a = words[part]});
  };
  Parts even = a.is_uniform ? b : a, odd = even;
  for (int part = 0; part < even.count; ++part) {
    even.values[part] =
        shared_value_of({.encode = kLowWordsProduct, .a = a[part], .b = b[part], .form = Form::commutative});
    odd.values[part] = shared_value_of({.encode = kLowWordsProduct,
                                        .a = odd_lanes(a, part),
                                        .b = odd_lanes(b, part),
                                        .form = Form::commutative});
  }
  if (code.has_avx512) {
    const Parts order = pattern([&](int lane) { return lane + (lane % 2 == 0 ? 0 : words_ - 1) + high; });
    return each({.encode = ISOKERN_ENCODE(x.vpermt2d(p.d, p.c, p.b)), .form = Form::tied}, even, odd, order);
  }
  (high ? even : odd) =
      high ? each({kHighWordsDown}, {}, even) : each({ISOKERN_ENCODE(x.vpshufd(p.d, p.b, 0xA0))}, {}, odd);
  return each({ISOKERN_ENCODE(x.vpblendd(p.d, p.a, p.b, 0xAA))}, even, odd);
}

Parts Writer::convert(DType from, DType to, const Parts& a) {
  const Encode encode = converter(from, to);
  if (itemsize(to) > itemsize(from)) return widened(a, encode);
  if (itemsize(to) < itemsize(from)) return encode == nullptr ? low_words(a) : narrowed(a, encode);
  return encode == nullptr ? a : each({encode}, {}, a);
}

}  // namespace isokern::detail::codegen::x86
