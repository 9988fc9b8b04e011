#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/placement.hpp"
#include "ops/order/lines.hpp"
#include "ops/order/plans.hpp"
#include "ops/order/sort/kernels.hpp"
#include "ops/order/staging.hpp"
#include "ops/order/words.hpp"

namespace isokern {
namespace detail::order {
namespace {

/// By one key after another, the weightiest last.
void sort_complex(const Device& device, const Array& lines, const Sorted& sorted, Direction direction) {
  const auto like_lines = [&](DType dtype) { return Array::empty(lines.shape(), dtype, device); };
  const auto part_at = [&](int part) {
    const Array numbers = like_lines(part_dtype(lines.dtype()));
    copy(words_of(numbers), words_of(lines, part));
    return numbers;
  };
  Array order = like_lines(DType::int64);
  const auto refine = [&](const Array& keys, Direction way) {
    const Array in_order = like_lines(keys.dtype());
    const Array moves = like_lines(DType::int64);
    take_along(keys, order, in_order);
    sort_lines(device, in_order, {.indices = moves}, way);
    const Array earlier = std::exchange(order, like_lines(DType::int64));
    take_along(earlier, moves, order);
  };
  sort_lines(device, part_at(1), {.indices = order}, direction);
  refine(part_at(0), direction);
  const Array classes = like_lines(DType::uint8);
  const auto classify = [](std::span<const Traced> arguments) {
    const Keyed given(arguments);
    return TracedList{given.nan_class(given[0], given[1])};
  };
  run_keyed(classify, key_rule(lines.dtype()), classes, words_of(lines, 0), words_of(lines, 1));
  refine(classes, Direction::ascending);
  if (sorted.values) take_along(lines, order, *sorted.values);
  if (sorted.indices) copy(*sorted.indices, order);
}

std::string_view name_of(SortPlan::Gives gives) {
  return gives == SortPlan::Gives::values ? "sort" : "argsort";
}

Array sort_giving(SortPlan::Gives gives, const Array& input, const SortOptions& options) {
  const SortPlan plan(spec_of(input), gives, options);
  Output output(name_of(gives), options.out, plan.result, input.device());
  output.expect_in_place_or_apart(input);
  plan.run(input, options, output.target());
  return std::move(output).finish();
}

}  // namespace

void sort_lines(const Device& device, const Array& lines, const Sorted& sorted, Direction direction) {
  if (is_complex(lines.dtype())) return sort_complex(device, lines, sorted, direction);
  kernels_for<SortKernels>(device).sort(
      device, {lines.raw_data(), sorted.values ? sorted.values->raw_data() : nullptr,
               sorted.indices ? sorted.indices->data<int64_t>() : nullptr, lines.shape()[0], lines.shape()[1],
               static_cast<int>(itemsize(lines.dtype())), key_rule(lines.dtype(), direction)});
}

Array sorted_lines(const Device& device, const Array& lines) {
  Array values = Array::empty(lines.shape(), lines.dtype(), device);
  sort_lines(device, lines, {.values = values});
  return values;
}

SortPlan::SortPlan(const ArraySpec& input, Gives wanted, const SortOptions& options)
    : gives(wanted), result{input.shape, wanted == Gives::values ? input.dtype : DType::int64} {
  if (options.axis) {
    axis = resolve_axis(name_of(gives), *options.axis, input.rank());
  } else {
    result.shape = {checked_size(input.shape, input.dtype)};
  }
  expect_sortable(name_of(gives), result.shape[axis]);
}

void SortPlan::run(const Array& input, const SortOptions& options, const Array& output) const {
  const Device device = choose_device(options.device, input.device(),
                                      {.work = sort_work(input, result.shape[axis], output.size_bytes())});
  const Direction direction = options.descending ? Direction::descending : Direction::ascending;
  for_each_group(device, options.axis ? input.moveaxis(axis, -1) : flattened(input),
                 {output.moveaxis(axis, -1)}, [&](const Array& lines, std::span<const Array> results) {
                   sort_lines(
                       device, lines,
                       gives == Gives::values ? Sorted{.values = results[0]} : Sorted{.indices = results[0]},
                       direction);
                 });
}

}  // namespace detail::order

Array sort(const Array& input, const SortOptions& options) {
  return detail::order::sort_giving(detail::order::SortPlan::Gives::values, input, options);
}

Array argsort(const Array& input, const SortOptions& options) {
  return detail::order::sort_giving(detail::order::SortPlan::Gives::indices, input, options);
}

}  // namespace isokern
