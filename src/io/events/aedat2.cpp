#include <fmt/format.h>

#include "core/sensor.hpp"
#include "core/text.hpp"
#include "io/events/aedat_header.hpp"
#include "io/events/word_file.hpp"

// jAER's format: records of an address and a time, both big-endian. Addresses count from the bottom right.
namespace isokern::detail {
namespace {

struct JaerRecord {
  uint32_t address() const { return __builtin_bswap32(stored_address); }
  uint32_t time() const { return __builtin_bswap32(stored_time); }

  uint32_t stored_address;
  uint32_t stored_time;
};

/// From the lowest bit up: the polarity, in which ON is 0; seven bits of x; seven of y; and the input pin.
struct Dvs128Address {
  static bool is_event(uint32_t address) { return address >> 15 == 0; }
  static uint32_t column(uint32_t address) { return address >> 1 & 127; }
  static uint32_t row(uint32_t address) { return address >> 8 & 127; }
  static uint32_t polarity(uint32_t address) { return ~address & 1; }
  static bool is_trigger(uint32_t address) { return (address >> 15 & 1) != 0; }
  static bool is_rising(uint32_t /*address*/) { return true; }
};

/// Bit 31 marks the samples of frames and of the IMU, and bit 10 the input pin, whose edge is in the lowest
/// bits.
struct DavisAddress {
  static constexpr uint32_t kSample = 1U << 31;
  static constexpr uint32_t kPin = 1U << 10;
  static constexpr uint32_t kFalling = 2;

  static bool is_event(uint32_t address) { return (address & (kSample | kPin)) == 0; }
  static uint32_t column(uint32_t address) { return address >> 12 & 1023; }
  static uint32_t row(uint32_t address) { return address >> 22 & 511; }
  static uint32_t polarity(uint32_t address) { return address >> 11 & 1; }
  static bool is_trigger(uint32_t address) { return (address & (kSample | kPin)) == kPin; }
  static bool is_rising(uint32_t address) { return (address & 7) != kFalling; }
};

template <class Address>
class JaerDecoder {
 public:
  using Word = JaerRecord;
  static constexpr int kMostEventsPerWord = 1;

  explicit JaerDecoder(events::Sensor sensor) : sensor_(sensor) {}

  int64_t decode(std::span<const Word> records, EventSink sink) {
    // An address past the chip's edge stays off the sensor.
    const auto mirrored = [](uint32_t place, uint32_t side) {
      return place < side ? side - 1 - place : place;
    };
    const auto [width, height] = sensor_;
    int64_t time = time_;
    int64_t count = 0;
    for (const JaerRecord record : records) {
      const uint32_t address = record.address();
      if (!Address::is_event(address)) continue;
      time = unwrapped(time, record.time());
      sink.put(count++, time, mirrored(Address::column(address), width),
               mirrored(Address::row(address), height), Address::polarity(address));
    }
    time_ = time;
    return count;
  }

  int64_t decode_triggers(std::span<const Word> records, EventSink sink) {
    int64_t count = 0;
    for (const JaerRecord record : records) {
      const uint32_t address = record.address();
      const bool is_trigger = Address::is_trigger(address);
      if (is_trigger || Address::is_event(address)) time_ = unwrapped(time_, record.time());
      if (is_trigger) sink.put_trigger(count++, time_, 0, Address::is_rising(address));
    }
    return count;
  }

 private:
  events::Sensor sensor_;
  int64_t time_ = 0;
};

/// The header ends at a line without "#". If an editor has left such a line in it, text would be taken for
/// records.
void expect_jaer_records(const InputFile& file) {
  std::string start(3 * sizeof(JaerRecord), '\0');
  file.read_at(file.position(), start.data(), std::ssize(start));
  if (std::ranges::all_of(
          start, [](char c) { return (c >= ' ' && c <= '~') || c == '\r' || c == '\n' || c == '\t'; }))
    file.refuse(
        fmt::format("has a line at byte {} of its header that does not start with #", file.position()));
}

AedatCamera jaer_camera(const EventFile& recording, const std::vector<std::string>& lines) {
  constexpr std::string_view kKey = "aechip:";
  const InputFile& file = recording.file;
  const auto line =
      std::ranges::find_if(lines, [&](const std::string& each) { return each.starts_with(kKey); });
  if (line != lines.end()) {
    const std::string_view chip = trimmed(std::string_view(*line).substr(kKey.size()));
    if (const auto camera = aedat_camera(chip)) return *camera;
    if (chip.find("davis", chip.rfind('.') + 1) == std::string_view::npos)
      file.refuse(fmt::format("is from the chip {}; only the DVS128 and the DAVIS family can be read",
                              detail::quoted(chip.substr(chip.rfind('.') + 1))));
  } else {
    // Older files name no chip. A DAVIS has nothing in the lowest bits, and most of an address in the
    // highest.
    const std::vector<JaerRecord> records = first_words<JaerRecord>(file);
    const auto is_short = [](JaerRecord record) { return record.address() >> 16 == 0; };
    const auto has_low_bits = [](JaerRecord record) { return (record.address() & 0x3F8) != 0; };
    if (std::ranges::all_of(records, is_short) &&
        (!recording.options.sensor || *recording.options.sensor == events::Sensor{128, 128} ||
         std::ranges::any_of(records, has_low_bits)))
      return {{128, 128}, false};
  }
  if (const auto& given = recording.options.sensor)
    return {checked_sensor(given->width, given->height), true};
  if (recording.wants_triggers) return {{1, 1}, true};
  file.refuse(
      "names no known chip, and a DAVIS counts its pixels from the far corner; give the sensor (--sensor)");
}

}  // namespace

std::unique_ptr<Decoder> open_aedat2(EventFile& recording) {
  const std::vector<std::string> lines = read_aedat_lines(recording.file, "2.0");
  expect_jaer_records(recording.file);
  const AedatCamera camera = jaer_camera(recording, lines);
  recording.sensor = camera.sensor;
  if (camera.is_davis) return open_words(recording, JaerDecoder<DavisAddress>(camera.sensor));
  return open_words(recording, JaerDecoder<Dvs128Address>(camera.sensor));
}

}  // namespace isokern::detail
