#pragma once

#include <string>
#include <vector>

namespace isokern::detail::aedat {

/// A stream as the XML of the header describes it. What is not stated is empty.
struct StreamDescription {
  std::string number;
  std::string type;
  std::string width;
  std::string height;
};

}  // namespace isokern::detail::aedat

/// In the plugin, since pugixml has no C interface. Returns what is wrong with the XML, or null.
extern "C" [[gnu::visibility("default")]] const char* isokern_describe_aedat_streams(
    const char* xml, std::vector<isokern::detail::aedat::StreamDescription>& streams);
