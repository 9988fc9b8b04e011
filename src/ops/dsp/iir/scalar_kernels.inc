// carry.cl and sequence.cl as classes. A SIMD target includes this again, so that its fused multiply-adds are
// instructions.

template <class T, u32 STATES>
struct Carrier {
  ISOKERN_SCALAR_ARITHMETIC(T)
  static constexpr u32 RADIX = iir::kRadix;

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
