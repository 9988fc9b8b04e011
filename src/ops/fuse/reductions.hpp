#pragma once

#include <span>

#include "ops/fuse/kernel_call.hpp"
#include "ops/fuse/program.hpp"

namespace isokern::detail {

/// Reductions along the same axes of what one kernel computes. The terms are never stored whole.
class FusedReductions {
 public:
  /// `terms` has the kernel's inputs alone, and is not empty. The outputs are contiguous, on the device.
  FusedReductions(const FusedProgram& program, std::span<const NodeId> nodes, const Device& device,
                  const Box& terms, std::span<const Array> outputs);

  /// Whether a kernel that folds would serve, and be the faster.
  bool prefers_folding() const;
  /// False if the call cannot take all the terms at once.
  bool fold(const KernelCall& call) const;

  /// Computes the terms in pieces that stay in the cache, and reduces each.
  void run_in_pieces(const KernelCall& call) const;

 private:
  /// Part of some neighbouring lines.
  struct Piece {
    int64_t first_line;
    int64_t lines;
    int64_t first_term;
    int64_t terms;
  };

  std::vector<Array> scratch_for(int64_t elements) const;
  /// Writes a piece's terms, and returns them as rows or columns.
  std::vector<Array> compute(const KernelCall& call, const Device& device, const Piece& piece,
                             std::span<const Array> scratch) const;
  void run_line_by_line(const KernelCall& call) const;
  /// From the working dtype, or for an exact sum the terms' own.
  void reduce_into(const Array& output, size_t which, const Device& device, const Array& terms,
                   int axis) const;

  const FusedProgram& program_;
  std::span<const NodeId> nodes_;
  Device device_;
  std::span<const Array> outputs_;
  /// The axes that stay come first, and then those that are reduced.
  Box terms_;
  size_t kept_axes_ = 0;
  int64_t lines_ = 1;
  int64_t length_ = 1;
  /// Whether neighbours in C order belong to one line.
  bool has_rows_ = true;
  /// Whether the reduction of blocks' totals is that of the terms.
  bool has_totals_ = true;
  bool has_exact_sum_ = false;
};

}  // namespace isokern::detail
