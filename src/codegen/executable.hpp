#pragma once

#include <memory>
#include <span>

#include "codegen/code.hpp"
#include "isokern/device.hpp"
#include "isokern/shape.hpp"

namespace isokern::detail::codegen {

/// An input or an output of a launch. It is aligned for its dtype, and no more than that.
struct Strided {
  void* data = nullptr;  ///< Of the first element; null for an input that counts.
  Shape strides;         ///< In elements, one for each extent. They may be negative, and an input's 0.
  int64_t start = 0;     ///< What an input that counts gives for the first element.
};

struct Table {
  const void* data = nullptr;
  int64_t size = 0;  ///< In elements; at least one.
};

/// Zeros at first. The element that sets `is_taken` fills in the rest.
struct Fault {
  uint32_t is_taken = 0;
  uint32_t code = 0;
  int64_t value = 0;
};

/// A box of elements, with everything in the memory of the device. An output is either an input, element for
/// element, or shares no memory with the others.
///
/// On a GPU the box has fewer than 2^31 elements, and the offsets within an input or an output differ by less
/// than that. No array spans more than Backend::launch_bytes.
struct Launch {
  static constexpr int kMostAxes = 6;

  Shape extents;  ///< The slowest comes first. There is at least one, and none is 0.
  std::span<const Strided> inputs;
  std::span<const Strided> outputs;
  std::span<const Table> tables;
  std::span<const uint64_t> parameters;
  Fault* fault = nullptr;  ///< If the code has any.
  /// If the code folds, the elements form lines of this length, and each line is cut into blocks of
  /// Executable::fold_size(). An output has no strides then, and gets the blocks' totals one after the other.
  /// If it folds rows, this is their length, which is at least 2.
  int64_t line_length = 0;
};

/// Code that is compiled for a device, once for all sizes, strides and alignments. Any thread may run it.
class Executable {
 public:
  virtual ~Executable() = default;

  /// On a GPU, it queues the launch on the current stream. On `serial` it may be called inside a task.
  virtual void run(const Device& device, const Launch& launch) const = 0;

  /// A power of two, if the code folds.
  virtual int64_t fold_size() const { return 1; }

  /// If the code folds rows.
  virtual int64_t longest_row() const { return 0; }

  /// Whether its device was lost, so that the code must be compiled again.
  virtual bool is_stale() const { return false; }
};

struct Compiler {
  /// Throws Unsupported for what the device cannot do. What is compiled for `cpu` serves `serial` too.
  std::shared_ptr<const Executable> (*compile)(const Device& device, const Code& code);

  static Compiler cpu();
  static Compiler cuda();
  static Compiler jit();
};

}  // namespace isokern::detail::codegen
