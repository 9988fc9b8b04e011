#pragma once

#include <string_view>

#include "isokern/random.hpp"
#include "ops/graph/graph.hpp"

// Random numbers as nodes of a graph, for both front ends. The operands are the seed, the index or the start,
// and then the variate's own:
//
//   uniform: low and high, or none      integers: low and high      sobol: the dimension, but not for an
//   array normal: mean and deviation, or none      permutation: the count
//
// Numbers on the host are checked at each call. Arrays are not, since a GPU would have to be waited for.
namespace isokern::detail {

Variate parse_variate(std::string_view name);
/// That of its function, for messages.
std::string_view variate_name(Variate variate);
DType default_dtype(Variate variate);

NodeId draws_at(Graph& graph, Distribution distribution, Graph::Nodes operands);
NodeId draws_of_shape(Graph& graph, Distribution distribution, const Graph::Nodes& shape,
                      Graph::Nodes operands);

/// The numbers that one call of Philox gives, or 1 if none share a call.
int draws_per_block(Distribution distribution);
/// The stream in `rows` rows of that many, as a vector for each column. `phase` is the start's place in its
/// block; unless that is 0, a row takes two calls.
Graph::Nodes draws_by_column(Graph& graph, Distribution distribution, NodeId rows, int phase,
                             Graph::Nodes operands);

}  // namespace isokern::detail
