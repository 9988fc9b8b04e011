// carry.cl and sequence.cl as classes. A SIMD target includes this again, so that its fused multiply-adds are
// instructions.

template <class T, u32 STATES>
struct Carrier {
  ISOKERN_SCALAR_ARITHMETIC(T)
  static constexpr u32 RADIX = iir::kRadix;
#ifdef __CUDACC__
  // There are few groups and their items come in turn, so each row of a state has a lane.
  static constexpr u32 OWN = 1;
  static constexpr u32 kLanes = std::bit_ceil(STATES);

  /// Spare lanes repeat the last row.
  __device__ u32 first_row() const { return min(threadIdx.x % kLanes, STATES - 1); }
  __device__ T word_of(u32 row, u32 is_low) const {
    const u32 lanes = ((1U << kLanes) - 1) << threadIdx.x % 32 / kLanes * kLanes;
    return __shfl_sync(lanes, state[is_low], static_cast<int>(row), kLanes);
  }
#else
  static constexpr u32 OWN = STATES;
#endif

  explicit PORTABLE Carrier(const iir::Job& given)
      : job(given.shape),
        power(static_cast<T*>(given.table)),
        items(static_cast<T*>(given.input)),
        starts(static_cast<T*>(given.starts)),
        destination(static_cast<T*>(given.output)) {}

#include "ops/dsp/iir/carry.cl"
};

template <class T>
struct Sequencer {
  ISOKERN_SCALAR_ARITHMETIC(T)

  explicit PORTABLE Sequencer(const iir::Job& given)
      : job(given.shape),
        coefficients(static_cast<T*>(given.table)),
        signal(static_cast<T*>(given.input)),
        states(static_cast<T*>(given.ends)),
        destination(static_cast<T*>(given.output)) {}

#include "ops/dsp/iir/sequence.cl"
};
