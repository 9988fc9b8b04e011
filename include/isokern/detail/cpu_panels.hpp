#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "isokern/detail/threads.hpp"
#include "isokern/detail/tree.hpp"

// Scans and reductions on the CPU along an axis other than the last.
namespace isokern::detail {

/// Neighbouring lines of a batch with `inner > 1`, which advance together so that memory is read in order.
struct Panel {
  static constexpr int64_t kNarrowest = 8;
  static constexpr int64_t kWidest = 512;
  static constexpr int64_t kRowsPerPoll = 1 << 14;

  int64_t first_line;
  int64_t width;
};

template <class Body>
void for_each_panel(int threads, const BatchShape& shape, const Body& body) {
  const int64_t wanted = ceil_div(threads, shape.outer);
  const int64_t width = std::clamp<int64_t>(ceil_div(shape.inner, wanted * 16) * 16, 16, Panel::kWidest);
  const int64_t across = ceil_div(shape.inner, width);
  for_each_task(threads, shape.outer * across, [&](int64_t task, int) {
    const int64_t column = task % across * width;
    body(Panel{task / across * shape.inner + column, std::min(width, shape.inner - column)});
  });
}

/// A Carry for each line of a panel, as one row of values a level.
template <class Op>
class PanelCarry {
 public:
  using Value = typename Op::Value;

  PanelCarry(const Op& op, int64_t width, int64_t length)
      : op_(op), width_(width), rows_((highest_bit(length) + 1) * width) {}

  Value* row(int level) { return rows_.data() + level * width_; }

  /// Appends element `i` of each line; `line.beside(c)` is the one c columns on. Returns the new totals.
  template <class Line>
  const Value* push(const Line line, int64_t i) {
    const Op op = op_;
    const int top = lowest_bit(i + 1);
    Value* __restrict totals = row(top);
    for (int64_t c = 0; c < width_; ++c) totals[c] = line.beside(c).load(i);
    for (int level = 0; level < top; ++level) {
      const Value* __restrict earlier = row(level);
      for (int64_t c = 0; c < width_; ++c) totals[c] = op(earlier[c], totals[c]);
    }
    return totals;
  }

 private:
  Op op_;
  int64_t width_;
  std::vector<Value> rows_;
};

template <class Op, class Line>
void scan_panel(const Op op, const Line line, int64_t width, int64_t length,
                const typename Op::Value& initial) {
  PanelCarry<Op> carry(op, width, length);
  PanelCarry<Op> prefixes(op, width, length);
  const std::vector<typename Op::Value> initials(width, initial);
  const auto prefix_at = [&](int64_t m) { return m == 0 ? initials.data() : prefixes.row(lowest_bit(m)); };
  for (int64_t i = 0; i < length; ++i) {
    if (i % Panel::kRowsPerPoll == Panel::kRowsPerPoll - 1) InterruptScope::poll();
    const auto* totals = carry.push(line, i);
    const auto* earlier = prefix_at((i + 1) & i);
    const auto* before = prefix_at(i);
    auto* __restrict after = prefixes.row(lowest_bit(i + 1));
    for (int64_t c = 0; c < width; ++c) after[c] = op(earlier[c], totals[c]);
    for (int64_t c = 0; c < width; ++c) line.beside(c).store(i, before[c], after[c]);
  }
}

/// Finds the nested prefixes of N neighbouring lines in registers, from `blocks`, which are smallest first.
template <int N, class Op, class Value>
ISOKERN_INLINE void nest_columns(const Op& op, const Value* const* blocks, int count, int64_t column,
                                 const Value& initial, Value* prefixes) {
  Value sums[N];
  for (int c = 0; c < N; ++c) sums[c] = blocks[0][column + c];
  for (int k = 1; k < count; ++k) {
    for (int c = 0; c < N; ++c) sums[c] = op(blocks[k][column + c], sums[c]);
  }
  for (int c = 0; c < N; ++c) prefixes[column + c] = op(initial, sums[c]);
}

template <Nested Op, class Line>
void scan_panel(const Op op, const Line line, int64_t width, int64_t length,
                const typename Op::Value& initial) {
  using Value = typename Op::Value;
  constexpr int kWide = 16;
  constexpr int kNarrow = 4;
  PanelCarry<Op> carry(op, width, length);
  std::vector<Value> two_rows(2 * width, initial);
  for (int64_t i = 0; i < length; ++i) {
    if (i % Panel::kRowsPerPoll == Panel::kRowsPerPoll - 1) InterruptScope::poll();
    carry.push(line, i);
    const Value* blocks[63];
    int count = 0;
    for (int64_t rest = i + 1; rest != 0; rest &= rest - 1) blocks[count++] = carry.row(lowest_bit(rest));
    const Value* before = two_rows.data() + i % 2 * width;
    Value* after = two_rows.data() + (i + 1) % 2 * width;
    int64_t column = 0;
    for (; column + kWide <= width; column += kWide)
      nest_columns<kWide>(op, blocks, count, column, initial, after);
    for (; column + kNarrow <= width; column += kNarrow)
      nest_columns<kNarrow>(op, blocks, count, column, initial, after);
    for (; column < width; ++column) nest_columns<1>(op, blocks, count, column, initial, after);
    for (int64_t c = 0; c < width; ++c) line.beside(c).store(i, before[c], after[c]);
  }
}

template <class Op, class Line, class Sink>
void reduce_panel(const Op op, const Line line, const Panel& panel, int64_t length, const Sink& sink) {
  PanelCarry<Op> carry(op, panel.width, length);
  for (int64_t i = 0; i < length; ++i) {
    if (i % Panel::kRowsPerPoll == Panel::kRowsPerPoll - 1) InterruptScope::poll();
    carry.push(line, i);
  }
  auto* totals = carry.row(lowest_bit(length));
  for (int64_t rest = length & (length - 1); rest != 0; rest &= rest - 1) {
    const auto* earlier = carry.row(lowest_bit(rest));
    for (int64_t c = 0; c < panel.width; ++c) totals[c] = op(earlier[c], totals[c]);
  }
  for (int64_t c = 0; c < panel.width; ++c) sink(panel.first_line + c, totals[c]);
}

}  // namespace isokern::detail
