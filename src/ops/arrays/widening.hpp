#pragma once

#include <cstdint>

#include "ops/arrays/lines.hpp"

// Sums that read narrow integers and add in 64 bits. The input's dtype is data, so one kernel serves them
// all.
namespace isokern::detail {

/// How an integer of up to 32 bits is read. Of 64 bits it is the upper half, which exact sums need.
struct NarrowInteger {
  int bytes;
  int spacing;  ///< The bytes from one element to the next.
  uint32_t most;
  uint32_t sign_bit;

  explicit NarrowInteger(DType dtype)
      : bytes(itemsize(dtype) < 4 ? static_cast<int>(itemsize(dtype)) : 4),
        spacing(static_cast<int>(itemsize(dtype))),
        // Any byte but 0 is true.
        most(dtype == DType::boolean ? 1 : UINT32_MAX),
        sign_bit(is_signed(dtype) ? 1U << (8 * bytes - 1) : 0) {}

  /// The value plus `sign_bit`, which is never negative.
  ISOKERN_INLINE uint32_t biased(uint32_t bits) const { return (bits < most ? bits : most) ^ sign_bit; }
  ISOKERN_INLINE uint64_t widened(uint32_t bits) const { return uint64_t{biased(bits)} - sign_bit; }
};

/// ArrayLine for such sums. A CUDA thread moves `Run` elements at a time.
template <int Run>
struct WideningLine {
  static constexpr int kRun = Run;

  NarrowInteger integer;
  const char* input;
  uint64_t* output;
  int64_t stride;
  bool exclusive;

  ISOKERN_INLINE const char* address(int64_t i) const { return input + i * (stride * integer.spacing); }

  ISOKERN_INLINE uint64_t load(int64_t i) const {
    const void* at = address(i);
    if (integer.bytes == 4) return integer.widened(*static_cast<const uint32_t*>(at));
    return integer.widened(integer.bytes == 2 ? *static_cast<const uint16_t*>(at)
                                              : *static_cast<const uint8_t*>(at));
  }
  ISOKERN_INLINE void store(int64_t i, uint64_t before, uint64_t after) const {
    output[i * stride] = exclusive ? before : after;
  }

  ISOKERN_INLINE WideningLine beside(int64_t offset) const {
    return {integer, input + offset * integer.spacing, output == nullptr ? output : output + offset, stride,
            exclusive};
  }

#ifdef __CUDACC__
  static_assert(Run == 2 || Run == 4);

  __device__ bool is_packed(int64_t i) const {
    return stride == 1 && integer.spacing == integer.bytes &&
           (reinterpret_cast<uintptr_t>(address(i)) & (Run * integer.bytes - 1)) == 0 &&
           (output == nullptr || reinterpret_cast<uintptr_t>(output + i) % 16 == 0);
  }

  /// The width is chosen once for all rows, so that their loads overlap.
  template <int Rows>
  __device__ __forceinline__ void load_rows(int64_t i, int64_t apart, uint64_t (&runs)[Rows][Run]) const {
    if (integer.bytes == 4) return load_words<uint32_t>(i, apart, runs);
    if (integer.bytes == 2) return load_words<uint16_t>(i, apart, runs);
    load_words<uint8_t>(i, apart, runs);
  }

  template <class Word, int Rows>
  __device__ __forceinline__ void load_words(int64_t i, int64_t apart, uint64_t (&runs)[Rows][Run]) const {
    struct alignas(Run * sizeof(Word)) Words {
      Word word[Run];
    };
    ISOKERN_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const Words words = *reinterpret_cast<const Words*>(input + (i + row * apart) * sizeof(Word));
      ISOKERN_UNROLL
      for (int j = 0; j < Run; ++j) runs[row][j] = integer.widened(words.word[j]);
    }
  }

  __device__ __forceinline__ void store_run(int64_t i, const uint64_t (&prefixes)[Run + 1]) const {
    static_assert(Run == 2);
    __stcs(reinterpret_cast<ulonglong2*>(output + i),
           exclusive ? make_ulonglong2(prefixes[0], prefixes[1]) : make_ulonglong2(prefixes[1], prefixes[2]));
  }
#endif
};

template <int Run>
struct WideningBatch {
  WideningLine<Run> first_line;
  BatchShape shape;

  /// A reduction stores nothing, and leaves `output` null.
  explicit WideningBatch(const ArrayOperands& operands, void* output = nullptr)
      : first_line{NarrowInteger(operands.input_dtype), static_cast<const char*>(operands.input),
                   static_cast<uint64_t*>(output), operands.shape.inner, operands.exclusive},
        shape(operands.shape) {
    first_line.input += first_line.integer.spacing - first_line.integer.bytes;
  }

  uint64_t initial(const Add<uint64_t>& /*op*/, const ArrayOperands& operands) const {
    return operands.initial_bits;
  }

  ISOKERN_INLINE WideningLine<Run> line(int64_t index) const { return first_line.beside(shape.start(index)); }
};

/// A scan's threads store 16 bytes at a time, and a reduction's load as many.
using WideningScanBatch = WideningBatch<2>;
using WideningReduceBatch = WideningBatch<4>;

}  // namespace isokern::detail
