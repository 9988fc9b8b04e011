#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "isokern/detail/serial_engine.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/detail/tuning.hpp"

#pragma GCC visibility push(default)

// Scans on CPU threads, for any operator. A line is cut into blocks that fit the cache.
namespace isokern::detail {

template <int N, class Op, class Line>
void finish_run(const Op& op, const Line line, int64_t first, const Setting<Op>& setting) {
  typename Op::Value nodes[N];
  load_tree(op, line, first, nodes);
  typename Op::Value prefixes[N + 1];
  sweep_down(op, nodes, setting.before, setting.after, prefixes);
  store_prefixes<N>(line, first, prefixes);
}

/// Stores the prefixes of a block that the line's cursor has passed.
template <class Op, class Line>
void finish_block(const Op& op, const Line& line, BlockCover::Block block, Setting<Op>& setting) {
  const int64_t end = block.offset + block.size;
  if constexpr (Nested<Op>) {
    Cursor<Op> cursor(op, setting.initial, setting.earlier);
    scan_serially(line, block.offset, end, cursor);
  } else {
    if (block.size == tuning::engines::kSerialRunElements)
      return finish_run<tuning::engines::kSerialRunElements>(op, line, block.offset, setting);
    if (block.size == 2 * tuning::engines::kSerialRunElements)
      return finish_run<2 * tuning::engines::kSerialRunElements>(op, line, block.offset, setting);
    Carry<typename Op::Value> carry;
    Cursor<Op> cursor(op, setting.before, carry);
    scan_serially(line, block.offset, end, cursor, &setting.after);
  }
}

/// Scans `length` elements. Each block is read from memory once: a thread that is free totals it, waits for
/// its turn at the cursor, and finishes it from the cache.
template <class Op, class Line>
void scan_line(int threads, const Op& op, const Line& line, int64_t length) {
  const BlockCover cover{0, length, tuning::engines::kCpuBlockElements};
  const int64_t blocks = cover.count();
  Carry<typename Op::Value> carry;
  std::optional<Cursor<Op>> cursor;
  with_standard_floats([&] { cursor.emplace(op, op.identity(), carry); });
  Turns turns;
  std::atomic<int64_t> next{0};
  for_each_task(threads, threads, [&](int64_t, int) {
    try {
      for (int64_t index = next++; index < blocks; index = next++) {
        const BlockCover::Block block = cover[index];
        if (block.size == tuning::engines::kCpuBlockElements) InterruptScope::poll();
        const auto total = reduce_serially(op, line, block.offset, block.offset + block.size);
        if (!turns.wait(index)) return;
        Setting<Op> setting = cursor->pass(total, block.size);
        turns.pass();
        finish_block(op, line, block, setting);
      }
    } catch (...) {
      turns.abandon();
      throw;
    }
  });
}

}  // namespace isokern::detail

#pragma GCC visibility pop
