#pragma once

#include <bit>
#include <cstdint>
#include <tuple>

#include "ops/arrays/cuda/elements.cuh"
#include "ops/arrays/cuda/offsets.cuh"

// Lines that the engines of cuda_scan.cuh and cuda_reduce.cuh can move 16 bytes at a time, with no tile in
// shared memory. Each element is touched once, so loads and stores ask the cache not to keep it.
namespace isokern::detail {

/// Whether runs of `run` elements of `bytes` each are aligned and without gaps.
inline bool has_packed_lines(const ArrayOperands& operands, const void* data, WalkSide side, int64_t bytes,
                             int64_t run) {
  const Walk::Axis& lines = operands.lines.axes[0];
  const int64_t pitch = lines.extent == 1 ? 0 : lines.*side * bytes;
  return operands.lines.rank == 1 && operands.along.rank == 1 && operands.along.axes[0].*side == 1 &&
         (reinterpret_cast<uintptr_t>(data) | pitch) % (run * bytes) == 0;
}

template <size_t Bytes>
using WordOf = std::tuple_element_t<std::bit_width(Bytes) - 2, std::tuple<uint16_t, uint32_t, uint2, uint4>>;

template <class T, int Count = 16 / sizeof(T)>
struct PackedRun {
  static constexpr int kCount = Count;
  T elements[Count];

  __device__ __forceinline__ static PackedRun at(const T* first) {
    return bit_cast<PackedRun>(__ldcs(reinterpret_cast<const WordOf<Count * sizeof(T)>*>(first)));
  }
};

/// A batch of such lines, and its first line.
template <class T>
struct PackedInput {
  static constexpr int kRun = PackedRun<T>::kCount;

  const T* input;
  int64_t pitch;

  static bool suits(const ArrayOperands& operands) {
    return is_native(operands.input_dtype, operands.dtype) &&
           has_packed_lines(operands, operands.input, kInput, sizeof(T), kRun);
  }

  explicit PackedInput(const ArrayOperands& operands)
      : input(static_cast<const T*>(operands.input)), pitch(operands.lines.axes[0].input) {}

  __device__ PackedInput line(int64_t index) const {
    PackedInput line = *this;
    line.input += index * pitch;
    return line;
  }

  __device__ static bool is_packed(int64_t i) { return i % kRun == 0; }
  __device__ T load(int64_t i) const { return input[i]; }
  __device__ __forceinline__ void load_run(int64_t i, T (&run)[kRun]) const {
    const auto loaded = PackedRun<T>::at(input + i);
    ISOKERN_UNROLL
    for (int j = 0; j < kRun; ++j) run[j] = loaded.elements[j];
  }
};

}  // namespace isokern::detail
