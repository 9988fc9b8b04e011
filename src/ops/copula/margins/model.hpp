#pragma once

#include <array>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "isokern/copula/margins.hpp"

namespace isokern::detail {

struct Margin {
  /// Finite and ascending, and at least one.
  std::vector<double> values;
  /// The lower and the upper.
  std::array<std::optional<copula::ParetoTail>, 2> tails{};
  bool is_discrete = false;

  /// The observation from which a tail with `count` others beyond it starts.
  double threshold(size_t end, int64_t count) const {
    return values[end == 0 ? count : values.size() - 1 - count];
  }
};

inline constexpr std::array<std::string_view, 2> kEndNames = {"lower", "upper"};

struct MarginsModel {
  std::vector<Margin> columns;
  bool ratios = false;
  double tail_share = copula::MarginsFitOptions().tail_share;

  /// The number of observations in the longest column.
  int64_t length() const;
  /// A host matrix with a row for each column, filled up with NaN.
  Array lines() const;
};

struct MarginsAccess {
  static const MarginsModel& model(const copula::Margins& margins) { return *margins.model_; }
  static copula::Margins made(MarginsModel model) { return copula::Margins(std::move(model)); }
};

/// Such as `column "DAX"`, or `column 3` without names.
std::string margin_label(std::span<const std::string> names, int64_t column);

/// With the margin of each discrete variable made discrete. `types` has one for each variable, or none.
copula::Margins with_var_types(const copula::Margins& margins, std::span<const copula::VarType> types);

nlohmann::json margins_json(const copula::Margins& margins);
/// Those of a vine's JSON, if it has any. Throws FormatError.
std::optional<copula::Margins> margins_in(const nlohmann::json& vine, int variables);

}  // namespace isokern::detail
