// Adds digits to the words of one plane. A place past the plane is another launch's.
#include "math/wide.cl"

BUFFER(u32, places);
BUFFER(u64, digits);
BUFFER(atomic_u32, plane);
PARAMETER(u32, count);

void add_to_plane(u32 place, u64 amount) {
  if (place == ALL_ONES || is_zero64(amount)) return;
  const u32 before = atomic_add(&plane[2 * place], amount.x);
  const u32 high = amount.y + u32(before + amount.x < before);
  if (high != 0) atomic_add(&plane[2 * place + 1], high);
}

// A thread joins the digits that follow each other to one place, as a hot cell's do.
void add_digits() {
  const u32 end = min(count, (group_index + 1) * THREADS * RUN);
  u32 place = ALL_ONES;
  u64 total = widen(0);
  for (u32 i = group_index * THREADS * RUN + thread_index; i < end; i += THREADS) {
    if (places[i] != place) {
      add_to_plane(place, total);
      place = places[i];
      total = widen(0);
    }
    total = add64(total, digits[i]);
  }
  add_to_plane(place, total);
}
