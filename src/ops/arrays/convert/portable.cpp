#include <cstdint>

#include "core/dtypes.hpp"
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
    case Conversion::saturate:
      return to.dtype() == DType::int64 ? convert_by<SaturateToInt64>(to, from)
                                        : convert_by<SaturateToUint16>(to, from);
  }
}

}  // namespace

ConvertKernels ConvertKernels::cpu() { return {convert_elements}; }

}  // namespace isokern::detail
