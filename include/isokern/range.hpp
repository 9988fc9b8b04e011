#pragma once

#include <cstdint>

#include "isokern/device.hpp"

namespace isokern {

/// The indices from `begin` up to but excluding `end`, and the device that visits them.
/// They may be negative or none; `begin > end` throws InvalidArgument.
class Range {
 public:
  /// `auto` means `cpu` here, since a lambda does not tell where its data is.
  Range(const Device& device, int64_t begin, int64_t end);
  Range(const Device& device, int64_t count) : Range(device, 0, count) {}

  /// The same on the default device.
  Range(int64_t begin, int64_t end) : Range(default_device(), begin, end) {}
  Range(int64_t count) : Range(0, count) {}

  const Device& device() const { return device_; }
  int64_t begin() const { return begin_; }
  int64_t end() const { return end_; }
  uint64_t size() const { return static_cast<uint64_t>(end_) - static_cast<uint64_t>(begin_); }

 private:
  Device device_;
  int64_t begin_;
  int64_t end_;
};

}  // namespace isokern
