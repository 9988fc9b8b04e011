#include "isokern/detail/cuda_warp.cuh"
#include "isokern/detail/exact_sum.hpp"
#include "isokern/detail/memory.hpp"
#include "ops/arrays/cuda/packed_lines.cuh"
#include "ops/arrays/operators.hpp"
#include "ops/arrays/reduce/kernels.hpp"
#include "ops/arrays/tuning.hpp"

// Each thread adds its terms in doubles where that is exact, and hands the rest to an ExactSum in
// shared memory. Blocks meet in one ExactSum a line, by integer atomics.
namespace isokern::detail {
namespace {

constexpr int kThreads = 256;
constexpr int64_t kMostTermsPerThread = 8192;

struct AddAtomically {
  int64_t* limbs;

  __device__ void operator()(int limb, int64_t amount) const {
    if (amount != 0) atomicAdd(reinterpret_cast<unsigned long long*>(limbs + limb), amount);
  }
};

template <class T>
__device__ __noinline__ void add_atomically(ExactSum<T>& sum, T term) {
  const uint32_t special = ExactSum<T>::spread_float(term, AddAtomically{sum.limbs});
  if (special != 0) atomicOr(&sum.specials, special);
}

template <class T>
class ThreadSum;

/// A double for each 16 exponents: terms span 39 bits there, so 2^14 of them add exactly.
template <>
class ThreadSum<float> {
 public:
  static constexpr int kBins = 16;
  static constexpr int kSharedBytes = kBins * kThreads * sizeof(double);

  __device__ ThreadSum(ExactSum<float>& shared, double* bins) : shared_(shared), bins_(bins) {
    for (int bin = 0; bin < kBins; ++bin) bins_[bin * kThreads + threadIdx.x] = 0;
  }

  __device__ void add(float term) {
    bins_[(__float_as_uint(term) >> 27 & 15) * kThreads + threadIdx.x] += term;
  }

  __device__ void flush() {
    __syncthreads();
    for (int bin = warp_index(); bin < kBins; bin += warp_count()) {
      const int shift = bin == 0 ? 0 : 16 * bin - 1;
      int64_t units = 0;
      for (int thread = lane_index(); thread < kThreads; thread += kWarpSize) {
        const double total = bins_[bin * kThreads + thread];
        if (isfinite(total)) {
          units += __double2ll_rn(ldexp(total, -shift - ExactSum<float>::kUnitExponent));
        } else {
          add_atomically(shared_, static_cast<float>(total));
        }
      }
      units = warp_sweep_up(Add<int64_t>{}, units);
      if (lane_index() == kWarpSize - 1) ExactSum<float>::spread(units, shift, AddAtomically{shared_.limbs});
    }
  }

 private:
  ExactSum<float>& shared_;
  double* bins_;
};

/// Three doubles, each of which collects the rounding errors of the one before.
template <>
class ThreadSum<double> {
 public:
  static constexpr int kSharedBytes = 0;

  __device__ ThreadSum(ExactSum<double>& shared, double*) : shared_(shared) {}

  __device__ void add(double term) {
    // Larger terms could overflow a part; NaN takes this way too.
    if (fabs(term) < 0x1p990) {
      term = absorb(parts_[1], absorb(parts_[0], term));
      if (term != 0) term = absorb(parts_[2], term);
    }
    if (term != 0) add_atomically(shared_, term);
  }

  __device__ void flush() {
    for (int half = kWarpSize / 2; half > 0; half /= 2) {
      double others[3];
      ISOKERN_UNROLL
      for (int k = 0; k < 3; ++k) others[k] = from_lane(parts_[k], lane_index() + half);
      ISOKERN_UNROLL
      for (int k = 0; k < 3; ++k) add(lane_index() < half ? others[k] : 0.0);
    }
    ISOKERN_UNROLL
    for (int k = 0; k < 3; ++k) {
      if (lane_index() == 0) add_atomically(shared_, parts_[k]);
    }
  }

