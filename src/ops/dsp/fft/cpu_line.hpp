#pragma once

#include <algorithm>
#include <cstdint>

#include "isokern/detail/portability.hpp"
#include "ops/dsp/fft/kernels.hpp"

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
  FrameLine(const Frames& all, int64_t line, int64_t length)
      : frames(all), wanted{frames.lowest, std::min(frames.end, length)} {
    locate(line);
  }

  /// Becomes another line of the same frames.
  void seek(int64_t line) {
    if (frames.per_row != 1) return locate(line);
    row = frames.first_line + line;
    start = row * frames.pitch + position;
  }

  T* at(int64_t point) const { return static_cast<T*>(frames.data) + (start + point * frames.step); }

  const Frames& frames;
  int64_t row;
  int64_t position;  ///< In the row.
  int64_t start;
  PointSpan wanted;
  PointSpan x;  ///< The points whose real parts are in the row.
  PointSpan y;
  /// Whether both parts of every wanted point are in the row, and need no factor or weight.
  bool is_plain;

 private:
  void locate(int64_t line) {
    const int64_t index = frames.first_line + line;
    row = frames.per_row == 1 ? index : index / frames.per_row;
    const int64_t frame = index - row * frames.per_row;
    position = frames.first + frame * frames.hop;
    start = row * frames.pitch + frame * frames.skip + position;
    const auto points_before = [&](int64_t number) {
      if (frames.step <= 2) return (number + frames.step - 1) >> (frames.step - 1);
      return number <= 0 ? 0 : (number - 1) / frames.step + 1;
    };
    const auto present = [&](int64_t at) {
      return wanted.within({points_before(-at), points_before(frames.length - at)});
    };
    x = present(position);
    y = frames.gap != 0 ? present(position + frames.gap) : PointSpan{x.end, x.end};
    is_plain = x == wanted && y == wanted && frames.factors == nullptr && frames.window == nullptr;
  }
};

/// A job's frames as memory holds them: a line ends with its last point or bin.
struct StoredFrames {
  explicit StoredFrames(const FftJob& job)
      : from(job.from),
        to(job.to),
        points(std::min(from.end, job.tables->length)),
        has_mirrors(to.real_length > 0 && to.real_length % 2 == 0) {
    from.end = from.real_length > 0 ? from.real_length / 2 + 1 : points;
    to.end = to.real_length > 0 ? to.real_length / 2 + 1 : std::min(to.end, job.tables->length);
    if (from.real_length > 0) from.exchanged = false;
    if (has_mirrors) to.exchanged = false;
  }

  Frames from;
  Frames to;
  int64_t points;    ///< Those that a transform is given.
  bool has_mirrors;  ///< Whether each bin that is written comes from a point and its mirror.
};

/// Deals a job's lines to the lanes of vectors. A vector keeps to one row, unless that wastes many lanes.
class LineVectors {
 public:
  LineVectors(const FftJob& job, int64_t lanes)
      : lanes_(lanes), per_row_(std::max(job.from.per_row, job.to.per_row)) {
    if (8 * per_row_ < 7 * lanes * ceil_div(per_row_, lanes) || job.lines % per_row_ != 0)
      per_row_ = job.lines;
    row_vectors_ = ceil_div(per_row_, lanes);
    count_ = job.lines / per_row_ * row_vectors_;
  }

  int64_t count() const { return count_; }

  PointSpan lines(int64_t vector) const {
    const int64_t row = row_vectors_ == count_ ? 0 : vector / row_vectors_;
    const int64_t first = row * per_row_ + (vector - row * row_vectors_) * lanes_;
    return {first, std::min(first + lanes_, (row + 1) * per_row_)};
  }

 private:
  int64_t lanes_;
  int64_t per_row_;
  int64_t row_vectors_;
  int64_t count_;
};

}  // namespace isokern::detail
