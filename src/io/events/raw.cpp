#include <fmt/format.h>

#include "core/text.hpp"
#include "io/events/evt2.hpp"
#include "io/events/evt3.hpp"
#include "io/events/raw_header.hpp"
#include "io/events/word_file.hpp"

namespace isokern::detail {

std::unique_ptr<Decoder> open_raw(Recording& recording) {
  const RawHeader header = read_raw_header(recording.file);
  const std::string encoding = recording.options.format ? std::string(recording.format) : header.encoding;
  if (encoding.empty())
    recording.file.refuse(
        "has no header that names its encoding; if it is a recording, give the format (evt2, evt21 or evt3)");
  if (!header.encoding.empty() && header.encoding != encoding)
    recording.file.refuse(fmt::format("says that it is {}, not {}; leave the format out",
                                      detail::quoted(header.encoding), encoding));
  recording.sensor = header.sensor;
  const auto open = [&]<class Words>(std::string_view format, Words words) {
    recording.format = format;
    return WordFile<Words>::open(recording, words);
  };
  if (encoding == "evt2") return open("evt2", Evt2Decoder());
  if (encoding == "evt21") return open("evt21", Evt21Decoder(header.has_legacy_order));
  if (encoding == "evt3") return open("evt3", Evt3Decoder());
  recording.file.refuse(
      fmt::format("has the encoding {}; only EVT2, EVT21 and EVT3 can be read", detail::quoted(encoding)));
}

}  // namespace isokern::detail
