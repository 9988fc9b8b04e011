#include "ops/selftest/scatter_samples.hpp"

#include "isokern/scatter.hpp"

namespace isokern::detail {

std::vector<Sample> scatter_samples() {
  const Array index = random_array({30'011}, DType::uint8, 31);
  const Array values = random_array({30'011}, DType::float32, 32, 30);
  const Array offsets = Array::from<int64_t>({0, 3, 3, 200, 256});
  return {{"scatter_add", [=](On on) { return scatter_add(index, values, 256, {.device = on}); }},
          {"histogram", [=](On on) { return histogram(values, {.bins = 37, .device = on}).counts; }},
          {"segment_sum", [=](On on) { return segment_sum(values, offsets, {.device = on}); }}};
}

}  // namespace isokern::detail
