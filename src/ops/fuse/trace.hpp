#pragma once

#include <vector>

#include "isokern/fuse.hpp"
#include "ops/graph/graph.hpp"

namespace isokern::detail {

/// The recording of a C++ function. While it lives, this thread's operations on Traced values go into it.
class Trace {
 public:
  Trace();
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  /// Throws InvalidArgument if there is none.
  static Trace& current();

  Traced value_of(NodeId id) const;
  TracedList values_of(const Graph::Nodes& nodes) const;
  NodeId node_of(const Traced& value) const;
  Graph::Nodes nodes_of(std::span<const Traced> values) const;
  /// Also makes the line of the first the present one.
  Graph::Nodes nodes_of(std::initializer_list<Use> uses);
  NodeId capture(const Array& array);

  Graph graph;
  /// The arrays that the function uses but does not take. Each call passes them after its arguments.
  std::vector<Array> captured;

 private:
  uint64_t number_;
  Trace* outer_;
  Graph::Nodes captured_nodes_;
};

}  // namespace isokern::detail
