#pragma once

#include <algorithm>
#include <cstdint>

#include "isokern/events/events.hpp"

namespace isokern::detail {

/// Where a decoder writes next.
struct EventSink {
  int64_t* t;
  uint16_t* x;
  uint16_t* y;
  uint8_t* p;

  EventSink from(int64_t row) const { return {t + row, x + row, y + row, p + row}; }

  void put(int64_t row, int64_t time, uint32_t column, uint32_t line, uint32_t polarity) const {
    t[row] = time;
    x[row] = static_cast<uint16_t>(column);
    y[row] = static_cast<uint16_t>(line);
    p[row] = static_cast<uint8_t>(polarity);
  }

  /// A trigger has its channel for a column, and its edge for a polarity.
  void put_trigger(int64_t row, int64_t time, uint32_t channel, bool is_rising) const {
    put(row, time, channel, 0, is_rising ? 1 : 0);
  }
};

/// Columns that grow as events are decoded into them.
class EventBuffer {
 public:
  explicit EventBuffer(int64_t capacity)
      : t_(Array::empty({capacity}, DType::int64)),
        x_(Array::empty({capacity}, DType::uint16)),
        y_(Array::empty({capacity}, DType::uint16)),
        p_(Array::empty({capacity}, DType::int8)) {}

  int64_t size() const { return size_; }

  EventSink rows() const {
    return {static_cast<int64_t*>(t_.raw_data()), static_cast<uint16_t*>(x_.raw_data()),
            static_cast<uint16_t*>(y_.raw_data()), static_cast<uint8_t*>(p_.raw_data())};
  }

  /// Room for `rows` more events; keep() then says how many were written.
  EventSink reserve(int64_t rows) {
    if (size_ + rows > t_.size()) move_to(size_ + size_ / 2 + rows);
    return this->rows().from(size_);
  }

  void keep(int64_t rows) { size_ += rows; }
  void truncate(int64_t size) { size_ = size; }

  /// Lets go of the spare room if that is most of it, since callers may keep many short results.
  void shrink() {
    if (size_ < t_.size() / 4) move_to(size_);
  }

  events::Events events(events::Sensor sensor) const {
    return events::Events(KnownPolarity{}, t_, x_, y_, p_, sensor).slice(0, size_);
  }

 private:
  void move_to(int64_t capacity) {
    for (Array* column : {&t_, &x_, &y_, &p_}) {
      const Array moved = Array::empty({capacity}, column->dtype());
      std::copy_n(static_cast<const char*>(column->raw_data()), size_ * itemsize(moved.dtype()),
                  static_cast<char*>(moved.raw_data()));
      *column = moved;
    }
  }

  Array t_;
  Array x_;
  Array y_;
  Array p_;
  int64_t size_ = 0;
};

}  // namespace isokern::detail
