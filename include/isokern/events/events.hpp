#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "isokern/array.hpp"

namespace isokern::events {

/// A sensor's size in pixels, each side from 1 to 65535.
struct Sensor {
  int width = 0;
  int height = 0;

  bool operator==(const Sensor&) const = default;
};

/// Events as four equally long vectors on one device, in any order of time.
class Events {
 public:
  /// `t` (microseconds), `x` and `y` may be of any integer dtype, and `p` of any dtype: above 0 is ON.
  /// Contiguous columns of the dtypes below are shared, and others converted. A coordinate that is
  /// negative or too large for uint16 becomes 65535, which is off every sensor, and a time past
  /// int64 becomes its largest value.
  Events(const Array& t, const Array& x, const Array& y, const Array& p, Sensor sensor);

  const Array& t() const { return t_; }  ///< int64
  const Array& x() const { return x_; }  ///< uint16, from the left
  const Array& y() const { return y_; }  ///< uint16, from the top
  const Array& p() const { return p_; }  ///< uint8: 0 is OFF, anything else ON

  Sensor sensor() const { return sensor_; }
  int64_t size() const { return t_.size(); }
  const Device& device() const { return t_.device(); }

  /// These events if they are already there, else a copy on `device`.
  Events to(const Device& device) const;
  /// Rows `begin` to `end` (excluded), sharing the columns.
  Events slice(int64_t begin, int64_t end) const;

 private:
  Array t_;
  Array x_;
  Array y_;
  Array p_;
  Sensor sensor_;
};

/// The events of all `parts` in a row. There is at least one part, and they share a sensor and a device.
Events concatenate(std::span<const Events> parts);

/// Events that come in chunks and can be read again, such as a file larger than memory.
class Source {
 public:
  virtual ~Source() = default;

  virtual Sensor sensor() const = 0;
  /// The next chunk, or nothing at the end.
  virtual std::optional<Events> next() = 0;
  /// Goes back to the first event.
  virtual void rewind() = 0;
};

}  // namespace isokern::events
