#include "support/arrays.hpp"

#include <hwy/targets.h>

#include <cmath>
#include <limits>
#include <vector>

#include "core/text.hpp"

namespace isokern::testing {

::testing::AssertionResult same_bits(const Array& actual, const Array& expected) {
  if (actual.shape() != expected.shape() || actual.dtype() != expected.dtype()) {
    return ::testing::AssertionFailure()
           << dtype_name(actual.dtype()) << detail::format_shape(actual.shape()) << " is not "
           << dtype_name(expected.dtype()) << detail::format_shape(expected.shape());
  }
  const Array left = actual.to("cpu").contiguous();
  const Array right = expected.to("cpu").contiguous();
  return detail::visit_dtype(detail::part_dtype(left.dtype()), [&]<class T>(T) {
    const auto* got = static_cast<const T*>(left.raw_data());
    const auto* wanted = static_cast<const T*>(right.raw_data());
    for (size_t i = 0; i < left.size_bytes() / sizeof(T); ++i) {
      const bool equal = got[i] == wanted[i] && std::signbit(got[i]) == std::signbit(wanted[i]);
      if (!equal && !(std::isnan(got[i]) && std::isnan(wanted[i]))) {
        return ::testing::AssertionFailure()
               << dtype_name(left.dtype()) << detail::format_shape(left.shape()) << ": element " << i
               << " is " << +got[i] << ", not " << +wanted[i];
      }
    }
    return ::testing::AssertionSuccess();
  });
}

Array vector_of(DType dtype, const std::vector<double>& values) {
  return detail::visit_dtype(
      dtype, [&]<class T>(T) { return Array::from(std::vector<T>(values.begin(), values.end())); });
}

std::vector<int64_t> boundary_lengths() {
  std::vector<int64_t> lengths = {0, 1, 2, 3, 5, 100, 1537, 50'000};
  for (const int64_t boundary : {8, 32, 64, 128, 1024, 4096, 8192, 16384, 262144}) {
    lengths.insert(lengths.end(), {boundary - 1, boundary, boundary + 1});
  }
  return lengths;
}

Array awkward_floats(int64_t length, DType dtype, uint64_t seed) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::array common = {0.0, -0.0, 0.0, -0.0, seed % 2 == 0 ? 1.0 : -1.0};
  const std::array rare = {kInfinity, -kInfinity, std::nan("")};
  std::vector<double> values(length);
  for (int64_t i = 0; i < length; ++i) {
    const uint64_t bits = detail::random_bits(seed, i);
    values[i] =
        bits % length == 0 ? rare.at((bits >> 40) % rare.size()) : common.at((bits >> 40) % common.size());
  }
  return vector_of(dtype, values);
}

void for_each_simd_target(const Device& device, const std::function<void()>& body) {
  if (device.is_gpu()) return body();
  std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  // Highway may list no target on an Arm without AES, where its static one runs.
  if (targets.empty()) targets.push_back(HWY_STATIC_TARGET);
  for (const int64_t target : targets) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace isokern::testing
