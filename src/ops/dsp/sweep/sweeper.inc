// sweep.cl as a class. A SIMD target includes this again, so that its fused multiply-adds are instructions.

template <class T>
struct Sweeper {
  ISOKERN_SCALAR_ARITHMETIC(T)

  explicit Sweeper(const Sweep& sweep)
      : source(static_cast<T*>(sweep.from.data)),
        destination(static_cast<T*>(sweep.to.data)),
        weights(static_cast<T*>(const_cast<void*>(sweep.weights))),
        input(framing_of(sweep.from)),
        output(framing_of(sweep.to)),
        shape(sweep.shape()),
        inner(static_cast<T>(sweep.inner)),
        outer(static_cast<T>(sweep.outer)) {}

  // clang-format off
#include "math/complex_arithmetic.cl"
#include "ops/dsp/sweep/sweep.cl"
  // clang-format on
};
