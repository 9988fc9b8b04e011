#include "io/tables/money.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "io/tables/cells.hpp"

namespace isokern::detail {
namespace {

bool strip_start(std::string_view& text, std::initializer_list<std::string_view> starts) {
  const auto* found =
      std::ranges::find_if(starts, [&](std::string_view each) { return text.starts_with(each); });
  if (found != starts.end()) text.remove_prefix(found->size());
  return found != starts.end();
}

bool strip_end(std::string_view& text, std::initializer_list<std::string_view> ends) {
  const auto* found = std::ranges::find_if(ends, [&](std::string_view each) { return text.ends_with(each); });
  if (found != ends.end()) text.remove_suffix(found->size());
  return found != ends.end();
}

/// Returns whether there were any.
bool strip_blanks(std::string_view& text) {
  const size_t size = text.size();
  while (strip_start(text, {" ", "\u00A0", "\u202F"}) || strip_end(text, {" ", "\u00A0", "\u202F"})) {
  }
  return text.size() < size;
}

bool is_currency_sign(std::string_view text) {
  const bool is_in_block = text.size() == 3 && text >= "\u20A0" && text <= "\u20C0";
  if (is_in_block ||
      is_among(text, {"¢", "฿", "￥", "円", "元", "원", "zł", "Kč", "Fr.", "kr.", "Rs.", "$US", "$CA"}))
    return true;
  // Such as US$ and CN¥.
  return strip_end(text, {"$", "£", "¥"}) && text.size() <= 3 &&
         std::ranges::all_of(text, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
}

bool is_currency_word(std::string_view text) {
  return is_among(text,
                  {"USD", "EUR", "GBP", "GBX", "JPY", "CHF", "CAD", "AUD", "NZD", "CNY", "HKD", "SGD", "INR",
                   "KRW", "TWD", "SEK", "NOK", "DKK", "PLN", "CZK", "HUF", "RON", "TRY", "RUB", "ILS", "BRL",
                   "MXN", "ZAR", "THB", "IDR", "MYR", "AED", "SAR", "kr",  "Ft",  "Rs",  "Rp",  "lei"});
}

}  // namespace

std::optional<Money> money_in(std::string_view cell) {
  if (cell.empty() || (is_digit(cell.front()) && is_digit(cell.back()))) return {};
  const size_t first = cell.find_first_of(kDigits);
  if (first == std::string_view::npos) return {};
  const size_t end = cell.find_last_of(kDigits) + 1;
  Money money{cell.substr(first, end - first), {}};
  // $000 below a name is a unit.
  if (money.amount.starts_with("00")) return {};
  std::string_view before = cell.substr(0, first);
  std::string_view after = cell.substr(end);
  if (strip_end(after, {")"}) || strip_start(after, {")"})) {
    if (!strip_start(before, {"("}) && !strip_end(before, {"("})) return {};
    money.is_negative = true;
  } else {
    money.is_negative = strip_start(before, {"-", "\u2212"}) || strip_end(before, {"-", "\u2212"});
    if (!money.is_negative) strip_start(before, {"+"});
  }
  if (!before.empty() && !after.empty()) return {};
  money.currency = before.empty() ? after : before;
  // Without a blank, letters beside digits are more likely a name, as EUR003 is.
  const bool is_apart = strip_blanks(money.currency);
  if (is_currency_sign(money.currency) || (is_apart && is_currency_word(money.currency))) return money;
  return {};
}

}  // namespace isokern::detail
