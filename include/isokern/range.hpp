#pragma once

#include <cstdint>

#include "isokern/device.hpp"

#pragma GCC visibility push(default)

namespace isokern {

enum class Schedule : uint8_t {
  fixed,    ///< Each thread gets one contiguous share, of whole chunks.
  dynamic,  ///< A thread takes the next chunk when it is free.
};

/// How CPU threads share a loop. It changes no result, and a GPU ignores it.
struct Sharing {
  Schedule schedule = Schedule::fixed;
  /// 0 leaves it to isokern.
  int64_t chunk = 0;
};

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

  /// This range, shared in another way. A negative chunk throws InvalidArgument.
  Range shared(const Sharing& sharing) const;

  const Sharing& sharing() const { return sharing_; }
  const Device& device() const { return device_; }
  int64_t begin() const { return begin_; }
  int64_t end() const { return end_; }
  uint64_t size() const { return static_cast<uint64_t>(end_) - static_cast<uint64_t>(begin_); }

 private:
  Device device_;
  int64_t begin_;
  int64_t end_;
  Sharing sharing_;
};

}  // namespace isokern

#pragma GCC visibility pop
