#pragma once

#include "ops/arrays/cuda/packed_lines.cuh"
#include "ops/arrays/scan/tiles.cuh"

namespace isokern::detail {

/// A batch of packed lines for the engine of cuda_scan.cuh, and its first line. The input is `Stored`, which
/// may be a narrower integer than the operator's.
template <class Op, class Stored = typename Op::Element>
class PackedScan {
  using T = typename Op::Element;
  using Value = typename Op::Value;

 public:
  static constexpr int kRun = 16 / sizeof(T);

  static bool suits(const ArrayOperands& operands) {
    const auto is_packed = [&](const void* data, WalkSide side, int64_t bytes) {
      return has_packed_lines(operands, data, side, bytes, kRun);
    };
    const bool widens = !is_float(operands.input_dtype) && itemsize(operands.input_dtype) == sizeof(Stored);
    const bool has_packed_heads = operands.heads_shared
                                      ? reinterpret_cast<uintptr_t>(operands.heads) % kRun == 0
                                      : is_packed(operands.heads, kOutput, 1);
    return (kWidens ? widens : is_native(operands.input_dtype, operands.dtype)) &&
           is_native(operands.output_dtype, operands.dtype) &&
           is_packed(operands.input, kInput, sizeof(Stored)) &&
           is_packed(operands.output, kOutput, sizeof(T)) && has_packed_heads;
  }

  PackedScan(const ArrayOperands& operands, const ScanStart<Op>& start)
      : input_(static_cast<const Stored*>(operands.input)),
        output_(static_cast<T*>(operands.output)),
        heads_(operands.heads),
        input_pitch_(operands.lines.axes[0].input),
        output_pitch_(operands.lines.axes[0].output),
        heads_pitch_(operands.heads_shared ? 0 : output_pitch_),
        conversion_(nullptr, operands.input_dtype, operands.dtype),
        exclusive_(operands.exclusive),
        starts_line_(operands.position == 0),
        first_output_(start.first_output),
        segment_output_(start.segment_output) {}

  __device__ PackedScan line(int64_t index) const {
    PackedScan line = *this;
    line.input_ += index * input_pitch_;
    line.output_ += index * output_pitch_;
    if constexpr (kIsSegmented<Op>) line.heads_ += index * heads_pitch_;
    return line;
  }

  __device__ static bool is_packed(int64_t i) { return i % kRun == 0; }

  __device__ Value load(int64_t i) const { return marked<Op>(converted(input_[i]), is_head(i)); }
  __device__ __forceinline__ void load_run(int64_t i, Value (&run)[kRun]) const {
    const auto loaded = PackedRun<Stored, kRun>::at(input_ + i);
    const unsigned heads = heads_of_run(i);
    ISOKERN_UNROLL
    for (int j = 0; j < kRun; ++j) run[j] = marked<Op>(converted(loaded.elements[j]), has_head(heads, j));
  }

  __device__ void store(int64_t i, const Value& before, const Value& after) const {
    output_[i] = exclusive_ ? exclusive_output(is_first(i), is_head(i), before) : unmarked(after);
  }
  __device__ __forceinline__ void store_run(int64_t i, const Value (&prefixes)[kRun + 1]) const {
    const unsigned heads = exclusive_ ? heads_of_run(i) : 0;
    PackedRun<T> run;
    ISOKERN_UNROLL
    for (int j = 0; j < kRun; ++j) {
      run.elements[j] = exclusive_ ? exclusive_output(j == 0 && is_first(i), has_head(heads, j), prefixes[j])
                                   : unmarked(prefixes[j + 1]);
    }
    __stcs(reinterpret_cast<uint4*>(output_ + i), bit_cast<uint4>(run));
  }

 private:
  static constexpr bool kWidens = !std::is_same_v<Stored, T>;

  __device__ T converted(Stored element) const {
    if constexpr (kWidens) {
      return conversion_.integer_of(element);
    } else {
      return element;
    }
  }

  __device__ bool is_first(int64_t i) const { return i == 0 && starts_line_; }

  /// The first element is never a head, so that the initial value reaches it.
  __device__ bool is_head(int64_t i) const { return kIsSegmented<Op> && heads_[i] != 0 && !is_first(i); }

  /// A byte for each element.
  __device__ unsigned heads_of_run(int64_t i) const {
    if (!kIsSegmented<Op>) return 0;
    const unsigned heads = __ldcs(reinterpret_cast<const WordOf<kRun>*>(heads_ + i));
    return heads & (is_first(i) ? ~0xFFU : ~0U);
  }
  __device__ static bool has_head(unsigned heads, int j) { return (heads & 0xFFU << 8 * j) != 0; }

  __device__ T exclusive_output(bool first, bool head, const Value& before) const {
    if (first) return first_output_;
    return head ? segment_output_ : unmarked(before);
  }

  const Stored* input_;
  T* output_;
  const uint8_t* heads_;
  int64_t input_pitch_;
  int64_t output_pitch_;
  int64_t heads_pitch_;
  Elements conversion_;
  bool exclusive_;
  bool starts_line_;
  T first_output_;
  T segment_output_;
};

}  // namespace isokern::detail
