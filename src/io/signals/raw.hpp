#pragma once

#include <cstdint>
#include <vector>

#include "io/file.hpp"
#include "io/signals/formats.hpp"

// Samples with no header, as raw IQ and SigMF have them.
namespace isokern::detail {

struct SampleFormat {
  DType part;
  bool is_complex = true;
  bool is_big_endian = false;
};

struct ByteRange {
  int64_t first;
  int64_t count;
};

/// Shorter at the end of the file.
std::string text_at(const InputFile& file, int64_t first, int64_t count);

/// Reads the frames in `ranges`. It fills in the dtype and the length of `info`.
std::unique_ptr<SignalSource> raw_source(InputFile file, std::vector<ByteRange> ranges,
                                         const SampleFormat& format, const SignalInfo& info,
                                         const dsp::ReadOptions& options);

}  // namespace isokern::detail
