#include "ops/dsp/iir/recursion.hpp"

#include <algorithm>
#include <bit>

#include "backends/dispatch.hpp"
#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/dsp/iir/tables.hpp"
#include "ops/dsp/pieces.hpp"
#include "ops/dsp/tuning.hpp"
#include "ops/order/staging.hpp"

namespace isokern::detail::iir {
namespace {

constexpr int64_t kMostPieceBytes = 1 << 30;
// Of a line in one launch that runs it from end to end, so that no driver stops it.
constexpr int64_t kMostSteps = 50'000;

u32 word(int64_t value) { return static_cast<u32>(value); }

/// Along the axis after that of the lines.
Array joined(const Array& first, const Array& second) {
  if (first.shape()[1] == 0) return second;
  Shape shape = first.shape();
  shape[1] += second.shape()[1];
  Array both = Array::empty(shape, first.dtype(), first.device());
  copy(both.slice(0, first.shape()[1], 1), first);
  copy(both.slice(first.shape()[1], shape[1], 1), second);
  return both;
}

Array from_item(const Array& array, int64_t first) { return array.slice(first, array.shape()[1], 1); }

/// In memory of its own, since the caller's may change.
Array copied(const Array& array) {
  Array own = Array::empty(array.shape(), array.dtype(), array.device());
  copy(own, array);
  return own;
}

Form form_of(std::span<const Section> sections) {
  return {std::ssize(sections), std::max<int64_t>(std::bit_ceil<uint64_t>(sections[0].order()), 2)};
}

/// Those of cascade.cl.
std::vector<double> weights_of(std::span<const Section> sections) {
  std::vector<double> weights;
  const int64_t order = form_of(sections).order;
  for (const Section& section : sections) {
    for (int64_t k = 0; k <= order; ++k) weights.push_back(k <= section.order() ? section.b[k].real() : 0);
    for (int64_t k = 1; k <= order; ++k) weights.push_back(k <= section.order() ? section.a[k].real() : 0);
  }
  return weights;
}

/// Blocks of samples run from the states that a tree of their totals gives them. docs/contract.md has the
/// order.
class BlockStage final : public Stage {
 public:
  /// `initial` has each line's delays, if they are not zeros.
  BlockStage(const Device& device, std::span<const Section> sections, std::shared_ptr<const Tables> tables,
             int64_t lines, int64_t most_samples, const std::optional<Array>& initial)
      : device_(device),
        kernels_(kernels_for<Kernels>(device)),
        tables_(std::move(tables)),
        dtype_(tables_->weights.dtype()),
        lines_(lines),
        samples_to_come_(most_samples),
        used_(std::ssize(sections) * sections[0].order()),
        form_(form_of(sections)),
        initial_(Array::zeros({lines_, 1, 2, form_.states()}, dtype_, device)),
        ends_(initial_),
        pending_(Array::empty({lines_, 0}, dtype_, device)) {
    if (initial) copy(delays(), *initial);
  }

  void process(const Array& input, const Array& output) override {
    const int64_t held = pending_.shape()[1];
    const Array samples = joined(pending_, input);
    const int64_t length = samples.shape()[1];
    const Array outputs = held == 0 ? output : Array::empty(samples.shape(), dtype_, device_);
    ends_ = states(ceil_div(length, kBlock));
    const Array starts = starts_of(0, totals_of(samples));
    run_blocks(tables_->weights, samples, &starts, &outputs);
    if (held > 0) copy(output, from_item(outputs, held));
    samples_to_come_ -= input.shape()[1];
    if (samples_to_come_ > 0) pending_ = copied(from_item(samples, length / kBlock * kBlock));
  }

  Array delays() const override {
    return ends_.as_strided({lines_, used_}, {ends_.strides()[0], 1},
                            (ends_.shape()[1] - 1) * ends_.strides()[1]);
  }

 private:
  /// The items of the group that is not complete, and the state before it.
  struct Level {
    Array items;
    Array start;
    /// The state after its last item.
    Array latest;
  };

  Array states(int64_t count) const {
    return Array::empty({lines_, count, 2, form_.states()}, dtype_, device_);
  }
  static u32 pitch_of(const Array& states) { return word(states.strides()[0] / states.strides()[1]); }

  Iir shape_of(int64_t length, int64_t parts, const Array* starts) const {
    Iir shape{};
    shape.lines = word(lines_);
    shape.length = word(length);
    shape.parts = word(parts);
    shape.start_pitch = starts != nullptr ? pitch_of(*starts) : 0;
    shape.has_outputs = word(starts != nullptr ? 1 : 0);
    return shape;
  }

  static void* data_of(const Array* array) { return array != nullptr ? array->raw_data() : nullptr; }

