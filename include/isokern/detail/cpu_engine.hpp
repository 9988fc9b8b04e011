#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "isokern/detail/cpu_panels.hpp"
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
  void finish(const Line& line, Block block, Setting<Op>& setting) const {
    const int64_t end = block.offset + block.size;
    if constexpr (Nested<Op>) {
      Cursor<Op> cursor(op, setting.initial, setting.earlier);
      scan_serially(line, block.offset, end, cursor);
    } else {
      if (block.size == kSerialRun) return finish_run<kSerialRun>(line, block.offset, setting);
      if (block.size == 2 * kSerialRun) return finish_run<2 * kSerialRun>(line, block.offset, setting);
      Carry<Value> carry;
      Cursor<Op> cursor(op, setting.before, carry);
      scan_serially(line, block.offset, end, cursor, &setting.after);
    }
  }

  template <int N, class Line>
  void finish_run(const Line line, int64_t first, const Setting<Op>& setting) const {
    Value nodes[N];
    load_tree(op, line, first, nodes);
    Value prefixes[N + 1];
    sweep_down(op, nodes, setting.before, setting.after, prefixes);
    store_prefixes<N>(line, first, prefixes);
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
    Setting<Op> setting = cursor.pass(total, block.size);
    if (size > 1) turns.pass();
    worker.finish(line, block, setting);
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
        scan_serially(batch.line(index), 0, shape.length, cursor);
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
