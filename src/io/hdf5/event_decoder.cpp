#include <algorithm>

#include "io/hdf5/layouts.hpp"

namespace isokern::detail {
namespace {

class Hdf5Decoder final : public Decoder {
 public:
  explicit Hdf5Decoder(Recording& recording)
      : recording_(&recording),
        table_(std::make_shared<hdf5::EventTable>(hdf5::find_events(recording))),
        end_(table_->rows()) {}

  std::unique_ptr<Decoder> copy() const override { return std::make_unique<Hdf5Decoder>(*this); }

  TimeSpan narrow_to_range() override {
    if (!table_->is_sorted || end_ == 0) return {};
    const TimeSpan times{time_at(0), time_at(end_ - 1)};
    if (const auto start = recording_->options.t_start) row_ = first_row_from(*start);
    if (const auto end = recording_->options.t_end) end_ = first_row_from(*end);
    return times;
  }

  bool decode(EventBuffer& buffer) override {
    int64_t count = std::min<int64_t>({events_left(), 1 << 18, (8 << 20) / table_->fields[kT].stride});
    for (const auto& part : table_->parts) count = std::min(count, part.dataset.most_rows());
    if (count > 0) append(buffer, row_, count);
    row_ += count;
    return count > 0;
  }

  double progress() const override { return share_of(row_, end_); }
  int64_t events_left() const override { return end_ - row_; }

 private:
  void append(EventBuffer& buffer, int64_t first, int64_t count) const {
    std::vector<Array> pieces;
    for (const auto& [dataset, memory_type] : table_->parts) {
      const hdf5::Access access;
      pieces.push_back(dataset.read(first, count, memory_type));
    }
    std::array<Field, 4> fields = table_->fields;
    for (const Role role : {kT, kX, kY, kP})
      fields.at(role).data = pieces[role % pieces.size()].data<uint8_t>() + table_->offsets.at(role);
    if (const auto problem = append_rows(buffer, fields, count, first, table_->rules))
      recording_->file.refuse(*problem);
  }

  int64_t time_at(int64_t row) const {
    EventBuffer probe(1);
    append(probe, row, 1);
    return *probe.rows().t;
  }

  int64_t first_row_from(int64_t time) const {
    int64_t low = row_;
    for (int64_t high = end_; low < high;) {
      const int64_t middle = low + (high - low) / 2;
      if (time_at(middle) < time) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  const Recording* recording_;
  std::shared_ptr<const hdf5::EventTable> table_;
  int64_t row_ = 0;
  int64_t end_;
};

}  // namespace

std::unique_ptr<Decoder> open_hdf5(Recording& recording) {
  const hdf5::Access access;
  return std::make_unique<Hdf5Decoder>(recording);
}

}  // namespace isokern::detail
