#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "isokern/detail/serial_engine.hpp"
#include "isokern/detail/threads.hpp"

// Scans and reductions on CPU threads, for any operator. A line is cut into blocks that fit the
// cache, and a *worker* (one to a thread) does the arithmetic on a block; SerialWorker shows its form.
namespace isokern::detail {

inline constexpr int64_t kCpuBlock = 1 << 14;

/// The fewest elements for which another thread pays.
inline constexpr int64_t kCpuGrain = 1 << 16;

/// Lines shorter than this are not worth cutting into blocks.
inline constexpr int64_t kCpuShortLine = 64;

using Block = BlockCover::Block;

template <class Op>
struct SerialWorker {
  using Value = typename Op::Value;

  Op op;

  template <class Line>
  Value total(const Line& line, Block block) const {
    return reduce_serially(op, line, block.offset, block.offset + block.size);
  }

  /// The same, where `finish` follows. This thread's next block is `upcoming`, for prefetching.
  template <class Line>
  Value start(const Line& line, Block block, Block /*upcoming*/) const {
    return total(line, block);
  }

  /// Stores the block's prefixes.
  template <class Line>
  void finish(const Line& line, Block block, const Value& before, const Value& after) const {
    if (block.size == kSerialRun) return finish_run<kSerialRun>(line, block.offset, before, after);
    if (block.size == 2 * kSerialRun) return finish_run<2 * kSerialRun>(line, block.offset, before, after);
    Carry<Value> carry;
    Cursor<Op> cursor(op, before, carry);
    scan_serially(op, line, block.offset, block.offset + block.size, cursor, &after);
  }

  template <int N, class Line>
  void finish_run(const Line line, int64_t first, const Value& before, const Value& after) const {
    Value nodes[N];
    load_tree(op, line, first, nodes);
    store_prefixes(op, line, first, nodes, before, after);
  }
};

/// One thread's part of a scan: every `size`-th block. Each block is read from memory once: it is
/// totalled, waits for its turn at the cursor, and is finished from the cache.
template <class Op, class Line, class Worker>
void scan_share(const Line& line, const BlockCover& cover, Cursor<Op>& cursor, Turns& turns, Worker& worker,
                int rank, int size) {
  const int64_t blocks = cover.count();
  Block upcoming = rank < blocks ? cover[rank] : Block{};
  for (int64_t index = rank; index < blocks; index += size) {
    const Block block = upcoming;
    upcoming = index + size < blocks ? cover[index + size] : Block{};
    if (block.size == kCpuBlock) InterruptScope::poll();
    const auto total = worker.start(line, block, upcoming);
    if (size > 1 && !turns.wait(index)) return;
    const auto before = cursor.prefix();
    cursor.push(total, block.size);
    const auto after = cursor.prefix();
    if (size > 1) turns.pass();
    worker.finish(line, block, before, after);
  }
}

/// Scans `length` elements onward from `carry`, and advances it.
template <class Op, class Line, class Worker>
void scan_line(int threads, const Op& op, const Line& line, int64_t length, const typename Op::Value& initial,
               Carry<typename Op::Value>& carry, const Worker& prototype) {
  const BlockCover cover{carry.count, carry.count + length, kCpuBlock};
  std::optional<Cursor<Op>> cursor;
  with_standard_floats([&] { cursor.emplace(op, initial, carry); });
  Turns turns;
  run_gang(threads, [&](int rank, int size) {
    try {
      Worker worker = prototype;
      scan_share(line, cover, *cursor, turns, worker, rank, size);
    } catch (...) {
      turns.abandon();
      throw;
    }
  });
}

/// Appends `length` elements to `carry`, and returns the total of all that it holds.
template <class Op, class Line, class Worker>
auto reduce_line(int threads, const Op& op, const Line& line, int64_t length,
                 Carry<typename Op::Value>& carry, const Worker& worker) {
  using Value = typename Op::Value;
  struct Part {
    Value total;
    int64_t size;
  };
  constexpr int64_t kBlocksPerTask = 16;
  const BlockCover cover{carry.count, carry.count + length, kCpuBlock};
  std::vector<Part> parts(cover.count());
  const int64_t step = std::clamp<int64_t>(std::ssize(parts) / (4 * threads), 1, kBlocksPerTask);
  for_each_task(threads, ceil_div(std::ssize(parts), step), [&](int64_t task, int) {
    for (int64_t index = task * step; index < std::min((task + 1) * step, std::ssize(parts)); ++index) {
      const Block block = cover[index];
      parts[index] = {worker.total(line, block), block.size};
    }
  });
  Value total{};
  with_standard_floats([&] {
    for (const Part& part : parts) carry.push(op, part.total, part.size);
    total = carry.total(op);
  });
  return total;
}

/// Calls `body(first, end)` for groups of lines, each group on one thread.
template <class Body>
void for_each_line_group(int threads, const BatchShape& shape, const Body& body) {
  const int64_t group = ceil_div(kCpuGrain, std::max<int64_t>(shape.length, 1));
  for_each_task(threads, ceil_div(shape.lines(), group),
                [&](int64_t task, int) { body(task * group, std::min((task + 1) * group, shape.lines())); });
}

/// Whether threads should share each line, rather than take whole ones.
inline bool splits_lines(int threads, const BatchShape& shape) {
  return threads > 1 && shape.lines() < 4 * int64_t{threads} && shape.length >= threads * kCpuGrain;
}

/// Neighbouring lines of a batch with `inner > 1`, which advance together so that memory is read in order.
struct Panel {
  static constexpr int64_t kNarrowest = 8;
  static constexpr int64_t kWidest = 512;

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
    if (i % kCpuBlock == kCpuBlock - 1) InterruptScope::poll();
    const auto* totals = carry.push(line, i);
    const auto* earlier = prefix_at((i + 1) & i);
    const auto* before = prefix_at(i);
    auto* __restrict after = prefixes.row(lowest_bit(i + 1));
    for (int64_t c = 0; c < width; ++c) after[c] = op(earlier[c], totals[c]);
    for (int64_t c = 0; c < width; ++c) line.beside(c).store(i, before[c], after[c]);
  }
}

