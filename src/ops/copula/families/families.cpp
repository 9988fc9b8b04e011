#include "ops/copula/families/families.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern {
namespace {

using copula::Family;

constexpr std::array<std::string_view, detail::kFamilyCount> kNames = {
    "indep", "gaussian", "student", "clayton", "gumbel", "frank", "joe"};
constexpr std::array<std::string_view, detail::kFamilyCount> kTitles = {
    "Independence", "Gaussian", "Student", "Clayton", "Gumbel", "Frank", "Joe"};

// Its products with logarithms still fit float32.
constexpr double kMostTheta = 1e30;

}  // namespace

Family copula::parse_family(std::string_view name) {
  return detail::folded(name) == "independence" ? Family::indep
                                                : detail::parse_choice<Family>("family", name, kNames);
}

std::string_view copula::family_name(Family family) { return kNames.at(static_cast<size_t>(family)); }

namespace detail {

std::string_view family_title(Family family) { return kTitles.at(static_cast<size_t>(family)); }

int parameter_count(Family family) {
  return family == Family::indep ? 0 : (family == Family::student ? 2 : 1);
}

bool can_rotate(Family family) {
  return family == Family::clayton || family == Family::gumbel || family == Family::joe;
}

void expect_valid_rotation(Family family, int rotation) {
  if (rotation == 0 || (can_rotate(family) && (rotation == 90 || rotation == 180 || rotation == 270))) return;
  throw InvalidArgument(fmt::format("{}: the rotation must be {}, not {}", family_name(family),
                                    can_rotate(family) ? "0, 90, 180 or 270" : "0", rotation));
}

void expect_valid_parameters(Family family, std::span<const double> parameters) {
  const std::string_view name = family_name(family);
  const bool is_elliptical = family == Family::gaussian || family == Family::student;
  if (std::ssize(parameters) != parameter_count(family)) {
    const std::array expected = {"no parameters",
                                 is_elliptical ? "one parameter, rho" : "one parameter, theta",
                                 "two parameters, rho and nu"};
    throw InvalidArgument(fmt::format("{}: takes {}, but got {}", name, expected.at(parameter_count(family)),
                                      parameters.size()));
  }
  if (is_elliptical && !(std::abs(parameters[0]) < 1))
    throw InvalidArgument(fmt::format("{}: rho must lie between -1 and 1, not {}", name, parameters[0]));
  if (family == Family::student && !(parameters[1] >= 2 && std::isfinite(parameters[1])))
    throw InvalidArgument(fmt::format("{}: nu must be finite and at least 2, not {}", name, parameters[1]));
  if (is_elliptical || family == Family::indep) return;
  const double least = family == Family::frank ? -kMostTheta : (family == Family::clayton ? 0 : 1);
  checked_range(name, "theta", parameters[0], least, kMostTheta);
}

}  // namespace detail
}  // namespace isokern