 private:
  /// Knuth's two-sum: adds `term` to `part` and returns the rounding error.
  __device__ static double absorb(double& part, double term) {
    const double sum = part + term;
    const double taken = sum - part;
    const double error = (part - (sum - taken)) + (term - taken);
    part = sum;
    return error;
  }

  ExactSum<double>& shared_;
  double parts_[3] = {};
};

/// The terms of all lines, and where their sums go.
struct Terms {
  Elements elements;
  Offsets lines;
  Offsets along;
  Offsets outputs;
  int64_t length;
  bool is_packed;

  explicit Terms(const ArrayOperands& operands)
      : elements(operands.input, operands.input_dtype, operands.dtype),
        lines(operands.lines, kInput),
        along(operands.along, kInput),
        outputs(operands.lines, kOutput),
        length(operands.along.count()),
        is_packed(elements.is_native() && operands.along.rank == 1 && along.stride() == 1) {}

  /// Adds terms `first`, `first + step`, ... of a line.
  template <class T, class Sum>
  __device__ __forceinline__ void add_to(Sum& sum, int64_t line, int64_t first, int64_t step) const {
    constexpr int kInFlight = tuning::exact_sum::kLoadsInFlight;
    const int64_t start = lines.at(line);
    for (int64_t i = first; i < length; i += kInFlight * step) {
      char* addresses[kInFlight];
      int count = 0;
      ISOKERN_UNROLL
      for (int k = 0; k < kInFlight; ++k) {
        addresses[k] = elements.at(start + along.at(i + k * step));
        count += i + k * step < length ? 1 : 0;
      }
      T terms[kInFlight];
      elements.load(addresses, count, terms);
      ISOKERN_UNROLL
      for (const T term : terms) sum.add(term);
    }
  }
};

/// Adds terms `first`, `first + step`, ... of a contiguous line, 16 bytes at a time where it is aligned.
template <class T>
__device__ void add_packed(ThreadSum<T>& sum, const T* terms, int64_t length, int64_t first, int64_t step) {
  using Run = PackedRun<T>;
  constexpr int kRun = Run::kCount;
  constexpr int kInFlight = tuning::exact_sum::kLoadsInFlight;
  const int64_t head = -reinterpret_cast<uintptr_t>(terms) % 16 / sizeof(T);
  const int64_t runs = (length - head) / kRun;
  const auto* packed = reinterpret_cast<const uint4*>(terms + head);
  for (int64_t i = first; i < runs; i += kInFlight * step) {
    uint4 loaded[kInFlight];
    ISOKERN_UNROLL
    for (int k = 0; k < kInFlight; ++k)
      loaded[k] = i + k * step < runs ? __ldcs(packed + i + k * step) : uint4{};
    ISOKERN_UNROLL
    for (int k = 0; k < kInFlight; ++k) {
      const Run run = bit_cast<Run>(loaded[k]);
      ISOKERN_UNROLL
      for (int j = 0; j < kRun; ++j) sum.add(run.elements[j]);
    }
  }
  if (first < head) sum.add(terms[first]);
  if (head + runs * kRun + first < length) sum.add(terms[head + runs * kRun + first]);
}

template <class T>
__global__ __launch_bounds__(kThreads) void sum_long_lines(const __grid_constant__ Terms terms,
                                                           int64_t first_line, unsigned lines,
                                                           ExactSum<T>* sums) {
  extern __shared__ double bins[];
  __shared__ ExactSum<T> shared;
  const int limb = static_cast<int>(threadIdx.x);
  if (limb < ExactSum<T>::kLimbs) shared.limbs[limb] = 0;
  if (limb == 0) shared.specials = 0;
  __syncthreads();

  const int64_t line = first_line + blockIdx.x % lines;
  const int64_t first = int64_t{blockIdx.x / lines} * kThreads + threadIdx.x;
  const int64_t step = int64_t{gridDim.x / lines} * kThreads;
  ThreadSum<T> sum(shared, bins);
  if (terms.is_packed && terms.length >= kThreads) {
    add_packed(sum, reinterpret_cast<const T*>(terms.elements.at(terms.lines.at(line))), terms.length, first,
               step);
  } else {
    terms.add_to<T>(sum, line, first, step);
  }
  sum.flush();
  __syncthreads();

  ExactSum<T>& total = sums[blockIdx.x % lines];
  if (limb < ExactSum<T>::kLimbs) {
    // One step of carrying keeps each block's share of a limb below 2^33.
    const int64_t own = shared.limbs[limb];
    const int64_t kept = limb + 1 < ExactSum<T>::kLimbs ? static_cast<uint32_t>(own) : own;
    AddAtomically{total.limbs}(limb, kept + (limb > 0 ? shared.limbs[limb - 1] >> 32 : 0));
  }
  if (limb == 0 && shared.specials != 0) atomicOr(&total.specials, shared.specials);
}

template <class T>
__global__ void sum_short_lines(const __grid_constant__ Terms terms, int64_t lines, T* output) {
  const int64_t line = global_thread();
  if (line >= lines) return;
  ExactSum<T> sum{};
  terms.add_to<T>(sum, line, 0, 1);
  output[terms.outputs.at(line)] = sum.rounded();
}

/// Rounds each sum, or without an output only carries it.
template <class T>
struct FinishSum {
  ExactSum<T>* sums;
  T* output;
  Offsets outputs;
  int64_t first_line;

