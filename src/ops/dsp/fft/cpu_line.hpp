#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/dsp/frames.hpp"

namespace isokern::detail {

struct PointSpan {
  int64_t first;
  int64_t end;

  bool operator==(const PointSpan&) const = default;

  PointSpan within(PointSpan other) const {
    const int64_t start = std::clamp(other.first, first, end);
    return {start, std::clamp(other.end, start, end)};
  }
};

/// One line of some frames in host memory.
template <class T>
struct FrameLine {
  FrameLine(const Frames& all, int64_t line, int64_t length) : frames(all) {
    const int64_t index = frames.first_line + line;
    row = frames.per_row == 1 ? index : index / frames.per_row;
    const int64_t frame = index - row * frames.per_row;
    position = frames.first + frame * frames.hop;
    start = row * frames.pitch + frame * frames.skip + position;
    wanted = {frames.lowest, std::min(frames.end, length)};
    const auto points_before = [&](int64_t number) {
      if (frames.step <= 2) return (number + frames.step - 1) >> (frames.step - 1);
      return number <= 0 ? 0 : (number - 1) / frames.step + 1;
    };
    const auto present = [&](int64_t at) {
      return wanted.within({points_before(-at), points_before(frames.length - at)});
    };
    x = present(position);
    y = frames.gap != 0 ? present(position + frames.gap) : PointSpan{x.end, x.end};
    is_plain = x == wanted && y == wanted && wanted.end == length && frames.factors == nullptr;
  }

  T* at(int64_t point) const { return static_cast<T*>(frames.data) + (start + point * frames.step); }

  const Frames& frames;
  int64_t row;
  int64_t position;  ///< In the row.
  int64_t start;
  PointSpan wanted;
  PointSpan x;  ///< The points whose real parts are in the row.
  PointSpan y;
  /// Whether both parts of every point from the lowest on are in the row, and need no factor.
  bool is_plain;
};

}  // namespace isokern::detail
