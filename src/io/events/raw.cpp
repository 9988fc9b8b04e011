#include <fmt/format.h>

#include <bit>

#include "core/text.hpp"
#include "io/events/evt2.hpp"
#include "io/events/evt3.hpp"
#include "io/events/raw_header.hpp"
#include "io/events/word_file.hpp"

namespace isokern::detail {
namespace {

/// Whether the halves of an EVT 2.1 word trade places. Where the header does not say, the words that set the
/// time do, since their other half is zero. Failing those, only newer cameras have the plain order.
bool has_legacy_order(const InputFile& file, const RawHeader& header) {
  constexpr int64_t kFirstModernSystem = 55;
  if (is_among(header.endianness, {"legacy", "little"})) return header.endianness == "legacy";
  if (!header.endianness.empty())
    file.refuse(fmt::format("gives the endianness {}; only little and legacy can be read",
                            detail::quoted(header.endianness)));
  const auto sets_time = [](uint64_t word) { return word >> 60 == 8 && static_cast<uint32_t>(word) == 0; };
  const std::vector<uint64_t> words = first_words<uint64_t>(file);
  // A recording starts by setting the time. Later, an event at the origin can look the same in the other
  // order.
  for (const uint64_t word : words) {
    if (sets_time(word) || sets_time(std::rotl(word, 32))) return !sets_time(word);
  }
  return header.system_id.value_or(0) < kFirstModernSystem;
}

}  // namespace

std::unique_ptr<Decoder> open_raw(EventFile& recording) {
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
    return open_words(recording, words, header.time_offset);
  };
  if (encoding == "evt2") return open("evt2", Evt2Decoder());
  if (encoding == "evt21") return open("evt21", Evt21Decoder(has_legacy_order(recording.file, header)));
  if (encoding == "evt3") return open("evt3", Evt3Decoder());
  recording.file.refuse(
      fmt::format("has the encoding {}; only EVT2, EVT21 and EVT3 can be read", detail::quoted(encoding)));
}

}  // namespace isokern::detail
