#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/signals/raw.hpp"

namespace isokern::detail {

/// Where the samples of a WAV or AIFF file really are. libsndfile is not asked: it stops at 4 GiB in a file
/// that came through a pipe, and says nothing of a size that is stale or of a file that was cut off.
class SoundChunks {
 public:
  /// The header starts at `origin`. Refuses a file with more samples than it announces.
  SoundChunks(const InputFile& file, int64_t origin);

  bool is_big_endian() const { return is_big_endian_; }
  int64_t format_bytes() const { return format_.count; }
  /// A number in the chunk that describes the samples.
  int64_t field(int64_t offset, int bytes) const { return number_at(format_.first + offset, bytes); }

  /// As much of the samples' chunk as the file has.
  ByteRange data() const { return data_; }
  bool is_cut() const { return is_cut_; }

 private:
  int64_t number_at(int64_t position, int bytes) const;
  bool is_trailer(int64_t position) const;
  bool holds_no_samples(int64_t position) const;
  void find_data(ByteRange announced, std::optional<int64_t> long_size);

  const InputFile& file_;
  int64_t origin_;
  bool is_aiff_;
  bool is_big_endian_;
  ByteRange format_{};
  ByteRange data_{};
  bool is_cut_ = false;
};

}  // namespace isokern::detail
