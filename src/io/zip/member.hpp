#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "io/zip.hpp"

namespace isokern::detail {

/// All that inflating needs in order to start at one of a stream's blocks.
struct RestartPoint {
  int64_t position;
  int64_t stored_position;
  /// Of the stored byte before, which belong to the block.
  int32_t bits;
  uint32_t history_bytes;
  std::array<uint8_t, 1 << 15> history;
};

/// The points that a member's readers have passed. It takes no lock, so that a fork may come at any time.
class RestartPoints {
 public:
  explicit RestartPoints(int64_t member_bytes);
  ~RestartPoints();
  RestartPoints(const RestartPoints&) = delete;
  RestartPoints& operator=(const RestartPoints&) = delete;

  /// Whether there is none near this position yet.
  bool wants(int64_t position) const;
  void add(std::unique_ptr<RestartPoint> point);
  /// Null if the nearest is the member's start.
  const RestartPoint* last_up_to(int64_t position) const;

 private:
  int64_t spacing_;
  std::vector<std::atomic<const RestartPoint*>> slots_;
};

struct ZipMember {
  const InputFile* file;
  std::string name;
  /// Of its stored bytes, in the file.
  int64_t start;
  int64_t stored_bytes;
  int64_t bytes;
  uint32_t checksum;
  /// Null unless it is deflated.
  std::shared_ptr<RestartPoints> points;
};

ByteRange bytes_of(const ZipMember& member);

}  // namespace isokern::detail
