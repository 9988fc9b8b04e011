#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "isokern/array.hpp"

namespace isokern::detail::order {

/// The elements of a mask that are not zero, in C order. Making one waits for the device.
class Selection {
 public:
  Selection(std::string_view operation, const Device& device, const Array& mask);

  const Device& device() const { return device_; }
  int64_t count() const { return count_; }

  /// `elements` is a vector of the mask's size, and `chosen` one of count(). They may be anywhere.
  void take(const Array& elements, const Array& chosen) const;
  void write_indices(const Array& indices) const { gather(std::nullopt, indices); }
  /// A new vector in the device's memory.
  Array indices() const;

 private:
  /// As much as one launch takes.
  struct Piece {
    int64_t first;
    int64_t size;
    int64_t count;
    Array bits;
    Array counts;
  };

  Piece mark(const Array& mask, int64_t first) const;
  void gather(const std::optional<Array>& elements, const Array& chosen) const;

  Device device_;
  std::vector<Piece> pieces_;
  int64_t count_ = 0;
};

}  // namespace isokern::detail::order
