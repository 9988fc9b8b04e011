#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace isokern::cli {

/// Microseconds from a .npy vector, or from a column of a text file. Without a unit, integers are
/// microseconds and all else seconds.
std::vector<int64_t> read_frame_times(const std::filesystem::path& path,
                                      const std::optional<std::string>& time_unit);

}  // namespace isokern::cli
