#pragma once

#include <cstdint>

#include "isokern/detail/portability.hpp"

#pragma GCC visibility push(default)

// The one order in which every device combines elements.
//
// A *block* is 2^k elements that start at a multiple of 2^k. Its total is op(left half, right half).
// The first m elements are the blocks that the set bits of m name, largest first: B1, B2, ... Bj.
//
//   reduction:     total(m)  = op(B1, op(B2, ... Bj)), which is the total of a block padded with the identity
//   nested scan:   prefix(m) = op(initial, total(m))
//   chained scan:  prefix(m) = op(... op(op(initial, B1), B2) ..., Bj)
//
// Sums of floats are nested, so that they never fall on non-negative terms. That costs an operation for each
// set bit of m. All other scans are chained, which costs two operations an element.
//
// No tile size appears here, so a back end may cut the work into any blocks that suit it.
//
// An operator has a type `Value`, an associative `operator()(earlier, later)` and `identity()`. The
// identity must leave every value unchanged bit for bit; see Unpadded for operators that have none.
//
// A *line* is what is scanned. It has `Value load(i)` and, for scans, `store(i, before, after)`, which
// is called once for each element with its exclusive and inclusive prefix. A batch has `line(index)`.
namespace isokern::detail {

template <class Op>
concept Nested = requires { requires Op::kNested; };

/// Turns elements into a tree in place: `nodes[j]` becomes the total of the largest block that ends at j.
template <class Op, class Value, int N>
ISOKERN_INLINE void sweep_up(const Op& op, Value (&nodes)[N]) {
  ISOKERN_UNROLL
  for (int half = 1; half < N; half *= 2) {
    ISOKERN_UNROLL
    for (int j = 2 * half - 1; j < N; j += 2 * half) nodes[j] = op(nodes[j - half], nodes[j]);
  }
}

/// The prefixes inside a block, from its tree and the prefixes at its two ends.
template <class Op, class Value, int N>
ISOKERN_INLINE void sweep_down(const Op& op, const Value (&nodes)[N], const Value& before, const Value& after,
                               Value (&prefixes)[N + 1]) {
  prefixes[0] = before;
  ISOKERN_UNROLL
  for (int m = 1; m < N; ++m) prefixes[m] = op(prefixes[m & (m - 1)], nodes[m - 1]);
  prefixes[N] = after;
}

/// Turns the elements of a block into their nested, inclusive prefixes (Sklansky's network).
template <class Op, class Value, int N>
ISOKERN_INLINE void nest_within(const Op& op, Value (&values)[N]) {
  ISOKERN_UNROLL
  for (int half = 1; half < N; half *= 2) {
    ISOKERN_UNROLL
    for (int j = half; j < N; ++j) {
      if ((j & half) != 0) values[j] = op(values[(j & -half) - 1], values[j]);
    }
  }
}

template <class Op, class Value, int N>
ISOKERN_INLINE void prepend(const Op& op, const Value earlier, Value (&values)[N]) {
  ISOKERN_UNROLL
  for (int j = 0; j < N; ++j) values[j] = op(earlier, values[j]);
}

/// All that is needed to continue after `count` elements. All zero bytes are the state at the start.
template <class Value>
struct Carry {
  int64_t count = 0;
  Value totals[63];  ///< Of the block of 2^k elements, where bit k of `count` is set.

  /// Appends a block of `size` elements; `count` is a multiple of `size`.
  template <class Op>
  ISOKERN_INLINE void push(const Op& op, Value total, int64_t size) {
    int level = lowest_bit(size);
    for (; (count >> level & 1) != 0; ++level) total = op(totals[level], total);
    totals[level] = total;
    count += size;
  }

  template <class Op>
  ISOKERN_FUNCTION Value total(const Op& op) const {
    if (count == 0) return op.identity();
    Value result = totals[lowest_bit(count)];
    for (int64_t rest = count & (count - 1); rest != 0; rest &= rest - 1) {
      result = op(totals[lowest_bit(rest)], result);
    }
    return result;
  }

  /// Turns the nested prefixes within the next block into those of the whole line.
  template <class Op, int N>
  ISOKERN_INLINE void nest(const Op& op, Value (&values)[N]) const {
    for (int64_t rest = count; rest != 0; rest &= rest - 1) prepend(op, totals[lowest_bit(rest)], values);
  }
};

/// The elements from position `first` to `end`, cut into the fewest blocks of at most `largest`.
struct BlockCover {
  int64_t first;
  int64_t end;
  int64_t largest;  ///< A power of two.

  struct Block {
    int64_t offset;  ///< From `first`.
    int64_t size;
  };

  /// The size of the block that starts at `position`, which is before `end`.
  ISOKERN_FUNCTION int64_t size_at(int64_t position) const {
    const int aligned = lowest_bit(position | largest);
    const int fitting = highest_bit(end - position);
    return int64_t{1} << (aligned < fitting ? aligned : fitting);
  }

  ISOKERN_FUNCTION int64_t count() const {
    int64_t blocks = 0;
    for (int64_t position = first; position < end;) {
      const int64_t size = size_at(position);
      const int64_t run = run_at(position, size);
      blocks += run;
      position += run * size;
    }
    return blocks;
  }

  ISOKERN_FUNCTION Block operator[](int64_t index) const {
    for (int64_t position = first;;) {
      const int64_t size = size_at(position);
      const int64_t run = run_at(position, size);
      if (index < run) return {position + index * size - first, size};
      index -= run;
      position += run * size;
    }
  }

 private:
  ISOKERN_FUNCTION int64_t run_at(int64_t position, int64_t size) const {
    return size == largest ? (end - position) >> lowest_bit(size) : 1;
  }
};

/// Gives an operator an identity that it never sees: it is called on real elements alone.
template <class Op>
struct Unpadded {
  struct Value {
    typename Op::Value value;
    bool present;
  };

  Op op;

  ISOKERN_FUNCTION Value identity() const { return {}; }
  ISOKERN_FUNCTION Value operator()(const Value& earlier, const Value& later) const {
    if (earlier.present && later.present) return {op(earlier.value, later.value), true};
    return earlier.present ? earlier : later;
  }
};

/// The lines of a C-ordered array along one axis: the extents before it, its own, and those after it.
struct BatchShape {
  int64_t outer = 1;
  int64_t length = 0;
  int64_t inner = 1;

  ISOKERN_FUNCTION int64_t lines() const { return outer * inner; }
  /// Where a line starts; its elements are `inner` apart.
  ISOKERN_FUNCTION int64_t start(int64_t line) const {
    return inner == 1 ? line * length : line / inner * length * inner + line % inner;
  }
};

}  // namespace isokern::detail

#pragma GCC visibility pop
