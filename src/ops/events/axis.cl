// The AxisRule of axis.hpp, which takes three Quads.
#include "math/wide.cl"

typedef struct {
  u64 first;
  u64 last;
  u64 origin;
  u64 span;
  bool is_usable;  // Neither empty nor too long.
} TimeAxis;

TimeAxis axis_over(Quad ends, Quad lengths, Quad flags, u64 oldest, u64 newest) {
  const u64 window = make64(lengths.x, lengths.y);
  const u64 longest = make64(lengths.z, lengths.w);
  const bool has_window = !is_zero64(window);
  TimeAxis axis;
  axis.first = select(make64(ends.x, ends.y), oldest, flags.x != 0);
  axis.last = select(make64(ends.z, ends.w), newest, flags.y != 0);
  const u64 range = subtract64(axis.last, axis.first);
  axis.is_usable = !signed_less64(axis.last, axis.first) && !(flags.z != 0 && is_zero64(range));
  if (has_window && less64(window, range)) axis.first = subtract64(axis.last, window);
  axis.origin = axis.last;
  axis.span = widen(1);
  if (!is_zero64(longest)) {
    axis.span = select(select(range, widen(1), is_zero64(range)), window, has_window);
    axis.origin = select(axis.first, subtract64(axis.last, window), has_window);
    axis.is_usable = axis.is_usable && !less64(longest, axis.span);
  }
  axis.last = subtract64(axis.last, widen(flags.z));
  return axis;
}
