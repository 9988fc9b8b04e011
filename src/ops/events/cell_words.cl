// A cell is a signed low word, then a count of 2^32: a sum that hovers around zero leaves the second alone.
#include "math/wide.cl"

u64 cell_of(u32 low, u32 high) { return add64(widen_signed(low), make64(0, high)); }

// The top bit tells whether adding `amount` made a signed word wrap.
u32 wrap_flag(u32 before, u32 amount) { return (before ^ (before + amount)) & (amount ^ (before + amount)); }

// What the word lost by that, in units of 2^32.
u32 wraps(u32 before, u32 amount) {
  return select(0, select(1, ALL_ONES, amount >= SIGN), wrap_flag(before, amount) >= SIGN);
}

// What goes to the second word, once the first held `before`.
u32 carried(u32 before, u64 amount) { return amount.y + (amount.x >> 31) + wraps(before, amount.x); }
