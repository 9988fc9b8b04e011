#include <fmt/compile.h>
#include <fmt/format.h>

#include <iterator>

#include "core/text.hpp"
#include "io/events/encoder.hpp"
#include "io/events/text_layout.hpp"

namespace isokern::detail {
namespace {

using Fields = std::vector<std::string_view>;

class TextDecoder final : public Decoder {
 public:
  explicit TextDecoder(Recording& recording)
      : recording_(&recording),
        lines_(recording.file),
        layout_(read_text_layout(recording, lines_)),
        time_unit_(layout_.time_unit ? *layout_.time_unit : unit_of_times()) {}

  std::unique_ptr<Decoder> copy() const override { return std::make_unique<TextDecoder>(*this); }

  bool decode(EventBuffer& buffer) override {
    const int64_t before = lines_.position();
    Fields fields;
    lines_.visit_some([&](std::string_view line) {
      if (!split(line, fields)) return true;
      if (layout_.names > 0 && fields.size() > layout_.names && !is_comment(fields[layout_.names])) {
        lines_.refuse(
            fmt::format("there are {} fields for {} names, so their places are unsure; name each column",
                        fields.size(), layout_.names));
      }
      if (fields.size() >= layout_.columns()) {
        buffer.reserve(1).put(0, time_of(fields), coordinate_of(fields, kX), coordinate_of(fields, kY),
                              is_on(fields) ? 1 : 0);
        buffer.keep(1);
      } else if (lines_.position() + std::ssize(line) == recording_->file.size()) {
        recording_->warn(fmt::format("is cut off in line {}; that line is left out", lines_.number()));
      } else {
        lines_.refuse(fmt::format("an event needs {} fields, and {} has {}", layout_.columns(),
                                  detail::quoted(line), fields.size()));
      }
      return true;
    });
    return lines_.position() > before;
  }

  double progress() const override { return share_of(lines_.position(), recording_->file.size()); }
  int64_t events_left() const override { return (recording_->file.size() - lines_.position()) / 12; }

 private:
  /// False for a line that holds nothing.
  bool split(std::string_view line, Fields& fields) const {
    split_by(layout_.separator, line, layout_.columns(), fields);
    return !fields.empty() && !is_comment(fields[0]);
  }

  /// Seconds if any time has a point or an exponent.
  int unit_of_times() const {
    TextLines ahead = lines_;
    Fields fields;
    bool are_integers = true;
    std::optional<std::pair<TextLines, std::string>> grouped;
    while (ahead.visit_some([&](std::string_view line) {
      if (!split(line, fields) || fields.size() < layout_.columns()) return true;
      const std::string_view time = fields[layout_.order[kT]];
      if (!may_be_thousands(time)) return are_integers = time.find_first_of(".,eE") == std::string_view::npos;
      if (!grouped) grouped.emplace(ahead, time);
      return true;
    })) {
    }
    if (are_integers && grouped) {
      grouped->first.refuse(
          fmt::format("t {} may be seconds or thousands; give the time unit, or save plain digits",
                      detail::quoted(grouped->second)));
    }
    return are_integers ? 0 : 6;
  }

  /// Spreadsheets that write semicolons group digits with points.
  bool may_be_thousands(std::string_view number) const {
    if (number.size() < 5 || number.size() > 7 || number[0] < '1' || number[0] > '9') return false;
    const char mark = number[number.size() - 4];
    return mark == ',' || (mark == '.' && layout_.separator == ';');
  }

  [[noreturn]] void refuse(const Fields& fields, Role role, std::string_view fault) const {
    lines_.refuse(
        fmt::format("{} {} {}", "txyp"[role], detail::quoted(fields[layout_.order.at(role)]), fault));
  }

  int64_t time_of(const Fields& fields) const {
    const auto number = Decimal::parse(fields[layout_.order[kT]]);
    if (!number) refuse(fields, kT, "is no number");
    const auto time = number->scaled(time_unit_);
    if (!time) refuse(fields, kT, fault_of(kT, {}));
    return *time;
  }

  uint32_t coordinate_of(const Fields& fields, Role role) const {
    const auto number = Decimal::parse(fields[layout_.order.at(role)]);
    const int64_t value = number ? number->whole().value_or(-1) : -1;
    if (value < 0 || value > UINT16_MAX)
      refuse(fields, role, fault_of(role, {.order_is_assumed = layout_.order_is_assumed}));
    return static_cast<uint32_t>(value);
  }

  bool is_on(const Fields& fields) const {
    const std::string_view text = fields[layout_.order[kP]];
    if (const auto number = Decimal::parse(text)) {
      const int64_t value = number->whole().value_or(2);
      if (layout_.order_is_assumed && (value < -1 || value > 1))
        refuse(fields, kP, fault_of(kP, {.order_is_assumed = true}));
      return number->is_positive();
    }
    const std::string word = folded(text);
    if (word != "true" && word != "on" && word != "false" && word != "off")
      refuse(fields, kP, "is not a number, true, false, on or off");
    return word == "true" || word == "on";
  }

  Recording* recording_;
  TextLines lines_;
  TextLayout layout_;
  int time_unit_;
};

class CsvEncoder final : public Encoder {
 public:
  explicit CsvEncoder(const std::filesystem::path& path) : file_(path) {
    constexpr std::string_view kHeader = "t,x,y,p\n";
    file_.write(kHeader.data(), std::ssize(kHeader));
  }

  void write(const events::Events& events, int64_t) override {
    const auto* t = events.t().data<int64_t>();
    const auto* x = events.x().data<uint16_t>();
    const auto* y = events.y().data<uint16_t>();
    const auto* p = events.p().data<int8_t>();
    fmt::memory_buffer text;
    for (int64_t row = 0; row < events.size(); ++row)
      fmt::format_to(fmt::appender(text), FMT_COMPILE("{},{},{},{}\n"), t[row], x[row], y[row],
                     p[row] > 0 ? 1 : 0);
    file_.write(text.data(), std::ssize(text));
  }

  void commit() override { file_.commit(); }

 private:
  OutputFile file_;
};

}  // namespace

std::unique_ptr<Decoder> open_text(Recording& recording) { return std::make_unique<TextDecoder>(recording); }

std::unique_ptr<Encoder> csv_encoder(const std::filesystem::path& path) {
  return std::make_unique<CsvEncoder>(path);
}

}  // namespace isokern::detail
