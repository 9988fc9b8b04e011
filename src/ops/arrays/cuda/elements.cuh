#pragma once

#include <cstdint>
#include <type_traits>

#include "core/dtypes.hpp"
#include "isokern/detail/cuda_launch.cuh"
#include "math/dialect.hpp"

namespace isokern::detail {

/// Whether elements have the working type's bits. Signed and unsigned integers have the same sums.
inline bool is_native(DType dtype, DType working) {
  return itemsize(dtype) == itemsize(working) && is_float(dtype) == is_float(working);
}

/// An array whose dtype is data, so that one kernel serves them all. It converts to and from the working type
/// `T` as ArrayOperands says, and looks at the dtype once for a batch, whose loads therefore overlap.
class Elements {
 public:
  Elements() = default;
  Elements(const void* data, DType dtype, DType working)
      : data_(static_cast<char*>(const_cast<void*>(data))),
        bytes_(static_cast<int>(itemsize(dtype))),
        dtype_(dtype),
        is_native_(detail::is_native(dtype, working)),
        is_float_(is_float(dtype)),
        sign_bit_(is_signed(dtype) && bytes_ < 8 ? 1U << (8 * bytes_ - 1) : 0) {}

  ISOKERN_FUNCTION bool exists() const { return data_ != nullptr; }
  ISOKERN_FUNCTION bool is_native() const { return is_native_; }

  ISOKERN_FUNCTION int bytes() const { return bytes_; }
  __device__ char* at(int64_t offset) const { return data_ + offset * bytes_; }

  /// Only the first `count` addresses have an element. The other values are 0.
  template <class T, int N>
  __device__ __forceinline__ void load(char* const (&addresses)[N], int count, T (&values)[N]) const {
    if (bytes_ == 8) {
      uint64_t words[N];
      read<uint64_t>(addresses, count, words);
      return convert(words, values);
    }
    uint32_t words[N];
    if (bytes_ == 4) {
      read<uint32_t>(addresses, count, words);
    } else if (bytes_ == 2) {
      read<uint16_t>(addresses, count, words);
    } else {
      read<uint8_t>(addresses, count, words);
    }
    convert(words, values);
  }

  template <class T, int N>
  __device__ __forceinline__ void store(char* const (&addresses)[N], int count, const T (&values)[N]) const {
    const auto bits = [&](int j) { return bit_cast<BitsOf<T>>(values[j]); };
    if (sizeof(T) == 8 || is_native_) return write<BitsOf<T>>(addresses, count, bits);
    if constexpr (std::is_same_v<T, float>) {
      write<uint16_t>(addresses, count, [&](int j) {
        return dtype_ == DType::float16 ? dialect::round_to_float16(bits(j))
                                        : dialect::round_to_bfloat16(bits(j));
      });
    } else if (bytes_ == 2) {
      write<uint16_t>(addresses, count, bits);
    } else {
      write<uint8_t>(addresses, count, bits);
    }
  }

  /// The value of an integer of up to 32 bits. Any byte but 0 is true.
  __device__ int64_t integer_of(uint32_t word) const {
    return int64_t{::min(word, dtype_ == DType::boolean ? 1 : UINT32_MAX) ^ sign_bit_} - sign_bit_;
  }

  /// For elements of up to 32 bits.
  template <class T, int N>
  __device__ __forceinline__ void convert(uint32_t (&words)[N], T (&values)[N]) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (dtype_ == DType::float16) map(words, words, [](uint32_t word) { return widen_float16(word); });
      if (dtype_ == DType::bfloat16)
        map(words, words, [](uint32_t word) { return dialect::widen_bfloat16(word); });
      if (is_float_) return map(words, values, [](uint32_t word) { return bit_cast<float>(word); });
    }
    map(words, values, [&](uint32_t word) { return integer_of(word); });
  }

 private:
  template <class Stored, class Word, int N>
  __device__ __forceinline__ void read(char* const (&addresses)[N], int count, Word (&words)[N]) const {
    ISOKERN_UNROLL
    for (int j = 0; j < N; ++j) words[j] = j < count ? *reinterpret_cast<Stored*>(addresses[j]) : 0;
  }

  template <class Stored, int N, class Bits>
  __device__ __forceinline__ void write(char* const (&addresses)[N], int count, const Bits& bits) const {
    ISOKERN_UNROLL
    for (int j = 0; j < N; ++j) {
      const auto stored = static_cast<Stored>(bits(j));
      if (j < count) *reinterpret_cast<Stored*>(addresses[j]) = stored;
    }
  }

  template <class Word, class T, int N, class Rule>
  __device__ __forceinline__ static void map(const Word (&words)[N], T (&values)[N], const Rule& rule) {
    ISOKERN_UNROLL
    for (int j = 0; j < N; ++j) values[j] = static_cast<T>(rule(words[j]));
  }

  template <class T, int N>
  __device__ __forceinline__ void convert(const uint64_t (&words)[N], T (&values)[N]) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (is_float_) return map(words, values, [](uint64_t word) { return bit_cast<double>(word); });
      if (dtype_ == DType::int64)
        return map(words, values, [](uint64_t word) { return static_cast<int64_t>(word); });
    }
    map(words, values, [](uint64_t word) { return word; });
  }

  __device__ static uint32_t widen_float16(uint32_t word) {
#ifdef __CUDA_ARCH__
    asm("cvt.f32.f16 %0, %1;" : "=r"(word) : "h"(static_cast<uint16_t>(word)));
    return word;
#else
    return dialect::widen_float16(word);
#endif
  }

  char* data_ = nullptr;
  int bytes_ = 0;
  DType dtype_{};
  bool is_native_ = false;
  bool is_float_ = false;
  uint32_t sign_bit_ = 0;
};

}  // namespace isokern::detail
