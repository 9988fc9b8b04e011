#pragma once

#include <optional>
#include <string_view>

namespace isokern::detail {

struct Money {
  /// Starts and ends with a digit.
  std::string_view amount;
  std::string_view currency;
  bool is_negative = false;
};

/// The parts of a cell such as $1,200.50, -12,5 €, CHF 30 or (£4.10). The amount may be no number.
std::optional<Money> money_in(std::string_view cell);

}  // namespace isokern::detail