  void run_blocks(const Array& table, const Array& samples, const Array* starts, const Array* outputs) const {
    kernels_.run_blocks(
        device_, {dtype_, form_, shape_of(samples.shape()[1], ends_.shape()[1], starts), table.raw_data(),
                  samples.raw_data(), data_of(starts), data_of(outputs), ends_.raw_data()});
  }

  /// With the tables' matrix of this number.
  void run_carry(int64_t matrix, const Array& items, int64_t groups, const Array* starts,
                 const Array& result) const {
    Iir shape = shape_of(items.shape()[1], groups, starts);
    shape.item_pitch = pitch_of(items);
    shape.converts = word(matrix == 0 ? 1 : 0);
    kernels_.carry(device_, {dtype_, form_, shape, tables_->matrices.slice(matrix, matrix + 1).raw_data(),
                             items.raw_data(), data_of(starts), result.raw_data(), nullptr});
  }

  /// The state in which each whole block would end if it began with zeros.
  Array totals_of(const Array& samples) const {
    const int64_t count = samples.shape()[1] / kBlock;
    Array totals = states(count);
    if (count == 0) return totals;
    run_blocks(tables_->basis, samples, nullptr, nullptr);
    run_carry(0, ends_.slice(0, count, 1), count, nullptr, totals);
    return totals;
  }

  /// The totals of the whole groups, or from the groups' starts those of the items.
  Array carried(size_t level, const Array& items, const Array* starts) const {
    const int64_t count = items.shape()[1];
    const int64_t groups = count / kRadix + (starts != nullptr ? 1 : 0);
    Array result = states(starts != nullptr ? count + 1 : groups);
    run_carry(static_cast<int64_t>(level) + 1, items, groups, starts, result);
    return result;
  }

  /// The state before each of a level's next items, and that after the last.
  Array starts_of(size_t level, const Array& next) {
    if (level == levels_.size()) levels_.push_back({states(0), initial_, initial_});
    if (next.shape()[1] == 0) return levels_[level].latest;
    const int64_t held = levels_[level].items.shape()[1];
    const Array items = joined(levels_[level].items, next);
    const int64_t count = items.shape()[1];
    const Array group_starts =
        count < kRadix ? levels_[level].start : starts_of(level + 1, carried(level, items, nullptr));
    const Array starts = carried(level, items, &group_starts);
    const int64_t groups = count / kRadix;
    levels_[level] = {from_item(items, groups * kRadix), from_item(group_starts, groups),
                      from_item(starts, count)};
    return from_item(starts, held);
  }

  Device device_;
  Kernels kernels_;
  std::shared_ptr<const Tables> tables_;
  DType dtype_;
  int64_t lines_;
  int64_t samples_to_come_;
  int64_t used_;
  Form form_;
  Array initial_;
  Array ends_;
  /// The samples of the block that is not complete.
  Array pending_;
  std::vector<Level> levels_;
};

class SequentialStage final : public Stage {
 public:
  SequentialStage(const Device& device, const Section& section, DType dtype, int64_t lines,
                  const std::optional<Array>& initial)
      : device_(device), order_(section.order()), states_(Array::zeros({lines, order_ + 1}, dtype, device)) {
    Polynomial both = section.b;
    both.insert(both.end(), section.a.begin(), section.a.end());
    coefficients_ = array_of(both, dtype).to(device);
    if (initial) copy(delays(), *initial);
  }

  void process(const Array& input, const Array& output) override {
    const int64_t length = input.shape()[1];
    const int64_t most = device_.is_gpu() ? std::max<int64_t>(kMostSteps / (order_ + 1), 1) : length;
    for (int64_t first = 0; first < length; first += most) {
      const int64_t end = std::min(first + most, length);
      const Array piece = input.slice(first, end, 1).contiguous();
      Iir shape{};
      shape.lines = word(input.shape()[0]);
      shape.length = word(end - first);
      shape.parts = 1;
      shape.order = word(order_);
      shape.is_complex = word(is_complex(input.dtype()) ? 1 : 0);
      order::fill_on(device_, output.slice(first, end, 1), [&](const Array& target) {
        kernels_for<Kernels>(device_).run_lines(device_, {part_dtype(input.dtype()),
                                                          {},
                                                          shape,
                                                          coefficients_.raw_data(),
                                                          piece.raw_data(),
                                                          nullptr,
                                                          target.raw_data(),
                                                          states_.raw_data()});
      });
    }
  }

  Array delays() const override { return states_.slice(0, order_, 1); }

