#pragma once

#include <cstdint>

#include "io/file.hpp"

// What libsndfile passes over in silence around compressed sound.
namespace isokern::detail {

/// The first byte after any ID3 tags at the start, and their padding.
int64_t after_id3_tags(const InputFile& file);

/// Where any tags at the end start.
int64_t before_last_tags(const InputFile& file);

/// Whether the Ogg stream at `position` lacks its last page. Refuses a file of several streams, of which
/// libsndfile would read the first alone.
bool is_cut_ogg(const InputFile& file, int64_t position);

/// Refuses FLAC at `position` that another stream follows, for the same reason.
void expect_one_flac(const InputFile& file, int64_t position);

}  // namespace isokern::detail
