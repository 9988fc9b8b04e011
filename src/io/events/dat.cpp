#include <fmt/format.h>

#include "core/text.hpp"
#include "io/events/raw_header.hpp"
#include "io/events/word_file.hpp"

namespace isokern::detail {
namespace {

struct DatRecord {
  uint32_t time;
  uint32_t address;
};

/// From the lowest bit up, an address is x, y and the polarity.
template <int kXBits, int kYBits>
class DatDecoder {
 public:
  using Word = DatRecord;
  static constexpr int kMostEventsPerWord = 1;

  int64_t decode(std::span<const Word> records, EventSink sink) {
    int64_t time = time_;
    int64_t count = 0;
    for (const auto& [low, address] : records) {
      time = unwrapped(time, low);
      sink.put(count++, time, address % (1U << kXBits), (address >> kXBits) % (1U << kYBits),
               address >> (kXBits + kYBits) & 1);
    }
    time_ = time;
    return count;
  }

  /// In a file of triggers, an address has the edge in its lowest bits and the channel in its highest six.
  int64_t decode_triggers(std::span<const Word> records, EventSink sink) {
    int64_t count = 0;
    for (const auto& [low, address] : records) {
      time_ = unwrapped(time_, low);
      sink.put_trigger(count++, time_, address >> 26, (address & 15) != 0);
    }
    return count;
  }

 private:
  int64_t time_ = 0;
};

/// Whether the addresses are those of the versions below 2. The oldest files name no version. Read as version
/// 2, their events would all be OFF and in the top 16 rows, and reach past the sensor's right edge.
bool has_short_addresses(const InputFile& file, const RawHeader& header) {
  constexpr uint32_t kWidestCamera = 2048;
  if (!header.version.empty()) {
    const std::optional<double> version = parse_number<double>(header.version);
    if (!version)
      file.refuse(fmt::format("gives the version {}, which is no number", detail::quoted(header.version)));
    return *version < 2;
  }
  const uint32_t width = header.sensor ? header.sensor->width : kWidestCamera;
  const std::vector<DatRecord> records = first_words<DatRecord>(file);
  return std::ranges::all_of(records, [](DatRecord record) { return record.address >> 18 == 0; }) &&
         std::ranges::any_of(records, [&](DatRecord record) { return record.address % (1U << 14) >= width; });
}

}  // namespace

std::unique_ptr<Decoder> open_dat(EventFile& recording) {
  InputFile& file = recording.file;
  const RawHeader header = read_raw_header(file);
  recording.sensor = header.sensor;
  // Only a file with header lines has these two bytes.
  const std::string kind = file.position() > 0 ? file.read_text(2) : "";
  if (kind.size() == 1) file.refuse("is cut off in its header");
  if (kind == "\x0E\x08") {
    if (recording.wants_triggers) return open_words(recording, DatDecoder<14, 14>(), header.time_offset);
    file.refuse("has triggers, of type 14 and size 8; read them with read_triggers (events triggers)");
  }
  recording.refuse_triggers("; Prophesee's tools write those to a .dat file of their own");
  if (kind.size() == 2 && ((kind[0] != 0 && kind[0] != 12) || kind[1] != 8)) {
    file.refuse(fmt::format("has records of type {} and size {}; pixel events have type 0 or 12 and size 8",
                            static_cast<uint8_t>(kind[0]), static_cast<uint8_t>(kind[1])));
  }
  if (has_short_addresses(file, header)) return open_words(recording, DatDecoder<9, 8>(), header.time_offset);
  return open_words(recording, DatDecoder<14, 14>(), header.time_offset);
}

}  // namespace isokern::detail
