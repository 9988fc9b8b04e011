#pragma once

#include <cstdint>

#include "ops/arrays/cuda/elements.cuh"
#include "ops/arrays/cuda/offsets.cuh"

// Lines that the engines of cuda_scan.cuh and cuda_reduce.cuh can move 16 bytes at a time, with no tile in
// shared memory. Each element is touched once, so loads and stores ask the cache not to keep it.
namespace isokern::detail {

inline bool has_packed_lines(const ArrayOperands& operands, const void* data, DType dtype, WalkSide side) {
  const Walk::Axis& lines = operands.lines.axes[0];
  const int64_t pitch = lines.extent == 1 ? 0 : lines.*side * itemsize(dtype);
  return Elements(data, dtype, operands.dtype).is_native() && operands.lines.rank == 1 &&
         operands.along.rank == 1 && operands.along.axes[0].*side == 1 &&
         (reinterpret_cast<uintptr_t>(data) | pitch) % 16 == 0;
}

template <class T>
struct PackedRun {
  static constexpr int kCount = 16 / sizeof(T);
  T elements[kCount];

  __device__ __forceinline__ static PackedRun at(const T* first) {
    return bit_cast<PackedRun>(__ldcs(reinterpret_cast<const uint4*>(first)));
  }
};

/// A batch of such lines, and its first line.
template <class T>
struct PackedInput {
  static constexpr int kRun = PackedRun<T>::kCount;

  const T* input;
  int64_t pitch;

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

/// The same with the output of a scan.
template <class T>
struct PackedScan : PackedInput<T> {
  using PackedInput<T>::kRun;

  T* output;
  int64_t output_pitch;
  bool exclusive;
  bool starts_line;
  T first_output;  ///< Of an exclusive scan.

  PackedScan(const ArrayOperands& operands, T first)
      : PackedInput<T>(operands),
        output(static_cast<T*>(operands.output)),
        output_pitch(operands.lines.axes[0].output),
        exclusive(operands.exclusive),
        starts_line(operands.position == 0),
        first_output(first) {}

  __device__ PackedScan line(int64_t index) const {
    PackedScan line = *this;
    line.input += index * this->pitch;
    line.output += index * output_pitch;
    return line;
  }

  __device__ T output_at(bool is_first, T before, T after) const {
    if (!exclusive) return after;
    return is_first && starts_line ? first_output : before;
  }

  __device__ void store(int64_t i, T before, T after) const { output[i] = output_at(i == 0, before, after); }
  __device__ __forceinline__ void store_run(int64_t i, const T (&prefixes)[kRun + 1]) const {
    PackedRun<T> run;
    ISOKERN_UNROLL
    for (int j = 0; j < kRun; ++j)
      run.elements[j] = output_at(j == 0 && i == 0, prefixes[j], prefixes[j + 1]);
    __stcs(reinterpret_cast<uint4*>(output + i), bit_cast<uint4>(run));
  }
};

}  // namespace isokern::detail
