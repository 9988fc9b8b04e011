#include "io/signals/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

std::vector<std::string> words_in_name(const Path& path) {
  std::vector<std::string> words(1);
  for (const char letter : folded(path.stem().string())) {
    if (letter == '_') {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
  return words;
}

/// From gqrx_DATE_TIME_FREQUENCY_RATE_fc.
std::optional<SignalInfo> info_from_gqrx(const std::vector<std::string>& words) {
  const size_t count = words.size();
  if (count < 6 || words[count - 6] != "gqrx" || words.back() != "fc") return {};
  const auto frequency = parse_integer(words[count - 3]);
  const int64_t rate = parse_integer(words[count - 2]).value_or(0);
  if (!frequency || rate <= 0) return {};
  return SignalInfo{.rate = rate, .frequency = *frequency};
}

}  // namespace

SignalInfo info_in_name(const Path& path) {
  struct Unit {
    std::string_view suffix;
    std::string_view exponent;
    std::optional<double> SignalInfo::* meaning;
  };
  constexpr std::array<Unit, 9> kUnits = {{{"k", "e3", &SignalInfo::rate},
                                           {"sps", "", &SignalInfo::rate},
                                           {"ksps", "e3", &SignalInfo::rate},
                                           {"msps", "e6", &SignalInfo::rate},
                                           {"m", "e6", &SignalInfo::frequency},
                                           {"hz", "", &SignalInfo::frequency},
                                           {"khz", "e3", &SignalInfo::frequency},
                                           {"mhz", "e6", &SignalInfo::frequency},
                                           {"ghz", "e9", &SignalInfo::frequency}}};
  const std::vector<std::string> words = words_in_name(path);
  if (const auto info = info_from_gqrx(words)) return *info;
  SignalInfo info;
  for (const std::string& word : words) {
    const size_t digits = std::min(word.find_first_not_of("0123456789."), word.size());
    const auto* unit = std::ranges::find(kUnits, word.substr(digits), &Unit::suffix);
    // Plain hertz may as well be a tone's, so they count only as SDR# writes them.
    if (unit == kUnits.end() || (unit->suffix == "hz" && words.back() != "iq")) continue;
    const double value =
        parse_number<double>(word.substr(0, digits) + std::string(unit->exponent)).value_or(0);
    if (value > 0) info.*unit->meaning = value;
  }
  return info;
}

std::optional<std::string> format_in_name(const Path& path) {
  const std::string extension = extension_of(path);
  if (is_among(extension, {".cu8", ".cs8", ".cs16", ".cf32"})) return extension.substr(1);
  if (extension == ".raw" && info_from_gqrx(words_in_name(path))) return "cf32";
  return {};
}

void expect_true_name(const Path& path, const SignalInfo& info) {
  const SignalInfo named = info_in_name(path);
  if (named.frequency && !info.frequency &&
      std::ranges::any_of(info.captures, [&](const dsp::Capture& capture) {
        return capture.frequency && capture.frequency != named.frequency;
      })) {
    throw InvalidArgument(
        fmt::format("the name {} gives one frequency, and the recording was retuned; write SigMF",
                    detail::quoted(path.filename().string())));
  }
  for (const auto member : {&SignalInfo::rate, &SignalInfo::frequency}) {
    const std::optional<double> said = named.*member;
    const std::optional<double> actual = info.*member;
    if (!said || !actual || *said == *actual) continue;
    throw InvalidArgument(fmt::format("the name {} gives the {} as {} Hz, and it is {}; choose another name",
                                      detail::quoted(path.filename().string()),
                                      member == &SignalInfo::rate ? "sample rate" : "frequency", *said,
                                      *actual));
  }
}

}  // namespace isokern::detail
