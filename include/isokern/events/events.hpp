#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

#include "isokern/array.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {
/// Marks a polarity column that has been through Events before, so that its values need no second look.
struct KnownPolarity {};

/// What any thread may note about a constant object, and its copies inherit.
class NotedFact {
 public:
  NotedFact() = default;
  NotedFact(const NotedFact& other) noexcept : holds_(other.holds()) {}
  NotedFact& operator=(const NotedFact& other) noexcept {  // NOLINT(bugprone-unhandled-self-assignment)
    holds_.store(other.holds(), std::memory_order_relaxed);
    return *this;
  }

  bool holds() const { return holds_.load(std::memory_order_relaxed); }
  void note() const { holds_.store(true, std::memory_order_relaxed); }

 private:
  mutable std::atomic<bool> holds_ = false;
};

struct TimeOrder;
}  // namespace isokern::detail

namespace isokern::events {

/// A sensor's size in pixels, each side from 1 to 65535.
struct Sensor {
  int width = 0;
  int height = 0;

  bool operator==(const Sensor&) const = default;
};

/// The stretch of time from which events were cut. Representations take it as their time axis.
struct Window {
  std::optional<int64_t> t_start{};
  /// No event is at this time or later.
  std::optional<int64_t> t_end{};
  /// The length, if the window is one of several that were cut by it.
  std::optional<int64_t> span_us{};

  bool operator==(const Window&) const = default;
};

/// Events as four equally long vectors on one device, in any order of time.
class Events {
 public:
  /// `t` (microseconds), `x` and `y` may be of any integer dtype, and `p` of any dtype: above 0 is ON.
  /// Contiguous columns of the dtypes below are shared, `p` if it is on the host and all 0 or 1, and others
  /// converted. A coordinate that is negative or too large for uint16 becomes 65535, which is off every
  /// sensor, and a time past int64 becomes its largest value.
  Events(const Array& t, const Array& x, const Array& y, const Array& p, Sensor sensor);
  Events(detail::KnownPolarity, const Array& t, const Array& x, const Array& y, const Array& p, Sensor sensor,
         const Window& window = {});

  const Array& t() const { return t_; }  ///< int64
  const Array& x() const { return x_; }  ///< uint16, from the left
  const Array& y() const { return y_; }  ///< uint16, from the top
  const Array& p() const { return p_; }  ///< int8: 1 is ON and 0 OFF

  Sensor sensor() const { return sensor_; }
  int64_t size() const { return t_.size(); }
  const Device& device() const { return t_.device(); }
  /// Set in a window of a stream, and in a range that was read from a file.
  const Window& window() const { return window_; }

  /// The same events with another window, or with none.
  Events with_window(const Window& window) const;
  /// These events if they are already there, else a copy on `device`.
  Events to(const Device& device) const;
  /// Rows `begin` to `end` (excluded), sharing the columns. They have no window.
  Events slice(int64_t begin, int64_t end) const;

 private:
  friend struct detail::TimeOrder;

  Array t_;
  Array x_;
  Array y_;
  Array p_;
  Sensor sensor_;
  Window window_;
  detail::NotedFact is_sorted_;
};

/// The events of all `parts` in a row. There is at least one part, and they share a sensor and a device.
Events concatenate(std::span<const Events> parts);

/// Events that come in chunks and can be read again, such as a file larger than memory.
class Source {
 public:
  virtual ~Source() = default;

  virtual Sensor sensor() const = 0;
  /// That of all chunks together.
  virtual Window window() const { return {}; }
  /// The next chunk, or nothing at the end.
  virtual std::optional<Events> next() = 0;
  /// Goes back to the first event.
  virtual void rewind() = 0;
};

}  // namespace isokern::events

#pragma GCC visibility pop
