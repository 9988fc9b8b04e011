// The time axis between two times. axis.hpp explains the arguments.
#if JIT
#include "math/wide.cl"
#endif

typedef struct {
  u64 first;  // The times that count. There are none if the last is before the first.
  u64 last;
  u64 origin;
  u64 span;
  bool is_too_long;
} Axis;

PORTABLE Axis axis_between(u64 first, u64 last, u64 window, u64 longest, bool excludes_last) {
  const bool has_window = !is_zero64(window);
  const bool has_bins = !is_zero64(longest);
  const u64 range = select(subtract64(last, first), widen(0), signed_less64(last, first));
  Axis axis;
  axis.first = select(first, subtract64(last, window), has_window && less64(window, range));
  axis.last = subtract64(last, widen(u32(excludes_last)));
  axis.origin = select(last, select(first, subtract64(last, window), has_window), has_bins);
  axis.span =
      select(widen(1), select(select(range, widen(1), is_zero64(range)), window, has_window), has_bins);
  axis.is_too_long = has_bins && less64(longest, axis.span);
  // No time lies before the first that there is.
  if (signed_less64(last, axis.last)) {
    axis.first = axis.last;
    axis.last = last;
  }
  return axis;
}
