#include <fmt/format.h>

#include <cstring>
#include <functional>
#include <numeric>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/detail/math/quotients.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/order/plans.hpp"
#include "ops/order/staging.hpp"
#include "ops/order/tuning.hpp"
#include "ops/order/words.hpp"

namespace isokern {
namespace detail::order {
namespace {

Array cut_to_mask(const Array& mask, const Array& input, bool has_axis, int axis) {
  if (mask.rank() != 1 && (has_axis || mask.shape() != input.shape())) {
    throw InvalidArgument(fmt::format(
        "compress: the mask must be a vector, or without an axis have the input's shape {}, not {}",
        format_shape(input.shape()), format_shape(mask.shape())));
  }
  const Array items = has_axis ? input : flattened(input);
  if (mask.size() > items.shape()[axis]) {
    throw InvalidArgument(
        fmt::format("compress: the mask has {} elements, and the input only {} to choose from", mask.size(),
                    items.shape()[axis]));
  }
  return items.slice(0, mask.size(), axis);
}

/// A contiguous array's words, with one axis before `axis` and one after it.
Array slabs_of(const Array& array, int axis) {
  const Shape& shape = array.shape();
  const int64_t before = std::accumulate(shape.begin(), shape.begin() + axis, int64_t{1}, std::multiplies());
  const Array slabs = array.reshape({before, shape[axis], array.size() / before / shape[axis]});
  const Array words = pieces_of(slabs, words_of(slabs).dtype());
  return words.reshape({before, shape[axis], words.size() / before / shape[axis]});
}

/// `chosen[slab, k] = slabs[slab, indices[k]]`.
void take_items(const Device& device, const Array& slabs, const Array& indices, const Array& chosen) {
  const int64_t bytes = slabs.shape()[2] * itemsize(slabs.dtype());
  if (device.is_gpu() || bytes < tuning::select::kLeastCopiedBytes) {
    const auto gather = [](std::span<const Traced> given) {
      return TracedList{given[0].at_clamped(
          {line_numbers(given[0]).expand_dims(2), given[1].expand_dims(1), arange(given[0].extent(2))})};
    };
    return run_inner(gather, {slabs, indices}, {chosen});
  }
  const Array source = slabs.to(device);
  const int64_t* const places = indices.data<int64_t>();
  for_each_part(device, chosen.size_bytes() / bytes, ceil_div(tuning::select::kCopyGrainBytes, bytes),
                [&](int64_t begin, int64_t end) {
                  for (int64_t k = begin; k < end; ++k) {
                    const int64_t item = k / indices.size() * slabs.shape()[1] + places[k % indices.size()];
                    std::memcpy(static_cast<char*>(chosen.raw_data()) + k * bytes,
                                static_cast<const char*>(source.raw_data()) + item * bytes, bytes);
                  }
                });
}

Shape shape_with_axes(const Array& input) {
  if (input.rank() == 0) throw InvalidArgument("nonzero: the input has no axes; make it a vector");
  return input.shape();
}

}  // namespace

CompressPlan::CompressPlan(const Array& mask, const Array& input, const CompressOptions& options)
    : axis_(options.axis ? resolve_axis("compress", *options.axis, input.rank()) : 0),
      input_(cut_to_mask(mask, input, options.axis.has_value(), axis_)),
      selection_("compress", choose_device(options.device, home_of(input, mask), {}), mask) {
  result = spec_of(input_);
  result.shape[axis_] = selection_.count();
}

void CompressPlan::run(const Array& output) const {
  if (input_.rank() == 1) return selection_.take(input_, output);
  const Device& device = selection_.device();
  fill_on(device, output, [&](const Array& chosen) {
    take_items(device, slabs_of(input_.contiguous(), axis_), selection_.indices(), slabs_of(chosen, axis_));
  });
}

NonzeroPlan::NonzeroPlan(const Array& input, const NonzeroOptions& options)
    : shape_(shape_with_axes(input)),
      selection_("nonzero", choose_device(options.device, input.device(), {}), input) {
  results.assign(shape_.size(), {{selection_.count()}, DType::int64});
}

void NonzeroPlan::run(std::span<const Array> outputs) const {
  if (outputs.size() == 1) return selection_.write_indices(outputs[0]);
  const auto peel_axis = [](std::span<const Traced> given) {
    const Traced earlier = floor_divide(given[0], given[1]);
    return TracedList{given[0] - earlier * given[1], earlier};
  };
  const Device& device = selection_.device();
  Array places = selection_.indices();
  for (size_t axis = outputs.size() - 1; axis > 0; --axis) {
    const bool is_final = axis == 1 && outputs[0].device() == places.device();
    const Array earlier = is_final ? outputs[0] : Array::empty(places.shape(), DType::int64, device);
    fill_on(device, outputs[axis],
            [&](const Array& indices) { run_inner(peel_axis, {places, shape_[axis]}, {indices, earlier}); });
    places = earlier;
  }
  copy(outputs[0], places);
}

}  // namespace detail::order

Array compress(const Array& mask, const Array& input, const CompressOptions& options) {
  const detail::order::CompressPlan plan(mask, input, options);
  detail::Output output("compress", options.out, plan.result, detail::order::home_of(input, mask));
  output.forbid_overlap(input);
  plan.run(output.target());
  return std::move(output).finish();
}

std::vector<Array> nonzero(const Array& input, const NonzeroOptions& options) {
  const detail::order::NonzeroPlan plan(input, options);
  return detail::order::fill_results("nonzero", options.out, plan.results, input,
                                     [&](std::span<const Array> outputs) { plan.run(outputs); });
}

}  // namespace isokern
