#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/events/decoder.hpp"

// What AEDAT 2 and 3 share.
namespace isokern::detail {

/// The lines after the version's, in lower case and without their "#". It leaves the file at the first byte
/// of data, and refuses any other `version`.
std::vector<std::string> read_aedat_lines(InputFile& file, std::string_view version);

/// A camera of iniVation or of the Institute of Neuroinformatics.
struct AedatCamera {
  events::Sensor sensor;
  bool is_davis;
};

/// From a name in lower case, such as "eu.seebetter.ini.chips.davis.davis346b".
std::optional<AedatCamera> aedat_camera(std::string_view name);

}  // namespace isokern::detail
