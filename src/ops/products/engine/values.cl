// The numbers of a product on OpenCL and WebGPU: floats or wrapping integers, of 32 bits or with WIDE of 64.
#include "math/wide.cl"

#if FLOATS && WIDE
#define Value f64
#define ZERO f64(0)
#elif FLOATS
#define Value f32
#define ZERO f32(0)
#elif WIDE
#define Value u64
#define ZERO make64(0, 0)
#else
#define Value u32
#define ZERO u32(0)
#endif

#if FLOATS
Value multiply_add(Value a, Value b, Value sum) { return fma(a, b, sum); }
Value plus(Value a, Value b) { return a + b; }
#elif WIDE
Value multiply_add(Value a, Value b, Value sum) {
  return add64(add64(multiply64(a, b.x), make64(0, a.x * b.y)), sum);
}
Value plus(Value a, Value b) { return add64(a, b); }
#else
Value multiply_add(Value a, Value b, Value sum) { return a * b + sum; }
Value plus(Value a, Value b) { return a + b; }
#endif

// Four values that one instruction loads, where there is one.
#if WIDE
typedef struct {
  Value x;
  Value y;
  Value z;
  Value w;
} Four;
#else
#define Four Quad
#endif

#if FLOATS && !WIDE
u32 packed_value(Value value) { return as_uint(value); }
Value unpacked_value(u32 bits) { return as_float(bits); }
#else
Value packed_value(Value value) { return value; }
Value unpacked_value(Value value) { return value; }
#endif
