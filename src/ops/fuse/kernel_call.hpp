#pragma once

#include <cstdint>
#include <vector>

#include "codegen/executable.hpp"
#include "ops/fuse/kernel.hpp"

namespace isokern::detail {

/// Elements of any number and rank, and where a kernel's inputs and then its outputs have them.
struct Box {
  Shape extents;
  std::vector<codegen::Strided> operands;

  int64_t size() const;
};

/// A compiled kernel with all that a launch needs but its Box.
class KernelCall {
 public:
  KernelCall(const FusedKernel& kernel, const Device& device)
      : kernel_(kernel), executable_(kernel.on(device)) {}

  const FusedKernel& kernel() const { return kernel_; }
  const codegen::Executable& executable() const { return executable_; }

  /// Merges axes, and cuts the box into what a launch takes. It is not empty.
  void run(const Device& device, const Box& box) const;

  /// For a kernel that folds lines of that length. The box must fit, and is taken in C order.
  void fold(const Device& device, const Box& box, int64_t line_length) const;

  bool fits_one_launch(const Device& device, const Box& box) const;

  /// Makes `box` its items `first` to `first + count` along an axis.
  void narrow(Box& box, size_t axis, int64_t first, int64_t count) const;

  std::vector<codegen::Table> tables;
  std::vector<uint64_t> parameters;
  codegen::Fault* fault = nullptr;

 private:
  /// Of an element; 0 for an input that counts.
  int64_t bytes_of(size_t operand) const;
  /// The axis to cut, if the box is too large for one launch.
  std::optional<size_t> axis_to_cut(const Device& device, const Box& box) const;
  void run_merged(const Device& device, const Box& box) const;
  void launch_in_patches(const Device& device, const Box& box) const;
  void launch(const Device& device, const Box& box, int64_t line_length = 0) const;

  const FusedKernel& kernel_;
  const codegen::Executable& executable_;
};

/// The same elements with the fewest axes, though at least one. They come in C order, or in the order of one
/// operand's memory.
Box merged(const Box& box, std::optional<int> leading_operand = {});

/// The box along some axes alone, in their order, and merged.
Box with_axes(const Box& box, const Shape& axes);

}  // namespace isokern::detail
