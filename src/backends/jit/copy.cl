// A copy that the runtime cannot make, or makes slowly, a unit to a thread.
#if UNIT_BYTES == 1
#define Unit u8
#elif UNIT_BYTES == 4
#define Unit u32
#else
#define Unit Quad
#endif

BUFFER(Unit, source);
BUFFER(Unit, destination);
PARAMETER(u32, count);

void copy_units() {
  const u32 index = group_index * THREADS + thread_index;
  if (index < count) destination[index] = source[index];
}
