#pragma once

#include <cstdint>

#include "isokern/array.hpp"
#include "math/complex.hpp"

namespace isokern::detail::iir {

using dialect::u32;
#include "ops/dsp/iir/iir_shape.cl"

// These decide bits. A block is no power of two, so that its neighbours fall into other sets of a cache.
inline constexpr int64_t kBlock = 480;
inline constexpr int64_t kRadix = 16;
inline constexpr int64_t kMostSections = 4;
inline constexpr int64_t kHighestBlockOrder = 16;

/// Up to kMostSections of order 2, or one of order 4, 8 or 16.
struct Form {
  int64_t sections;
  int64_t order;

  int64_t states() const { return sections * order; }
  bool operator==(const Form&) const = default;
};

/// Calls `visitor` with the sections and the order as its template's arguments.
template <class Visitor>
void visit_form(const Form& form, const Visitor& visitor) {
  if (form.order == 16) return visitor.template operator()<1, 16>();
  if (form.order == 8) return visitor.template operator()<1, 8>();
  if (form.order == 4) return visitor.template operator()<1, 4>();
  if (form.sections == 4) return visitor.template operator()<4, 2>();
  if (form.sections == 3) return visitor.template operator()<3, 2>();
  if (form.sections == 2) return visitor.template operator()<2, 2>();
  visitor.template operator()<1, 2>();
}

/// Contiguous real numbers in the device's memory, fewer than 2^31 in each array. Those that a job lacks are
/// null.
struct Job {
  DType dtype;
  Form form;
  Iir shape;
  /// The coefficients, or one of the Tables.
  void* table;
  void* input;
  void* starts;
  void* output;
  /// Where each block's state ends up. For whole lines, the states that they start from too.
  void* ends;
};

struct Kernels {
  /// blocks.cl, carry.cl and sequence.cl.
  void (*run_blocks)(const Device& device, const Job& job);
  void (*carry)(const Device& device, const Job& job);
  void (*run_lines)(const Device& device, const Job& job);

  static Kernels cpu();
  static Kernels cuda();
  static Kernels jit();
};

}  // namespace isokern::detail::iir