template <class Op, class Line, class Sink>
void reduce_panel(const Op op, const Line line, const Panel& panel, int64_t length, const Sink& sink) {
  PanelCarry<Op> carry(op, panel.width, length);
  for (int64_t i = 0; i < length; ++i) {
    if (i % kCpuBlock == kCpuBlock - 1) InterruptScope::poll();
    carry.push(line, i);
  }
  auto* totals = carry.row(lowest_bit(length));
  for (int64_t rest = length & (length - 1); rest != 0; rest &= rest - 1) {
    const auto* earlier = carry.row(lowest_bit(rest));
    for (int64_t c = 0; c < panel.width; ++c) totals[c] = op(earlier[c], totals[c]);
  }
  for (int64_t c = 0; c < panel.width; ++c) sink(panel.first_line + c, totals[c]);
}

/// Scans each line of a batch from its start. No extent is 0.
template <class Op, class Batch, class Worker>
void cpu_scan(const Device& device, const Op& op, const Batch& batch, const BatchShape& shape,
              const typename Op::Value& initial, const Worker& prototype) {
  using Value = typename Op::Value;
  const int threads = threads_for(device, shape.lines() * shape.length, kCpuGrain);
  if constexpr (requires { batch.line(0).beside(0); }) {
    if (shape.inner >= Panel::kNarrowest) {
      return for_each_panel(threads, shape, [&](const Panel& panel) {
        scan_panel(op, batch.line(panel.first_line), panel.width, shape.length, initial);
      });
    }
  }
  if (splits_lines(threads, shape)) {
    for (int64_t index = 0; index < shape.lines(); ++index) {
      Carry<Value> carry;
      scan_line(threads, op, batch.line(index), shape.length, initial, carry, prototype);
    }
    return;
  }
  for_each_line_group(threads, shape, [&](int64_t first, int64_t end) {
    Worker worker = prototype;
    Turns unused;
    for (int64_t index = first; index < end; ++index) {
      Carry<Value> carry;
      Cursor<Op> cursor(op, initial, carry);
      if (shape.length < kCpuShortLine) {
        scan_serially(op, batch.line(index), 0, shape.length, cursor);
      } else {
        scan_share(batch.line(index), {0, shape.length, kCpuBlock}, cursor, unused, worker, 0, 1);
      }
    }
  });
}

/// Calls `sink(line, total)` for each line of a batch. No extent is 0.
template <class Op, class Batch, class Sink, class Worker>
void cpu_reduce(const Device& device, const Op& op, const Batch& batch, const BatchShape& shape,
                const Sink& sink, const Worker& worker) {
  using Value = typename Op::Value;
  const int threads = threads_for(device, shape.lines() * shape.length, kCpuGrain);
  if constexpr (requires { batch.line(0).beside(0); }) {
    if (shape.inner >= Panel::kNarrowest) {
      return for_each_panel(threads, shape, [&](const Panel& panel) {
        reduce_panel(op, batch.line(panel.first_line), panel, shape.length, sink);
      });
    }
  }
  if (splits_lines(threads, shape)) {
    for (int64_t index = 0; index < shape.lines(); ++index) {
      Carry<Value> carry;
      sink(index, reduce_line(threads, op, batch.line(index), shape.length, carry, worker));
    }
    return;
  }
  for_each_line_group(threads, shape, [&](int64_t first, int64_t end) {
    const BlockCover cover{0, shape.length, kCpuBlock};
    for (int64_t index = first; index < end; ++index) {
      const auto line = batch.line(index);
      Carry<Value> carry;
      while (carry.count < shape.length) {
        const Block block{carry.count, cover.size_at(carry.count)};
        if (block.size == kCpuBlock) InterruptScope::poll();
        carry.push(op, worker.total(line, block), block.size);
      }
      sink(index, carry.total(op));
    }
  });
}

}  // namespace isokern::detail
