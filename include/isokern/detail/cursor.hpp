#pragma once

#include "isokern/detail/tree.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {

/// A scan's way along a line. It keeps the prefixes of its Carry at hand.
template <class Op>
class Cursor {
 public:
  using Value = typename Op::Value;

  /// What a block needs of the line in order to find its own prefixes.
  struct Setting {
    Value before;
    Value after;
  };

  ISOKERN_FUNCTION Cursor(const Op& op, const Value& initial, Carry<Value>& carry)
      : op_(op), carry_(carry), initial_(initial), prefix_(initial) {
    for (int64_t rest = carry.count; rest != 0;) {
      const int level = highest_bit(rest);
      prefixes_[level] = prefix_ = op(prefix_, carry.totals[level]);
      rest -= int64_t{1} << level;
    }
  }

  ISOKERN_FUNCTION int64_t count() const { return carry_.count; }

  /// Moves past a block.
  ISOKERN_INLINE Setting pass(const Value& total, int64_t size) {
    const Value before = prefix_;
    carry_.push(op_, total, size);
    const int level = lowest_bit(carry_.count);
    const int64_t rest = carry_.count & (carry_.count - 1);
    prefixes_[level] = prefix_ =
        op_(rest != 0 ? prefixes_[lowest_bit(rest)] : initial_, carry_.totals[level]);
    return {before, prefix_};
  }

  /// Moves past a block of N elements, and gives the prefixes around each. The elements are used up.
  template <int N>
  ISOKERN_INLINE void scan(Value (&elements)[N], Value (&prefixes)[N + 1]) {
    sweep_up(op_, elements);
    const Setting setting = pass(elements[N - 1], N);
    sweep_down(op_, elements, setting.before, setting.after, prefixes);
  }

 private:
  Op op_;
  Carry<Value>& carry_;
  Value initial_;
  Value prefix_;
  Value prefixes_[63];
};

template <Nested Op>
class Cursor<Op> {
 public:
  using Value = typename Op::Value;

  struct Setting {
    Value initial;
    Value before;
    Carry<Value> earlier;
  };

  ISOKERN_FUNCTION Cursor(const Op& op, const Value& initial, Carry<Value>& carry)
      : op_(op), carry_(carry), initial_(initial), prefix_(op(initial, carry.total(op))) {}

  ISOKERN_FUNCTION int64_t count() const { return carry_.count; }

  ISOKERN_INLINE Setting pass(const Value& total, int64_t size) {
    Setting setting;
    setting.initial = initial_;
    setting.before = prefix_;
    setting.earlier.count = carry_.count;
    for (int64_t rest = carry_.count; rest != 0; rest &= rest - 1)
      setting.earlier.totals[lowest_bit(rest)] = carry_.totals[lowest_bit(rest)];
    carry_.push(op_, total, size);
    prefix_ = op_(initial_, carry_.total(op_));
    return setting;
  }

  template <int N>
  ISOKERN_INLINE void scan(Value (&elements)[N], Value (&prefixes)[N + 1]) {
    nest_within(op_, elements);
    const Value total = elements[N - 1];
    carry_.nest(op_, elements);
    prepend(op_, initial_, elements);
    carry_.push(op_, total, N);
    prefixes[0] = prefix_;
    ISOKERN_UNROLL
    for (int j = 0; j < N; ++j) prefixes[j + 1] = elements[j];
    prefix_ = elements[N - 1];
  }

 private:
  Op op_;
  Carry<Value>& carry_;
  Value initial_;
  Value prefix_;
};

template <class Op>
using Setting = typename Cursor<Op>::Setting;

}  // namespace isokern::detail

#pragma GCC visibility pop
