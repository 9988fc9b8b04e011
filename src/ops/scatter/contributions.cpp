#include "ops/scatter/contributions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "backends/dispatch.hpp"
#include "core/backend.hpp"
#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "isokern/math.hpp"
#include "ops/arrays/arithmetic.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/scatter/digits.hpp"
#include "ops/scatter/kernels.hpp"

namespace isokern::detail::scatter {
namespace {

TracedList first_bad_index(std::span<const Traced> given) {
  const Traced& index = given[0];
  return {min(where(index < 0 || index >= given[1], arange(index.size()), INT64_MAX))};
}

/// The least size that is not 0, the greatest that is finite, and the greatest.
TracedList extreme_sizes(std::span<const Traced> given) {
  const Traced size = magnitude_bits(given[0]);
  const int64_t infinity = infinity_bits(given[0].dtype());
  return {min(where(size == 0, infinity, size)), max(where(size < infinity, size, 0)), max(size)};
}

Places places_of(std::span<const int64_t> extremes, DType dtype) {
  return {last_place(std::min(extremes[0], extremes[1]), dtype),
          last_place(extremes[1], dtype) + significant_bits(dtype), extremes[2] >= infinity_bits(dtype)};
}

Array in_words(const Array& array) {
  const DType dtype = array.dtype();
  if (is_float(dtype)) return cast(array, is_half(dtype) ? DType::float32 : dtype);
  return cast(array, result_type(dtype, DType::int32) == DType::int32 ? DType::int32 : DType::int64);
}

/// With negative ones as the greatest of all.
Array as_unsigned(const Array& index) {
  return Array::wrap(index.raw_data(), index.shape(),
                     index.dtype() == DType::int32 ? DType::uint32 : DType::uint64, index.device());
}

[[noreturn]] void refuse_index(std::string_view operation, const Array& indices, const Array& index,
                               int64_t size) {
  const Array first = Array::empty({}, DType::int64, index.device());
  run_inner(first_bad_index, {index, size}, {first});
  const auto place = first.item<int64_t>();
  const Array bad = indices.contiguous().as_strided({}, {}, place).to(Device());
  const std::string value = bad.dtype() == DType::uint64
                                ? std::to_string(bad.item<uint64_t>())
                                : std::to_string(cast(bad, DType::int64).item<int64_t>());
  throw InvalidArgument(fmt::format("{}: the index {} at position {} is out of range for {} cells", operation,
                                    value, place, size));
}

}  // namespace

void expect_integers(std::string_view operation, std::string_view role, const ArraySpec& array) {
  // An empty list has NumPy's dtype float64.
  if (is_integral(array.dtype) || std::ranges::count(array.shape, 0) > 0) return;
  throw InvalidArgument(
      fmt::format("{}: {} must be integers, not {}", operation, role, dtype_name(array.dtype)));
}

ArraySpec scattered_spec(std::string_view operation, const ArraySpec& index, const ArraySpec& values,
                         int64_t size, std::optional<DType> dtype) {
  expect_integers(operation, "the indices", index);
  if (size < 0) throw InvalidArgument(fmt::format("{}: the size cannot be {}", operation, size));
  Shape shape{size};
  if (values.rank() > 0) {
    if (values.rank() < index.rank() ||
        !std::equal(index.shape.begin(), index.shape.end(), values.shape.begin())) {
      throw InvalidArgument(fmt::format("{}: the values' shape {} must start with the indices' shape {}",
                                        operation, format_shape(values.shape), format_shape(index.shape)));
    }
    shape.insert(shape.end(), values.shape.begin() + index.rank(), values.shape.end());
  }
  const DType result = Arithmetic::of_parts(operation, Op::sum, values.dtype, dtype, {}).result;
  return {shape, is_complex(values.dtype) ? complex_dtype(result) : result};
}

Array terms_for(const Array& index, const Array& values, DType result) {
  Array terms = is_integral(values.dtype()) && is_float(result)
                    ? cast(values, is_half(result) ? DType::float32 : result)
                    : values;
  if (terms.rank() == 0) terms = terms.broadcast_to(index.shape());
  return is_complex(terms.dtype()) ? parts_of(terms) : terms;
}

Contributions::Contributions(std::string_view operation, const Device& on, const Array& indices,
                             const std::optional<Array>& terms, int64_t cells)
    : device(on), index(Array::empty({0}, DType::int32, on)), has_values(terms.has_value()), size(cells) {
  if (indices.size() > 0) index = in_words(indices.to(device)).reshape({indices.size()});
  if (terms) {
    int64_t columns = 1;
    for (int axis = indices.rank(); axis < terms->rank(); ++axis) columns *= terms->shape()[axis];
    values = in_words(terms->to(device)).reshape({rows(), columns});
  }
  if (rows() == 0) return;

  const Array found = Array::empty({4}, DType::int64, device);
  const auto slot = [&](int64_t k) { return found.as_strided({}, {}, k); };
  run_inner([](std::span<const Traced> x) { return TracedList{max(x[0])}; }, {as_unsigned(index)}, {slot(0)});
  const bool has_sizes = device.is_gpu() && has_floats() && width() > 0;
  const int64_t bound = index.dtype() == DType::int32 ? std::min(size, int64_t{INT32_MAX} + 1) : size;
  std::vector<int64_t> extremes;
  if (is_capturing(device)) {
    kernels_for<ScatterKernels>(device).assert_within(slot(0), 0, bound - 1);
    // A replay may bring any values.
    if (has_sizes) extremes = {0, 1, infinity_bits(values.dtype()) - 1, infinity_bits(values.dtype())};
  } else {
    if (has_sizes) run_inner(extreme_sizes, {values}, {slot(1), slot(2), slot(3)});
    extremes = found.to_vector<int64_t>();
    if (extremes[0] < 0 || extremes[0] >= bound) refuse_index(operation, indices, index, size);
  }
  if (has_sizes) places_ = places_of(std::span(extremes).subspan(1), values.dtype());
}

Places Contributions::places() const {
  if (places_ || !has_floats() || values.size() == 0) return places_.value_or(Places{});
  const Array found = Array::empty({3}, DType::int64, device);
  const auto slot = [&](int64_t k) { return found.as_strided({}, {}, k); };
  run_inner(extreme_sizes, {values}, {slot(0), slot(1), slot(2)});
  return places_of(found.to_vector<int64_t>(), values.dtype());
}

bool Contributions::has_floats() const { return has_values && is_float(values.dtype()); }

FixedPoint Contributions::format_for(int64_t most_in_cell) const {
  if (!has_floats()) return {};
  const auto [lowest, end, has_specials] = places();
  const int digit_bits = 61 - static_cast<int>(std::bit_width<uint64_t>(most_in_cell));
  const auto digits = static_cast<int>(std::max<int64_t>(ceil_div(end - lowest, digit_bits), 1));
  return {end - digits * digit_bits, digit_bits, digits, has_specials};
}

}  // namespace isokern::detail::scatter
