#include "io/tables/decimal.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace isokern::detail {
namespace {

unsigned __int128 power_of_ten(int64_t exponent) {
  unsigned __int128 power = 1;
  for (; exponent > 0; --exponent) power *= 10;
  return power;
}

}  // namespace

std::optional<Decimal> Decimal::parse(std::string_view text) {
  // Digits past these change no rounding, since halves go up.
  constexpr auto kFull = static_cast<unsigned __int128>(1e30);
  Decimal number;
  number.is_negative_ = text.starts_with('-');
  if (number.is_negative_ || text.starts_with('+')) text.remove_prefix(1);
  const auto take_digits = [&](int place) {
    const size_t count = std::ranges::find_if_not(text, is_digit) - text.begin();
    for (const char digit : text.substr(0, count)) {
      const bool fits = number.digits_ < kFull;
      if (fits) number.digits_ = 10 * number.digits_ + (digit - '0');
      number.exponent_ += place + (fits ? 0 : 1);
    }
    text.remove_prefix(count);
    return count;
  };
  size_t digits = take_digits(0);
  number.looks_integer_ = text.empty();
  if (text.starts_with('.') || text.starts_with(',')) {
    text.remove_prefix(1);
    digits += take_digits(-1);
  }
  if (digits == 0) return {};
  if (text.empty()) return number;
  if (text[0] != 'e' && text[0] != 'E') return {};
  const std::optional<int64_t> exponent = parse_integer(text.substr(text.substr(1).starts_with('+') ? 2 : 1));
  if (!exponent) return {};
  number.exponent_ += std::clamp<int64_t>(*exponent, -1'000'000, 1'000'000);
  return number;
}

std::optional<int64_t> Decimal::scaled(int power) const {
  const int64_t exponent = exponent_ + power;
  if (digits_ == 0 || exponent < -35) return 0;
  if (exponent > 18 || (exponent > 0 && digits_ > UINT64_MAX)) return {};
  const unsigned __int128 scale = power_of_ten(std::abs(exponent));
  const unsigned __int128 magnitude = exponent >= 0 ? digits_ * scale : (digits_ + scale / 2) / scale;
  if (magnitude > static_cast<uint64_t>(INT64_MAX) + (is_negative_ ? 1 : 0)) return {};
  return static_cast<int64_t>(is_negative_ ? 0 - magnitude : magnitude);
}

std::optional<int64_t> Decimal::whole() const {
  const bool has_fraction =
      digits_ != 0 && exponent_ < 0 && (exponent_ < -35 || digits_ % power_of_ten(-exponent_) != 0);
  return has_fraction ? std::nullopt : scaled(0);
}

}  // namespace isokern::detail
