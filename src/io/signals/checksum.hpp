#pragma once

#include <memory>
#include <string>

#include "io/signals/raw.hpp"

namespace isokern::detail {

/// `source`, whose first read throws FormatError unless the `bytes` of the file at `path` have this SHA-512,
/// in lower-case hexadecimal digits. Merely opening a large recording thus takes no time.
std::unique_ptr<SignalSource> with_checksum(std::unique_ptr<SignalSource> source, const Path& path,
                                            ByteRange bytes, std::string sha512);

}  // namespace isokern::detail
