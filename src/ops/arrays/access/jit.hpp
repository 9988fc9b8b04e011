#pragma once

#include <array>
#include <cstdint>

#include "backends/jit/batch.hpp"
#include "ops/arrays/operands.hpp"

// The host's side of access.cl. Its kernels find an element by three numbers: the slab and the column, which
// name a line, and the place along that line. Columns are the lines that lie side by side in memory.
namespace isokern::detail {

/// Strides count elements, modulo 2^32.
struct KernelLayout {
  /// What a slower axis adds to the stride after every `period` steps.
  struct Jump {
    uint32_t period = 1;
    uint32_t elements = 0;
  };
  using Jumps = std::array<Jump, Walk::kMostAxes - 1>;

  uint32_t first = 0;
  uint32_t slab_stride = 0;
  uint32_t along_stride = 0;
  uint32_t column_stride = 0;
  Jumps slab_jumps{};
  Jumps along_jumps{};

  bool has_many_axes() const;
  /// Whether memory is better crossed column by column than along the lines.
  bool runs_across() const;
};

struct KernelArray {
  const void* lowest = nullptr;
  DType dtype = DType::float32;
  KernelLayout layout{};
};

struct KernelLines {
  int64_t slabs = 1;
  int64_t length = 1;
  int64_t columns = 1;
  KernelArray input;
  KernelArray output;

  explicit KernelLines(const ArrayOperands& operands);

  int64_t count() const { return slabs * columns; }
  /// An array of as many lines in row-major order.
  KernelArray packed(const void* elements, DType dtype, int64_t line_length) const;
};

/// What access.cl takes to read `source` and write `destination`, as Elements of the dtype `working`.
jit::Constants access_constants(DType working, DType source, DType destination, bool many_axes);
/// The arrays must live until the launch is added.
jit::Arguments access_arguments(const KernelArray& source, const KernelArray& destination);

}  // namespace isokern::detail
