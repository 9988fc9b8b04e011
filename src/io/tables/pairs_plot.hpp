#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "isokern/array.hpp"

namespace isokern::detail {

inline constexpr int kMostPlottedVariables = 32;

/// A scatter plot of each two columns: of `observed` below the diagonal, and of `simulated` above it, with
/// the same axes. Both are contiguous host tables of one shape, with float64 from 0 to 1.
void save_pairs_plot(const std::filesystem::path& path, const Array& observed, const Array& simulated,
                     std::span<const std::string> names);

}  // namespace isokern::detail
