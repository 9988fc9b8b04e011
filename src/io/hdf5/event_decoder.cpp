#include <algorithm>

#include "io/events/guesses.hpp"
#include "io/hdf5/time_search.hpp"

namespace isokern::detail {
namespace {

using hdf5::EventTable;
using hdf5::RowRange;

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
  explicit Hdf5Decoder(Recording& recording)
      : table_(std::make_shared<EventTable>(hdf5::find_events(recording))) {
    check_guesses(*table_);
    const events::ReadOptions& options = recording.options;
    if (options.t_start || options.t_end)
      in_range_ = std::make_shared<hdf5::FoundRows>(hdf5::search(*table_, options.t_start, options.t_end));
    rows_left_ = rows_in_all_ = table_->rows();
    current_ = {0, rows_in_all_};
  }

  std::unique_ptr<Decoder> copy() const override { return std::make_unique<Hdf5Decoder>(*this); }

  TimeSpan narrow_to_range() override {
    current_ = {};
    later_ = in_range_->rows;
    rows_in_all_ = 0;
    for (const RowRange& rows : later_) rows_in_all_ += rows.end - rows.first;
    rows_left_ = rows_in_all_;
    return in_range_->times;
  }

  bool decode(EventBuffer& buffer) override {
    constexpr int64_t kRowsAtOnce = 1 << 17;
    if (rows_left_ == 0) return false;
    if (current_.first == current_.end) {
      current_ = later_.front();
      later_ = later_.subspan(1);
    }
    const int64_t count = std::min(current_.end - current_.first, kRowsAtOnce);
    table_->append(buffer, current_.first, current_.first + count);
    current_.first += count;
    rows_left_ -= count;
    return true;
  }

  double progress() const override { return share_of(rows_in_all_ - rows_left_, rows_in_all_); }
  int64_t events_left() const override { return rows_left_; }

 private:
  std::shared_ptr<const EventTable> table_;
  std::shared_ptr<const hdf5::FoundRows> in_range_;
  RowRange current_{};
  std::span<const RowRange> later_;
  int64_t rows_in_all_ = 0;
  int64_t rows_left_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_hdf5(Recording& recording) { return std::make_unique<Hdf5Decoder>(recording); }

}  // namespace isokern::detail
