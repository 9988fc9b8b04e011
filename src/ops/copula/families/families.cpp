#include "ops/copula/families/families.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/checked_range.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern {
namespace {

using copula::Family;

// Its products with logarithms still fit float32.
constexpr double kMostTheta = 1e30;
// The stable forms of the BB families and of Tawn's rely on this bound.
constexpr double kMostPower = 100;
// Its square still fits float32.
constexpr double kMostGridDensity = 1e15;

struct ParameterRange {
  std::string_view name;
  double least = 0;
  double most = 0;
};

struct FamilyInfo {
  std::string_view name;
  std::string_view title;
  std::array<ParameterRange, 3> parameters{};
};

// Those of rho and nu are open at an end, and are checked apart.
constexpr std::array<FamilyInfo, detail::kFamilyCount> kFamilies = {{
    {"indep", "Independence"},
    {"gaussian", "Gaussian", {{{"rho"}}}},
    {"student", "Student", {{{"rho"}, {"nu"}}}},
    {"clayton", "Clayton", {{{"theta", 0, kMostTheta}}}},
    {"gumbel", "Gumbel", {{{"theta", 1, kMostTheta}}}},
    {"frank", "Frank", {{{"theta", -kMostTheta, kMostTheta}}}},
    {"joe", "Joe", {{{"theta", 1, kMostTheta}}}},
    {"bb1", "BB1", {{{"theta", 0, kMostPower}, {"delta", 1, kMostPower}}}},
    {"bb6", "BB6", {{{"theta", 1, kMostPower}, {"delta", 1, kMostPower}}}},
    {"bb7", "BB7", {{{"theta", 1, kMostPower}, {"delta", 0, kMostPower}}}},
    {"bb8", "BB8", {{{"theta", 1, kMostPower}, {"delta", 0, 1}}}},
    {"tawn", "Tawn", {{{"psi1", 0, 1}, {"psi2", 0, 1}, {"theta", 1, kMostPower}}}},
    {"tll", "TLL"},
}};

const FamilyInfo& family_info(Family family) { return kFamilies.at(static_cast<size_t>(family)); }

std::string parameters_in_words(Family family) {
  const auto& [first, second, third] = family_info(family).parameters;
  switch (detail::parameter_count(family)) {
    case 0: return "no parameters";
    case 1: return fmt::format("one parameter, {}", first.name);
    case 2: return fmt::format("two parameters, {} and {}", first.name, second.name);
    default: return fmt::format("three parameters, {}, {} and {}", first.name, second.name, third.name);
  }
}

void expect_valid_grid(std::span<const double> densities) {
  const int size = detail::grid_size_of(densities);
  if (size < 3 || size > detail::kMostGridSize || int64_t{size} * size != std::ssize(densities)) {
    throw InvalidArgument(
        fmt::format("tll: takes a square grid of 3 to {} rows of densities, but got {} numbers",
                    detail::kMostGridSize, densities.size()));
  }
  for (const double density : densities)
    detail::checked_range("tll", "a density", density, 0.0, kMostGridDensity);
}

}  // namespace

Family copula::parse_family(std::string_view name) {
  std::array<std::string_view, detail::kFamilyCount> names;
  std::ranges::transform(kFamilies, names.begin(), &FamilyInfo::name);
  return detail::folded(name) == "independence" ? Family::indep
                                                : detail::parse_choice<Family>("family", name, names);
}

std::string_view copula::family_name(Family family) { return family_info(family).name; }

copula::VarType copula::parse_var_type(std::string_view name) {
  constexpr std::array<std::string_view, 2> kNames = {"c", "d"};
  return detail::parse_choice<VarType>("variable type", name, kNames);
}

std::string_view copula::var_type_name(VarType type) { return type == VarType::discrete ? "d" : "c"; }

namespace detail {

std::string_view family_title(Family family) { return family_info(family).title; }

int parameter_count(Family family) {
  return static_cast<int>(std::ranges::count_if(
      family_info(family).parameters, [](const ParameterRange& range) { return !range.name.empty(); }));
}

bool can_rotate(Family family) {
  return family >= Family::clayton && family != Family::frank && family != Family::tll;
}

int grid_size_of(std::span<const double> parameters) {
  return static_cast<int>(std::lround(std::sqrt(static_cast<double>(parameters.size()))));
}

std::vector<double> transposed_grid(std::span<const double> parameters) {
  const size_t size = grid_size_of(parameters);
  std::vector<double> transposed(parameters.size());
  for (size_t k = 0; k < parameters.size(); ++k) transposed[k] = parameters[k % size * size + k / size];
  return transposed;
}

void expect_valid_rotation(Family family, int rotation) {
  if (rotation == 0 || (can_rotate(family) && (rotation == 90 || rotation == 180 || rotation == 270))) return;
  throw InvalidArgument(fmt::format("{}: the rotation must be {}, not {}", family_name(family),
                                    can_rotate(family) ? "0, 90, 180 or 270" : "0", rotation));
}

void expect_valid_parameters(Family family, std::span<const double> parameters) {
  if (family == Family::tll) return expect_valid_grid(parameters);
  const std::string_view name = family_name(family);
  if (std::ssize(parameters) != parameter_count(family)) {
    throw InvalidArgument(
        fmt::format("{}: takes {}, but got {}", name, parameters_in_words(family), parameters.size()));
  }
  const bool is_elliptical = family == Family::gaussian || family == Family::student;
  if (is_elliptical && !(std::abs(parameters[0]) < 1))
    throw InvalidArgument(fmt::format("{}: rho must lie between -1 and 1, not {}", name, parameters[0]));
  if (family == Family::student && !(parameters[1] >= 2 && std::isfinite(parameters[1])))
    throw InvalidArgument(fmt::format("{}: nu must be finite and at least 2, not {}", name, parameters[1]));
  if (is_elliptical) return;
  for (size_t k = 0; k < parameters.size(); ++k) {
    const ParameterRange& range = family_info(family).parameters.at(k);
    checked_range(name, range.name, parameters[k], range.least, range.most);
  }
}

}  // namespace detail
}  // namespace isokern
