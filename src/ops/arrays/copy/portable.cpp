#include <algorithm>
#include <cstdint>

#include "core/dtypes.hpp"
#include "ops/arrays/copy/convert.hpp"
#include "ops/arrays/copy/strided.hpp"
#include "ops/elementwise.hpp"
#include "ops/output.hpp"

namespace isokern::detail {
namespace {

/// Copies one run of the last axis for each index.
template <class T>
struct CopyRun {
  struct Axis {
    int64_t extent;
    int64_t to_stride;
    int64_t from_stride;
  };

  T* to;
  const T* from;
  int64_t run;
  int outer_rank;
  Axis last;
  Axis outer[Array::kMaxRank];

  ISOKERN_FUNCTION int64_t runs_per_row() const { return ceil_div(last.extent, run); }

  ISOKERN_FUNCTION void operator()(int64_t index) const {
    const int64_t first = index % runs_per_row() * run;
    T* target = to;
    const T* source = from;
    int64_t row = index / runs_per_row();
    for (int axis = outer_rank - 1; axis >= 0; --axis) {
      const int64_t place = row % outer[axis].extent;
      row /= outer[axis].extent;
      target += place * outer[axis].to_stride;
      source += place * outer[axis].from_stride;
    }
    const int64_t end = first + run < last.extent ? first + run : last.extent;
    for (int64_t i = first; i < end; ++i) target[i * last.to_stride] = source[i * last.from_stride];
  }
};

template <class T>
void copy_as(const Array& destination, const Array& source) {
  const Shape to_strides = destination.strides();
  const Shape from_strides = source.strides();
  CopyRun<T> body{};
  body.to = static_cast<T*>(destination.raw_data());
  body.from = static_cast<const T*>(source.raw_data());
  // Neighbouring GPU threads should touch neighbouring elements; a CPU thread should divide rarely.
  body.run = source.device().is_gpu() ? 1 : 4096;
  for (int axis = 0; axis < source.rank(); ++axis) {
    if (source.shape()[axis] > 1)
      body.outer[body.outer_rank++] = {source.shape()[axis], to_strides[axis], from_strides[axis]};
  }
  // A strided array has an axis with more than one element.
  body.last = body.outer[--body.outer_rank];
  parallel_for(Range(loop_device(source), source.size() / body.last.extent * body.runs_per_row()), body);
}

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

void copy_strided(const Array& destination, const Array& source) {
  switch (itemsize(source.dtype())) {
    case 1: return copy_as<uint8_t>(destination, source);
    case 2: return copy_as<uint16_t>(destination, source);
    case 4: return copy_as<uint32_t>(destination, source);
    default: return copy_as<uint64_t>(destination, source);
  }
}

Array nonzero_flags(const Array& values) {
  return itemsize(values.dtype()) == 1 ? values.contiguous() : convert<IsNonzero>(values);
}

Array positive_flags(const Array& values) { return convert<IsPositive>(values); }

Array saturated_uint16(const Array& integers) { return convert<SaturateToUint16>(integers); }

Array saturated_int64(const Array& integers) { return convert<SaturateToInt64>(integers); }

}  // namespace isokern::detail
