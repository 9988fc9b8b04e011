#pragma once

#include <string>
#include <vector>

#include "io/signals/raw.hpp"

namespace isokern::detail {

struct TarMember {
  std::string name;
  ByteRange bytes;
};

/// Where the regular files of an archive lie, so that they can be streamed without being extracted.
std::vector<TarMember> tar_members(const InputFile& file);

}  // namespace isokern::detail
