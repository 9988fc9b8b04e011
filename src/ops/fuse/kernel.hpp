#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "codegen/executable.hpp"
#include "ops/fuse/growing_list.hpp"
#include "ops/graph/node.hpp"

namespace isokern::detail {

class FusedProgram;

/// What a kernel does with reductions.
enum class Closing : uint8_t {
  stores,  ///< It writes their terms.
  folds,   ///< It writes the totals of blocks of their terms.
  rows,    ///< It completes them and goes on, so that it is the whole program.
};

/// The code that computes the values of some stored nodes together, element by element.
class FusedKernel {
 public:
  static constexpr size_t kMostInstructions = 200'000;

  struct Input {
    NodeId source;
    /// In the order in which they are taken. Before each, the array is broadcast to that view's operand.
    std::vector<NodeId> views;
  };

  /// The nodes have one step, unless it is a kernel of rows.
  FusedKernel(const FusedProgram& program, std::span<const NodeId> nodes, Closing how);

  /// Compiled on first use, unless another function has had the same code.
  const codegen::Executable& on(const Device& device) const;

  std::vector<NodeId> stored;
  Closing closing;
  // In the order of the code's.
  std::vector<Input> inputs;
  std::vector<NodeId> tables;
  std::vector<NodeId> parameters;
  codegen::Code code;

 private:
  struct Compiled {
    Device device;
    int fork_generation;
    std::shared_ptr<const codegen::Executable> executable;
  };

  mutable GrowingList<Compiled> compiled_;
};

}  // namespace isokern::detail
