#include "isokern/scatter.hpp"

#include <fmt/format.h>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/placement.hpp"
#include "isokern/error.hpp"
#include "ops/arrays/convert/convert.hpp"
#include "ops/scatter/accumulate.hpp"
#include "ops/scatter/plans.hpp"

namespace isokern {

using detail::spec_of;
using detail::scatter::Contributions;

Device detail::scatter::home_of(const Array& first, const std::optional<Array>& second) {
  return first.device().is_gpu() || !second ? first.device() : second->device();
}

Array scatter_add(const Array& index, const Array& values, int64_t size, const ScatterOptions& options) {
  const detail::ArraySpec result =
      detail::scatter::scattered_spec("scatter_add", spec_of(index), spec_of(values), size, options.dtype);
  const Device home = detail::scatter::home_of(values, index);
  detail::Output output("scatter_add", options.out, result, home);
  output.forbid_overlap(index);
  output.forbid_overlap(values);
  const Contributions given("scatter_add", detail::choose_device(options.device, home, {}), index,
                            detail::scatter::terms_for(index, values, result.dtype), size);
  sum_cells(given, detail::is_complex(result.dtype) ? detail::parts_of(output.target()) : output.target());
  return std::move(output).finish();
}

Array bincount(const Array& integers, const BincountOptions& options) {
  detail::scatter::expect_integers("bincount", "the elements", spec_of(integers));
  if (integers.rank() != 1 || (options.weights && options.weights->shape() != integers.shape()))
    throw InvalidArgument("bincount: it takes a vector, and weights of the same length");
  if (options.minlength < 0)
    throw InvalidArgument(fmt::format("bincount: minlength cannot be {}", options.minlength));
  if (options.weights && detail::is_complex(options.weights->dtype()))
    detail::refuse_dtype(options.weights->dtype());
  const Device home = detail::scatter::home_of(integers, options.weights);
  const Device device = detail::choose_device(options.device, home, {});
  const Array resident = integers.to(device);
  int64_t size = options.minlength;
  if (integers.size() > 0) {
    // One past int64 wraps, and is then refused as an index.
    const auto greatest =
        detail::cast(max(resident, {.device = device}).to(Device()), DType::int64).item<int64_t>();
    size = std::max(size, std::min(greatest, INT64_MAX - 1) + 1);
  }
  detail::Output output("bincount", options.out, {size}, options.weights ? DType::float64 : DType::int64,
                        home);
  output.forbid_overlap(integers);
  std::optional<Array> terms;
  if (options.weights) {
    output.forbid_overlap(*options.weights);
    terms = detail::scatter::terms_for(integers, *options.weights, DType::float64);
  }
  sum_cells(Contributions("bincount", device, resident, terms, size), output.target());
  return std::move(output).finish();
}

}  // namespace isokern