  __device__ void operator()(int64_t index) const {
    if (output == nullptr) return sums[index].carry();
    output[outputs.at(first_line + index)] = sums[index].rounded();
  }
};

template <class T>
void add_lines(const CudaScope& scope, const Terms& terms, int64_t first_line, int64_t lines,
               ExactSum<T>* sums, T* output) {
  const int64_t length = terms.length;
  const int64_t wave = int64_t{scope.multiprocessors()} * tuning::exact_sum::kBlocksPerSm;
  const int64_t needed = ceil_div(length, kThreads * kMostTermsPerThread);
  const int64_t filling = ceil_div(ceil_div(needed * lines, wave) * wave, lines);
  const int64_t blocks =
      std::min(filling, ceil_div(length, tuning::exact_sum::kLeastTermsPerThread * kThreads));
  launch(scope, sum_long_lines<T>, {lines * blocks, kThreads, ThreadSum<T>::kSharedBytes}, terms, first_line,
         static_cast<unsigned>(lines), sums);
  cuda_for(scope, 0, lines, FinishSum<T>{sums, output, terms.outputs, first_line});
}

template <class T>
void sum_lines(const CudaScope& scope, const ArrayOperands& operands) {
  const Terms terms(operands);
  const int64_t count = operands.lines.count();
  auto* output = static_cast<T*>(operands.output);
  if (operands.state != nullptr)
    return add_lines<T>(scope, terms, 0, 1, static_cast<ExactSum<T>*>(operands.state), nullptr);
  if (terms.length <= tuning::exact_sum::kShortLineTerms && count >= tuning::exact_sum::kFewestShortLines)
    return launch(scope, sum_short_lines<T>, {ceil_div(count, kThreads), kThreads}, terms, count, output);
  for (int64_t first = 0; first < count; first += tuning::exact_sum::kLinesAtOnce) {
    const int64_t lines = std::min(tuning::exact_sum::kLinesAtOnce, count - first);
    const auto sums = scratch<ExactSum<T>>(scope.device(), lines);
    zero_bytes(scope.device(), sums.get(), lines * int64_t{sizeof(ExactSum<T>)});
    add_lines(scope, terms, first, lines, sums.get(), output);
  }
}

void sum_exactly(const Device& device, const ArrayOperands& operands) {
  const CudaScope scope(device);
  visit_float(operands.dtype, [&](auto term) { sum_lines<decltype(term)>(scope, operands); });
}

}  // namespace

ExactSumKernels ExactSumKernels::cuda() { return {sum_exactly}; }

}  // namespace isokern::detail
