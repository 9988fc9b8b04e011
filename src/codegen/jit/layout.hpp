#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "backends/jit/runtime.hpp"
#include "codegen/executable.hpp"

// A Code as a kernel in OpenCL C or WGSL.
namespace isokern::detail::codegen::shader {

struct Operand {
  std::optional<DType> stored;  ///< None for an input that counts.
  bool is_written = false;
  /// The operand whose binding it is read through: itself, or an output that it is.
  int holder = 0;
};

/// What a kernel and the host agree on. The kernel takes the buffers of its operands, then one block of
/// words, then the flag of a LoopProbe.
struct Layout {
  Layout(const Code& code, jit::Language language, int64_t threads);

  /// The inputs, the outputs, the tables, all lookups as one table of uint64, and the Fault as words.
  std::vector<Operand> operands;
  int first_output = 0;
  int first_table = 0;
  int lookups = -1;
  int fault = -1;

  int64_t group_threads;
  int thread_elements = 1;
  /// Whether a thread's elements are neighbours, so that it can store whole words of a narrow output.
  bool packs_words = false;
  bool probes_loops = false;
  /// Whether the block is too large for an argument, and comes in a buffer.
  bool is_block_stored = false;

  bool is_bound(int operand) const { return operands[operand].stored && operands[operand].holder == operand; }
  int bindings() const;

  // Places in the block.
  static constexpr int kCount = 0;
  static constexpr int kFirstElement = 1;
  static constexpr int kEndOfAxes = 2;  ///< In quads.
  static constexpr int kZero = 3;       ///< A 0 that no compiler knows of.
  /// Two words: where an operand's first element is in its binding, or what an input counts from.
  static int start(int operand) { return 4 + 2 * operand; }
  int parameter(int number) const { return start(static_cast<int>(operands.size()) + number); }
  /// An axis has whole quads: its extent, and the strides of the inputs and the outputs. The slowest comes
  /// first, then the others from the fastest on.
  int axis(int place) const { return first_axis_ + place * axis_words_; }
  int block_words() const { return axis(Launch::kMostAxes); }

 private:
  int first_axis_ = 0;
  int axis_words_ = 0;
};

}  // namespace isokern::detail::codegen::shader
