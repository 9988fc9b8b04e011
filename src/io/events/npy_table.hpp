#pragma once

#include <vector>

#include "io/events/decoder.hpp"
#include "io/npy_header.hpp"
#include "io/zip.hpp"

namespace isokern::detail {

/// A NumPy array in a file of its own or in an archive.
struct StoredArray {
  /// Reads its header.
  StoredArray(const InputFile& file, ByteRange stored);

  ByteRange bytes;
  int64_t data_start = 0;
  NpyHeader header;
};

/// Decodes one array of records or of shape (N, 4), or else four vectors in the order of the roles. Records
/// and vectors `may_be_ours`, and then hold microseconds if they have our dtypes.
std::unique_ptr<Decoder> open_npy_table(EventFile& recording, std::vector<StoredArray> arrays,
                                        bool may_be_ours, std::shared_ptr<const ZipArchive> archive = {});

}  // namespace isokern::detail
