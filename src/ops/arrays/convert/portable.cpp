#include <cstdint>

#include "core/dtypes.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/elementwise.hpp"
#include "ops/output.hpp"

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

template <class Rule>
Array convert(const Array& values) {
  if (values.is_contiguous() && values.dtype() == dtype_of<typename Rule::Result>()) return values;
  const Array packed = values.contiguous();
  Array result =
      ResultAllocator::new_result(packed.shape(), dtype_of<typename Rule::Result>(), packed.device());
  visit_dtype(packed.dtype(), [&](auto from) {
    map_elements<typename Rule::Result, decltype(from)>(result, packed, Rule{});
  });
  return result;
}

}  // namespace

Array nonzero_flags(const Array& values) {
  return itemsize(values.dtype()) == 1 ? values.contiguous() : convert<IsNonzero>(values);
}

Array positive_flags(const Array& values) { return convert<IsPositive>(values); }

Array saturated_uint16(const Array& integers) { return convert<SaturateToUint16>(integers); }

Array saturated_int64(const Array& integers) { return convert<SaturateToInt64>(integers); }

}  // namespace isokern::detail
