// The dialect's types and primitives in OpenCL C.
#pragma OPENCL FP_CONTRACT OFF

typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef uint2 u64;
typedef uint4 Quad;
typedef float f32;
typedef float2 c64;
typedef volatile uint atomic_u32;

#define u32(value) ((uint)(value))
#define f32(value) ((float)(value))
#define make64(low, high) ((uint2)(low, high))
#define make_quad(x, y, z, w) ((uint4)(x, y, z, w))
#define make_c64(x, y) ((float2)(x, y))

#undef select
#define select(if_false, if_true, condition) ((condition) ? (if_true) : (if_false))

#define multiply_high(a, b) mul_hi((uint)(a), (uint)(b))
#define sync_group() barrier(CLK_LOCAL_MEM_FENCE)
#define atomic_get(address) (*(address))
#define atomic_put(address, value) (*(address) = (value))

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
typedef double2 c128;
#define f64(value) ((double)(value))
#define make_c128(x, y) ((double2)(x, y))
#define add_f64(a, b) as_uint2(as_double(a) + as_double(b))
#endif
