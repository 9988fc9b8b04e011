#pragma once

#include <cstdint>
#include <cstdlib>

#include "isokern/detail/cuda_launch.cuh"
#include "ops/arrays/operands.hpp"

namespace isokern::detail {

/// Divides by multiplying, as Granlund and Montgomery do. A dividend's top bit is clear.
class Divider {
 public:
  Divider() = default;
  /// `divisor` is at least 2.
  explicit Divider(int64_t divisor)
      : shift_(highest_bit(divisor - 1)),
        factor_(static_cast<uint64_t>((static_cast<__uint128_t>(1) << (64 + shift_)) / divisor) + 1) {
    narrow_factor_ = static_cast<uint32_t>(factor_ >> 32) + 1;
  }

  __device__ uint64_t operator()(uint64_t dividend) const { return __umul64hi(dividend, factor_) >> shift_; }
  /// For a divisor below 2^31.
  __device__ uint32_t operator()(uint32_t dividend) const {
    return __umulhi(dividend, narrow_factor_) >> shift_;
  }

 private:
  int shift_ = 0;
  uint32_t narrow_factor_ = 0;
  uint64_t factor_ = 0;
};

/// The input's or the output's stride of an axis.
using WalkSide = int64_t Walk::Axis::*;
inline constexpr WalkSide kInput = &Walk::Axis::input;
inline constexpr WalkSide kOutput = &Walk::Axis::output;

/// One side of a Walk, with no division. An offset is the index times the fastest stride, plus a jump for
/// each time that the walk has come to the end of an axis.
class Offsets {
 public:
  static constexpr int kMostJumps = Walk::kMostAxes - 1;

  Offsets() = default;
  Offsets(const Walk& walk, WalkSide side) : stride_(walk.axes[0].*side) {
    int64_t period = 1;
    int64_t reach = (walk.axes[0].extent - 1) * std::abs(stride_);
    for (int k = 1; k < walk.rank; ++k) {
      const Walk::Axis& faster = walk.axes[k - 1];
      period *= faster.extent;
      reach += (walk.axes[k].extent - 1) * std::abs(walk.axes[k].*side);
      const int64_t jump = walk.axes[k].*side - faster.extent * faster.*side;
      if (period == 1) {
        stride_ += jump;
      } else if (jump != 0) {
        jumps_[count_++] = {Divider(period), jump};
      }
    }
    is_narrow_ = walk.count() <= kMostNarrow && reach <= kMostNarrow;
  }

  ISOKERN_FUNCTION int64_t stride() const { return stride_; }
  __device__ int jumps() const { return count_; }
  /// Whether all indices and offsets fit 32 bits.
  ISOKERN_FUNCTION bool is_narrow() const { return is_narrow_; }

  /// Whether the offsets from index `first` to `first + span` are known to be `stride()` apart.
  __device__ bool is_even(int64_t first, int span) const {
    const auto narrow = static_cast<uint32_t>(first);
    return count_ == 0 || (is_narrow_ && jumps_[0].times(narrow) == jumps_[0].times(narrow + span));
  }

  /// For a narrow walk with at most so many jumps. The terms may wrap, though their sum does not.
  template <int Jumps = kMostJumps>
  __device__ __forceinline__ int narrow_at(uint32_t index) const {
    uint32_t offset = index * static_cast<uint32_t>(stride_);
    ISOKERN_UNROLL
    for (int k = 0; k < Jumps; ++k) offset += jumps_[k].times(index) * static_cast<uint32_t>(jumps_[k].size);
    return static_cast<int>(offset);
  }

  __device__ __forceinline__ int64_t at(int64_t index) const {
    if (count_ == 0) return index * stride_;
    if (is_narrow_) return narrow_at(static_cast<uint32_t>(index));
    const auto wide = static_cast<uint64_t>(index);
    uint64_t offset = wide * stride_;
#pragma unroll 1
    for (int k = 0; k < count_; ++k) offset += jumps_[k].times(wide) * jumps_[k].size;
    return static_cast<int64_t>(offset);
  }

 private:
  static constexpr int64_t kMostNarrow = INT32_MAX;

  struct Jump {
    Divider times;
    int64_t size;
  };

  int64_t stride_ = 0;
  int count_ = 0;
  bool is_narrow_ = true;
  Jump jumps_[kMostJumps] = {};
};

}  // namespace isokern::detail
