#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace isokern::detail {

/// A number in decimal digits, which are never rounded through a float.
class Decimal {
 public:
  static std::optional<Decimal> parse(std::string_view text);

  /// Whether it was written with no point and no exponent.
  bool looks_integer() const { return looks_integer_; }
  bool is_positive() const { return !is_negative_ && digits_ != 0; }
  /// The number times 10^power, with halves rounded away from zero; none past 64 bits.
  std::optional<int64_t> scaled(int power) const;
  /// None unless it is whole.
  std::optional<int64_t> whole() const;

 private:
  unsigned __int128 digits_ = 0;
  int64_t exponent_ = 0;
  bool is_negative_ = false;
  bool looks_integer_ = true;
};

}  // namespace isokern::detail
