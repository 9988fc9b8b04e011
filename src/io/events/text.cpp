#include <fmt/compile.h>
#include <fmt/format.h>

#include <iterator>

#include "core/text.hpp"
#include "io/events/encoder.hpp"
#include "io/events/guesses.hpp"
#include "io/events/text_layout.hpp"
#include "io/tables/decimal.hpp"

namespace isokern::detail {
namespace {

// Telling these apart takes a pass over the file.
constexpr const char* kIntegerTimes = "integers";
constexpr const char* kOtherTimes = "decimals";

class TextDecoder final : public Decoder {
 public:
  TextDecoder(EventFile& recording, std::optional<bool> has_integer_times)
      : recording_(&recording),
        layout_(std::make_shared<TextLayout>(recording, has_integer_times)),
        rows_(layout_->table),
        guesses_(std::in_place, layout_->rules, layout_->times.are_integers()) {}

  std::unique_ptr<Decoder> copy() const override { return std::make_unique<TextDecoder>(*this); }

  bool decode(EventBuffer& buffer) override {
    const int64_t position = rows_.position();
    const int64_t first = buffer.size();
    const size_t columns = std::ranges::max(layout_->order) + 1;
    const size_t most = layout_->names.is_row ? layout_->names.all.size() : SIZE_MAX;
    rows_.visit_some([&](const Fields& fields) {
      if (fields.size() > most && !is_comment(fields[most])) {
        rows_.refuse(
            fmt::format("there are {} fields for {} names, so their places are unsure; name each column",
                        fields.size(), most));
      }
      if (fields.size() >= columns) {
        const int64_t time = layout_->times.read(rows_, fields);
        const uint32_t x = coordinate_of(fields, kX);
        const uint32_t y = coordinate_of(fields, kY);
        buffer.reserve(1).put(0, time, x, y, is_on(fields) ? 1 : 0);
        buffer.keep(1);
      } else if (rows_.position() + std::ssize(rows_.text()) == recording_->file.size()) {
        recording_->warn(fmt::format("is cut off in line {}; that line is left out", rows_.line()));
      } else {
        rows_.refuse(fmt::format("an event needs {} fields, and {} has {}", columns,
                                 detail::quoted(rows_.text()), fields.size()));
      }
      return true;
    });
    if (guesses_) {
      guesses_->add(buffer, first);
      if (const auto doubt = guesses_->doubt()) recording_->file.refuse(*doubt);
    }
    return rows_.position() > position;
  }

  double progress() const override { return share_of(rows_.position(), recording_->file.size()); }
  int64_t events_left() const override { return (recording_->file.size() - rows_.position()) / 12; }
  Bookmark bookmark() const override { return {rows_.position(), {rows_.line()}}; }

  void resume(const Bookmark& place, int64_t /*rows*/) override {
    rows_.seek(place.position, place.state[0]);
    guesses_.reset();
  }

  std::string notes() const override { return layout_->times.are_integers() ? kIntegerTimes : kOtherTimes; }

 private:
  [[noreturn]] void refuse(const Fields& fields, Role role, std::string_view fault) const {
    rows_.refuse(
        fmt::format("{} {} {}", "txyp"[role], detail::quoted(fields[layout_->order.at(role)]), fault));
  }

  uint32_t coordinate_of(const Fields& fields, Role role) const {
    const std::string_view text = fields[layout_->order.at(role)];
    if (const auto plain = parse_number<uint16_t>(text)) return *plain;
    const auto number = Decimal::parse(text);
    const int64_t value = number ? number->whole().value_or(-1) : -1;
    if (value < 0 || value > UINT16_MAX) refuse(fields, role, fault_of(role, layout_->rules));
    return static_cast<uint32_t>(value);
  }

  bool is_on(const Fields& fields) const {
    const std::string_view text = fields[layout_->order[kP]];
    if (text.size() == 1 && (text[0] == '0' || text[0] == '1')) return text[0] == '1';
    if (const auto number = Decimal::parse(text)) {
      const int64_t value = number->whole().value_or(2);
      if (layout_->rules.order_is_assumed && (value < -1 || value > 1))
        refuse(fields, kP, fault_of(kP, layout_->rules));
      return number->is_positive();
    }
    const std::string word = folded(text);
    if (!is_among(word, {"true", "on", "false", "off"}))
      refuse(fields, kP, "is not a number, true, false, on or off");
    return word == "true" || word == "on";
  }

  EventFile* recording_;
  std::shared_ptr<const TextLayout> layout_;
  TableRows rows_;
  /// None after a jump, since the pass that made the bookmark has judged the whole file.
  std::optional<GuessCheck> guesses_;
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

std::unique_ptr<Decoder> open_text(EventFile& recording, std::string_view notes) {
  return std::make_unique<TextDecoder>(recording,
                                       notes.empty() ? std::nullopt : std::optional(notes == kIntegerTimes));
}

std::unique_ptr<Encoder> csv_encoder(const std::filesystem::path& path) {
  return std::make_unique<CsvEncoder>(path);
}

}  // namespace isokern::detail
