#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "io/events/guesses.hpp"
#include "io/hdf5/time_search.hpp"

namespace isokern::detail {
namespace {

using hdf5::EventTable;

void check_guesses(const EventTable& table) {
  const auto sample = [&](EventBuffer& buffer, int64_t first, int64_t count) {
    if (table.rules.order_is_assumed) return table.append(buffer, first, first + count);
    table.append_times(buffer, first, first + count);
  };
  const auto doubt = doubt_about_table(table.rows(), table.fields[kT].dtype, table.rules, sample);
  if (doubt && !hdf5::has_own_layout(table)) table.file->refuse(*doubt);
}

class Hdf5Decoder final : public Decoder {
 public:
  explicit Hdf5Decoder(EventFile& recording)
      : recording_(&recording),
        table_(std::make_shared<EventTable>(recording.wants_triggers ? hdf5::find_triggers(recording)
                                                                     : hdf5::find_events(recording))),
        end_(table_->rows()) {
    if (!recording.wants_triggers) check_guesses(*table_);
  }

  std::unique_ptr<Decoder> copy() const override { return std::make_unique<Hdf5Decoder>(*this); }
  bool decode(EventBuffer& buffer) override { return take(&EventTable::append, buffer, kRowsAtOnce); }
  double progress() const override { return share_of(row_, end_); }
  int64_t events_left() const override { return end_ - row_; }
  Bookmark bookmark() const override { return {row_}; }

  void resume(const Bookmark& place, int64_t rows) override {
    row_ = std::min(place.position, table_->rows());
    end_ = std::min(row_ + rows, table_->rows());
  }

  /// A step shorter than a chunk would save little of a range's time.
  bool skim(EventBuffer& buffer) override {
    return take(recording_->sensor ? &EventTable::append_times : &EventTable::append, buffer,
                std::clamp(table_->parts[kT].chunk_rows, kLeastSkimmedRows, kRowsAtOnce));
  }

  std::optional<std::string> linked_version() const override {
    std::string all = fmt::format("{} {}", table_->rules.time_offset, table_->rules.time_unit.value_or(-1));
    for (const hdf5::Dataset& part : table_->parts) {
      if (!part.version) return {};
      all += *part.version;
    }
    return all;
  }

  std::optional<FoundRuns> search() const override {
    return hdf5::search(*table_, recording_->options.t_start, recording_->options.t_end);
  }

 private:
  static constexpr int64_t kRowsAtOnce = 1 << 17;
  static constexpr int64_t kLeastSkimmedRows = 1 << 14;

  bool take(decltype(&EventTable::append) append, EventBuffer& buffer, int64_t most) {
    const int64_t count = std::min(events_left(), most);
    if (count > 0) std::invoke(append, *table_, buffer, row_, row_ + count);
    row_ += count;
    return count > 0;
  }

  const EventFile* recording_;
  std::shared_ptr<const EventTable> table_;
  int64_t row_ = 0;
  int64_t end_;
};

}  // namespace

std::unique_ptr<Decoder> open_hdf5(EventFile& recording) { return std::make_unique<Hdf5Decoder>(recording); }

}  // namespace isokern::detail