 private:
  Device device_;
  int64_t order_;
  Array coefficients_;
  Array states_;
};

/// The most elements of one array.
int64_t piece_size(const Device& device, DType dtype) {
  const int64_t bytes = device.is_gpu()
                            ? launch_limit(device) / 2
                            : tuning::iir::kPieceBytesPerThread * threads_for(device, INT32_MAX, 1);
  return std::min(bytes, kMostPieceBytes) / itemsize(dtype);
}

}  // namespace

int64_t lines_at_once(const Device& device, const Sections& sections, DType dtype, int64_t length) {
  // Lines that run from end to end need many beside them, and are cut instead.
  const bool is_sequential = !are_real(sections) || sections[0].order() > kHighestBlockOrder;
  const int64_t width = std::max(is_sequential ? std::min(length, kBlock) : length,
                                 4 * kHighestBlockOrder + sections[0].order());
  return std::max<int64_t>(piece_size(device, dtype) / width, 1);
}

Recursion::Recursion(const Device& device, const Sections& sections, DType dtype, int64_t lines,
                     int64_t most_samples, const std::optional<Array>& initial)
    : device_(device),
      splits_parts_(is_complex(dtype) && are_real(sections)),
      longest_piece_(std::max<int64_t>(piece_size(device, dtype) / lines, 1)) {
  const DType line_dtype = splits_parts_ ? part_dtype(dtype) : dtype;
  const int64_t all_lines = splits_parts_ ? 2 * lines : lines;
  const std::optional<Array> delays = initial ? std::optional(as_lines(initial->to(device))) : std::nullopt;
  const auto delays_at = [&](size_t first, size_t count) -> std::optional<Array> {
    if (!delays) return {};
    return delays->slice(static_cast<int64_t>(first) * sections[0].order(),
                         static_cast<int64_t>(first + count) * sections[0].order(), 1);
  };
  const bool has_blocks = are_real(sections) && sections[0].order() <= kHighestBlockOrder;
  const bool has_whole_block = most_samples >= kBlock;
  for (size_t first = 0; first < sections.size(); first += kMostSections) {
    const auto some =
        std::span(sections).subspan(first, std::min<size_t>(kMostSections, sections.size() - first));
    const std::shared_ptr<const Tables> tables =
        has_blocks ? tables_of(device, form_of(some), weights_of(some), line_dtype, has_whole_block)
                   : nullptr;
    // Both kinds give the same bits for less than a block.
    if (tables && (tables->joins_blocks || !has_whole_block)) {
      stages_.push_back(std::make_unique<BlockStage>(device, some, tables, all_lines, most_samples,
                                                     delays_at(first, some.size())));
      continue;
    }
    for (size_t k = 0; k < some.size(); ++k) {
      stages_.push_back(
          std::make_unique<SequentialStage>(device, some[k], line_dtype, all_lines, delays_at(first + k, 1)));
    }
  }
}

Array Recursion::as_lines(const Array& rows) const {
  if (!splits_parts_) return rows.contiguous();
  return parts_of(rows).moveaxis(2, 1).contiguous().reshape({2 * rows.shape()[0], rows.shape()[1]});
}

void Recursion::put_lines(const Array& rows, const Array& lines) const {
  if (!splits_parts_) return copy(rows, lines);
  copy(parts_of(rows), lines.contiguous().reshape({rows.shape()[0], 2, rows.shape()[1]}).moveaxis(1, 2));
}

void Recursion::process_lines(const Array& input, const Array& output) {
  Array current = input;
  for (const auto& stage : stages_) {
    const Array next = stage == stages_.back() ? output : Array::empty(input.shape(), input.dtype(), device_);
    stage->process(current, next);
    current = next;
  }
}

void Recursion::process(const Array& input, const Array& output) {
  const int64_t length = input.shape()[1];
  // Pieces of whole blocks leave no samples to be run again.
  const int64_t most =
      length <= longest_piece_ || longest_piece_ < kBlock ? longest_piece_ : longest_piece_ / kBlock * kBlock;
  for (int64_t first = 0; first < length; first += most) {
    InterruptScope::poll();
    const int64_t end = std::min(first + most, length);
    const Array lines = as_lines(input.slice(first, end, 1).to(device_));
    const Array target = output.slice(first, end, 1);
    if (splits_parts_) {
      const Array outputs = Array::empty(lines.shape(), lines.dtype(), device_);
      process_lines(lines, outputs);
      put_lines(target, outputs);
    } else {
      order::fill_on(device_, target, [&](const Array& outputs) { process_lines(lines, outputs); });
    }
  }
}

void Recursion::put_delays(const Array& delays) const {
  int64_t first = 0;
  for (const auto& stage : stages_) {
    const Array own = stage->delays();
    put_lines(delays.slice(first, first + own.shape()[1], 1), own);
    first += own.shape()[1];
  }
}

}  // namespace isokern::detail::iir
