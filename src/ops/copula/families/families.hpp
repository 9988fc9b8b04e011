#pragma once

#include <span>
#include <string_view>

#include "isokern/copula/pair.hpp"

// What each family is called and takes.
namespace isokern::detail {

inline constexpr int kFamilyCount = 7;

/// As vinecopulib writes it: "Independence", "Gaussian" and so on.
std::string_view family_title(copula::Family family);

int parameter_count(copula::Family family);
bool can_rotate(copula::Family family);

/// These throw InvalidArgument.
void expect_valid_rotation(copula::Family family, int rotation);
void expect_valid_parameters(copula::Family family, std::span<const double> parameters);

}  // namespace isokern::detail
