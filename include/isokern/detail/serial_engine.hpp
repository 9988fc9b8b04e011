#pragma once

#include <cstdint>

#include "isokern/detail/cursor.hpp"
#include "isokern/detail/tuning.hpp"

#pragma GCC visibility push(default)

// Scans and reductions on one thread, of a CPU or a GPU. They are the definition that the other
// engines reproduce.
namespace isokern::detail {

template <int N, class Op, class Line>
ISOKERN_INLINE void load_tree(const Op& op, const Line& line, int64_t first, typename Op::Value (&nodes)[N]) {
  ISOKERN_UNROLL
  for (int j = 0; j < N; ++j) nodes[j] = line.load(first + j);
  sweep_up(op, nodes);
}

template <int N, class Line, class Value>
ISOKERN_INLINE void store_prefixes(const Line& line, int64_t first, const Value (&prefixes)[N + 1]) {
  ISOKERN_UNROLL
  for (int j = 0; j < N; ++j) line.store(first + j, prefixes[j], prefixes[j + 1]);
}

/// Scans N elements. If they end a larger block, `last` is the prefix there.
template <int N, class Op, class Line, class Value = typename Op::Value>
ISOKERN_INLINE void scan_run(const Line& line, int64_t first, Cursor<Op>& cursor, const Value* last) {
  Value elements[N];
  ISOKERN_UNROLL
  for (int j = 0; j < N; ++j) elements[j] = line.load(first + j);
  Value prefixes[N + 1];
  cursor.scan(elements, prefixes);
  if (last != nullptr) prefixes[N] = *last;
  store_prefixes<N>(line, first, prefixes);
}

/// Scans elements [begin, end) onward from `cursor`. `last`, if given, is the prefix at `end`.
template <class Op, class Line>
ISOKERN_FUNCTION void scan_serially(const Line line, int64_t begin, int64_t end, Cursor<Op>& cursor,
                                    const typename Op::Value* last = nullptr) {
  for (int64_t i = begin; i < end;) {
    if (cursor.count() % tuning::engines::kSerialRunElements == 0 &&
        end - i >= tuning::engines::kSerialRunElements) {
      scan_run<tuning::engines::kSerialRunElements>(
          line, i, cursor, i + tuning::engines::kSerialRunElements == end ? last : nullptr);
      i += tuning::engines::kSerialRunElements;
    } else {
      scan_run<1>(line, i, cursor, i + 1 == end ? last : nullptr);
      ++i;
    }
  }
}

/// The total of elements [begin, end), as if the line started at `begin`.
template <class Op, class Line>
ISOKERN_FUNCTION typename Op::Value reduce_serially(const Op& op, const Line line, int64_t begin,
                                                    int64_t end) {
  Carry<typename Op::Value> carry;
  int64_t i = begin;
  for (; end - i >= tuning::engines::kSerialRunElements; i += tuning::engines::kSerialRunElements) {
    typename Op::Value nodes[tuning::engines::kSerialRunElements];
    load_tree(op, line, i, nodes);
    carry.push(op, nodes[tuning::engines::kSerialRunElements - 1], tuning::engines::kSerialRunElements);
  }
  for (; i < end; ++i) carry.push(op, line.load(i), 1);
  return carry.total(op);
}

}  // namespace isokern::detail

#pragma GCC visibility pop
