#include "ops/order/staging.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "core/layout.hpp"
#include "core/placement.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "ops/order/tuning.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail::order {
namespace {

constexpr int64_t kLongestLine = UINT32_MAX;

bool is_ready_on(const Device& device, const Array& array) {
  return array.is_contiguous() && array.device() == memory_of(device);
}

/// The lines and then the results.
using Operands = std::vector<Array>;

int64_t lines_in(const Array& array) { return array.size() / array.shape().back(); }

void cut_into_groups(const Operands& operands, int axis, int64_t most_lines,
                     FunctionRef<void(const Operands&)> visit) {
  const int64_t lines = lines_in(operands[0]);
  if (lines <= most_lines) return visit(operands);
  const int64_t extent = operands[0].shape()[axis];
  const int64_t step = std::max<int64_t>(most_lines / (lines / extent), 1);
  for (int64_t first = 0; first < extent; first += step) {
    InterruptScope::poll();
    Operands part;
    for (const Array& array : operands)
      part.push_back(array.slice(first, std::min(first + step, extent), axis));
    cut_into_groups(part, axis + 1, most_lines, visit);
  }
}

}  // namespace

std::vector<Array> fill_results(std::string_view operation, std::span<const Array> out,
                                std::span<const ArraySpec> results, const Array& input,
                                FunctionRef<void(std::span<const Array>)> work) {
  if (!out.empty() && out.size() != results.size()) {
    throw InvalidArgument(fmt::format("{}: out must have an array for each of the {} results, not {}",
                                      operation, results.size(), out.size()));
  }
  std::vector<std::optional<Array>> given(out.begin(), out.end());
  given.resize(results.size());
  std::vector<Output> outputs;
  std::vector<Array> arrays;
  for (size_t k = 0; k < results.size(); ++k) {
    const Output& output = outputs.emplace_back(operation, given[k], results[k], input.device());
    output.forbid_overlap(input);
    for (size_t earlier = 0; earlier < k && !out.empty(); ++earlier) {
      const bool is_alike = out[earlier].dtype() == out[k].dtype();
      if (is_alike ? share_elements(out[earlier], out[k]) : may_overlap(out[earlier], out[k]))
        throw InvalidArgument(
            fmt::format("{}: two arrays of out overlap; give each memory of its own", operation));
    }
    arrays.push_back(output.target());
  }
  work(arrays);
  for (size_t k = 0; k < results.size(); ++k) arrays[k] = std::move(outputs[k]).finish();
  return arrays;
}

void fill_on(const Device& device, const Array& output, FunctionRef<void(const Array&)> work) {
  if (output.size() == 0) return;
  if (is_ready_on(device, output)) return work(output);
  const Array stand_in = Array::empty(output.shape(), output.dtype(), device);
  work(stand_in);
  copy(output, stand_in);
}

void expect_sortable(std::string_view operation, int64_t length) {
  if (length <= kLongestLine) return;
  throw InvalidArgument(
      fmt::format("{}: a line of {} elements is past the limit of {}", operation, length, kLongestLine));
}

Work sort_work(const Array& input, int64_t length, int64_t result_bytes) {
  const auto halvings = static_cast<double>(std::bit_width<uint64_t>(length));
  return {input.size_bytes() + result_bytes,
          static_cast<double>(input.size()) * halvings * tuning::order::kHalvingNs,
          2 * length * (itemsize(input.dtype()) + int64_t{sizeof(int64_t)})};
}

void for_each_group(const Device& device, const Array& lines, std::initializer_list<Array> results,
                    FunctionRef<void(const Array&, std::span<const Array>)> work) {
  Operands operands{lines};
  operands.insert(operands.end(), results);
  if (std::ranges::count(operands, 0, &Array::size) > 0) return;

  // A launch reaches all of a line's indices.
  const int64_t length = lines.shape().back();
  const int64_t reach =
      chunk_bytes(device, true) / std::max<int64_t>(itemsize(lines.dtype()), sizeof(int64_t));
  if (length > reach) {
    throw Unsupported(fmt::format("{} can sort lines of {} elements, not {}; use another device",
                                  device.name(), reach, length));
  }
  int64_t most_lines = reach / length;
  const bool is_in_place = same_elements(lines, operands[1]);
  if (is_in_place ||
      !std::ranges::all_of(operands, [&](const Array& each) { return is_ready_on(device, each); })) {
    const int64_t bytes =
        std::clamp(lines.size_bytes() / 2, tuning::order::kLeastGroupBytes, tuning::order::kMostGroupBytes);
    most_lines = std::clamp<int64_t>(bytes / (length * itemsize(lines.dtype())), 1, most_lines);
  }

  cut_into_groups(operands, 0, most_lines, [&](const Operands& group) {
    Operands matrices;
    for (const Array& array : group) {
      const bool is_input = matrices.empty();
      const bool serves = is_ready_on(device, array) && !(is_input && is_in_place);
      const Array ready = serves ? array : Array::empty(array.shape(), array.dtype(), device);
      if (is_input && !serves) copy(ready, array);
      matrices.push_back(ready.reshape({lines_in(array), array.shape().back()}));
    }
    work(matrices[0], std::span(matrices).subspan(1));
    for (size_t k = 1; k < group.size(); ++k) {
      if (!is_ready_on(device, group[k])) copy(group[k], matrices[k].reshape(group[k].shape()));
    }
  });
}

}  // namespace isokern::detail::order
