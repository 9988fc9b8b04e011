#include <algorithm>
#include <cstdint>
#include <limits>

#include "core/dtypes.hpp"
#include "math/dialect.hpp"
#include "ops/arrays/convert/kernels.hpp"
#include "ops/elementwise.hpp"

namespace isokern::detail {
namespace {

struct IsNonzero {
  using Result = uint8_t;

  template <class T>
  ISOKERN_FUNCTION Result operator()(T value) const {
    return value != 0;
  }
};

struct IsPositive {
  using Result = uint8_t;

  template <class T>
  ISOKERN_FUNCTION Result operator()(T value) const {
    return value > 0;
  }
};

struct SaturateToUint16 {
  using Result = uint16_t;

  template <class T>
  ISOKERN_FUNCTION Result operator()(T value) const {
    return static_cast<uint64_t>(static_cast<int64_t>(value)) > UINT16_MAX ? UINT16_MAX
                                                                           : static_cast<Result>(value);
  }
};

struct SaturateToInt64 {
  using Result = int64_t;

  template <class T>
  ISOKERN_FUNCTION Result operator()(T value) const {
    return value > 0 && static_cast<int64_t>(value) < 0 ? INT64_MAX : static_cast<Result>(value);
  }
};

struct Widen {
  using Result = double;

  template <class T>
  ISOKERN_FUNCTION Result operator()(T value) const {
    return static_cast<Result>(value);
  }
};

struct WidenHalf {
  bool is_bfloat;

  ISOKERN_FUNCTION uint32_t operator()(uint16_t bits) const {
    return is_bfloat ? dialect::widen_bfloat16(bits) : dialect::widen_float16(bits);
  }
};

struct RoundToHalf {
  bool is_bfloat;

  ISOKERN_FUNCTION uint32_t operator()(uint32_t bits) const {
    return is_bfloat ? dialect::round_to_bfloat16(bits) : dialect::round_to_float16(bits);
  }
};

/// It reads unsigned words, so that signs do not multiply the kernels.
template <class To, class From>
struct CastInteger {
  // Short words vectorise in 32 bits.
  using Wide = std::conditional_t<sizeof(From) < 4, int32_t, int64_t>;
  using Bits = std::make_unsigned_t<Wide>;

  Bits sign_bit;
  Wide least;
  Wide most;

  CastInteger(bool is_signed, const CastRange& range)
      : sign_bit(is_signed ? Bits{1} << (8 * sizeof(From) - 1) : 0),
        least(static_cast<Wide>(std::max<int64_t>(range.least, std::numeric_limits<Wide>::min()))),
        most(static_cast<Wide>(std::min<int64_t>(range.most, std::numeric_limits<Wide>::max()))) {}

  ISOKERN_FUNCTION To operator()(From bits) const {
    const auto value = static_cast<Wide>((bits ^ sign_bit) - sign_bit);
    const Wide raised = value < least ? least : value;
    const Wide kept = raised > most ? most : raised;
    return sizeof(From) < 8 || sign_bit != 0 ? static_cast<To>(kept)
                                             : static_cast<To>(static_cast<Bits>(kept));
  }
};

template <class Visitor>
void visit_word(DType dtype, const Visitor& visitor) {
  switch (itemsize(dtype)) {
    case 1: return visitor(uint8_t{});
    case 2: return visitor(uint16_t{});
    case 4: return visitor(uint32_t{});
    default: return visitor(uint64_t{});
  }
}

void cast_integers(Conversion conversion, const Array& to, const Array& from) {
  const CastRange range(conversion, to.dtype(), from.dtype());
  visit_word(from.dtype(), [&]<class From>(From) {
    const auto cast_to = [&]<class To>(To) {
      map_elements<To, From>(to, from, CastInteger<To, From>(is_signed(from.dtype()), range));
    };
    if (to.dtype() == DType::float32) return cast_to(float{});
    visit_word(to.dtype(), cast_to);
  });
}

template <class Rule>
void convert_by(const Array& to, const Array& from) {
  visit_dtype(from.dtype(), [&](auto element) {
    map_elements<typename Rule::Result, decltype(element)>(to, from, Rule{});
  });
}

void convert_elements(Conversion conversion, const Array& to, const Array& from) {
  switch (conversion) {
    case Conversion::nonzero: return convert_by<IsNonzero>(to, from);
    case Conversion::positive: return convert_by<IsPositive>(to, from);
    case Conversion::widen: return convert_by<Widen>(to, from);
    case Conversion::narrow: return map_elements<float, double>(to, from, Widen{});
    case Conversion::half:
      if (is_half(to.dtype()))
        return map_elements<uint16_t, uint32_t>(to, from, RoundToHalf{to.dtype() == DType::bfloat16});
      return map_elements<uint32_t, uint16_t>(to, from, WidenHalf{from.dtype() == DType::bfloat16});
    case Conversion::wrap:
    case Conversion::clamp: return cast_integers(conversion, to, from);
    case Conversion::saturate:
      return to.dtype() == DType::int64 ? convert_by<SaturateToInt64>(to, from)
                                        : convert_by<SaturateToUint16>(to, from);
  }
}

}  // namespace

ConvertKernels ConvertKernels::cpu() { return {convert_elements}; }

}  // namespace isokern::detail
