#pragma once

#include <span>
#include <string_view>

#include "isokern/copula/pair.hpp"

// What each family is called and takes.
namespace isokern::detail {

inline constexpr int kFamilyCount = 13;
inline constexpr int kMostGridSize = 512;

/// As vinecopulib writes it: "Independence", "Gaussian" and so on.
std::string_view family_title(copula::Family family);

/// TLL has a grid in their place, and counts as 0.
int parameter_count(copula::Family family);
bool can_rotate(copula::Family family);

/// Of TLL's valid parameters: the points along an axis, and the same grid with the arguments swapped.
int grid_size_of(std::span<const double> parameters);
std::vector<double> transposed_grid(std::span<const double> parameters);

/// These throw InvalidArgument.
void expect_valid_rotation(copula::Family family, int rotation);
void expect_valid_parameters(copula::Family family, std::span<const double> parameters);

}  // namespace isokern::detail
