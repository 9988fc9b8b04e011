#pragma once

#include <span>
#include <string>

#include "isokern/copula/vine.hpp"

namespace isokern::cli {

/// A fitted vine's edges and totals, on stdout.
void print_edge_table(const copula::Vine& vine, std::span<const std::string> names);

}  // namespace isokern::cli
