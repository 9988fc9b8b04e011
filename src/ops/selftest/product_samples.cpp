#include "ops/selftest/product_samples.hpp"

#include "core/dtypes.hpp"
#include "isokern/products.hpp"

namespace isokern::detail {

std::vector<Sample> product_samples(DType dtype) {
  const Array a = random_array({2, 37, 1700}, dtype, 21);
  const Array b = random_array({71, 1700}, dtype, 22).transpose();
  const Array images = random_array({2, 120, 11, 20}, dtype, 23);
  const Array filters = random_array({18, 60, 3, 3}, dtype, 24);
  std::vector<Sample> samples = {
      {"matmul", [=](On on) { return matmul(a, b, {.device = on}); }},
      {"conv2d", [=](On on) {
         return conv2d(images, filters,
                       {.stride = {2, 1}, .padding = 2, .dilation = {1, 2}, .groups = 2, .device = on});
       }}};
  if (is_float(dtype)) {
    const Array z = random_array({20, 300}, complex_dtype(dtype), 25);
    samples.push_back({"matmul complex", [=](On on) { return matmul(z, z.transpose(), {.device = on}); }});
  }
  return samples;
}

}  // namespace isokern::detail
