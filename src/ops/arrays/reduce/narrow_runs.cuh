#pragma once

#include "ops/arrays/cuda/tile.cuh"
#include "ops/arrays/operators.hpp"

namespace isokern::detail {

/// Loads tiles of elements that are narrower than the working type, from lines without gaps. One at a time
/// they would keep too few bytes in flight, so each thread loads the aligned 16 bytes that cover its run.
class NarrowRuns {
 public:
  /// The operators that such elements usually meet. Each more takes time to compile.
  template <class Op>
  static constexpr bool kServes =
      !kIsSegmented<Op> && (sizeof(typename Op::Element) == 4 || std::is_same_v<Op, Add<uint64_t>>);

  NarrowRuns() = default;
  /// They do not exist unless they suit the operands.
  NarrowRuns(const ArrayOperands& operands, const TileShape& shape) {
    const Walk::Axis& lines = operands.lines.axes[0];
    if (itemsize(operands.input_dtype) >= itemsize(operands.dtype) ||
        is_float(operands.input_dtype) != is_float(operands.dtype) || operands.along.rank > 1 ||
        operands.along.axes[0].input != 1 || operands.lines.rank > 1 || lines.input < 0 ||
        shape.thread_bits < 0)
      return;
    elements_ = {operands.input, operands.input_dtype, operands.dtype};
    pitch_ = lines.input;
    extent_ = (lines.extent - 1) * pitch_ + operands.along.count();
  }

  /// Whether they exist, and their loads for this tile stay within the array.
  __device__ bool can_load(const TileContent& content) const {
    const int64_t first = content.line * pitch_ + content.first;
    const int64_t end = first + (content.rows - 1) * pitch_ + content.end;
    return elements_.exists() && quad_of(first) >= elements_.at(0) &&
           quad_of(end - 1) + sizeof(uint4) <= elements_.at(extent_);
  }

  /// As TileMover::load, for runs of N. The rest of a row's last run gets any values.
  template <int N, class T>
  __device__ __forceinline__ void load(const TileShape& shape, const TileContent& content, T* tile) const {
    const int row = static_cast<int>(threadIdx.x) >> shape.thread_bits;
    const int slot = (static_cast<int>(threadIdx.x) * N) & ((1 << shape.slot_bits) - 1);
    if (row >= content.rows || slot >= content.end) return;
    const int64_t first = (content.line + row) * pitch_ + content.first + slot;
    T* run = tile + shape.place(row, slot);
    if constexpr (sizeof(T) == 8) {
      if (elements_.bytes() == 4) return load_run<uint32_t, N>(first, content.end - slot, run);
    }
    if constexpr (std::is_integral_v<T>) {
      if (elements_.bytes() == 1) return load_run<uint8_t, N>(first, content.end - slot, run);
    }
    load_run<uint16_t, N>(first, content.end - slot, run);
  }

 private:
  __device__ const char* quad_of(int64_t offset) const {
    const char* element = elements_.at(offset);
    return element - reinterpret_cast<uintptr_t>(element) % sizeof(uint4);
  }

  template <class Stored, int N, class T>
  __device__ __forceinline__ void load_run(int64_t first, int count, T* run) const {
    constexpr int kFields = sizeof(uint4) / sizeof(Stored);
    constexpr int kQuads = N / kFields + 1;
    struct Fields {
      Stored field[kFields];
    };
    const char* start = quad_of(first);
    const int lead = static_cast<int>(elements_.at(first) - start) / int{sizeof(Stored)};
    const int end = lead + ::min(count, N);
    uint4 quads[kQuads];
    ISOKERN_UNROLL
    for (int q = 0; q < kQuads; ++q)
      quads[q] = q * kFields < end ? __ldg(reinterpret_cast<const uint4*>(start) + q) : uint4{};
    ISOKERN_UNROLL
    for (int q = 0; q < kQuads; ++q) {
      if (q * kFields >= end) break;
      const auto fields = bit_cast<Fields>(quads[q]);
      uint32_t words[kFields];
      ISOKERN_UNROLL
      for (int j = 0; j < kFields; ++j) words[j] = fields.field[j];
      T values[kFields];
      elements_.convert(words, values);
      ISOKERN_UNROLL
      for (int j = 0; j < kFields; ++j) {
        const int slot = q * kFields + j - lead;
        if ((q > 0 || slot >= 0) && (q < kQuads - 1 || slot < N)) run[slot] = values[j];
      }
    }
  }

  Elements elements_;
  int64_t pitch_ = 0;
  int64_t extent_ = 0;  ///< From the array's first element to its end.
};

}  // namespace isokern::detail
