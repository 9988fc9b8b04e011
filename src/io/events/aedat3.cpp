#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "core/text.hpp"
#include "io/events/aedat_header.hpp"

// cAER's format: packets of one kind of record from one source.
namespace isokern::detail {
namespace {

struct CaerPacket {
  static constexpr int16_t kSpecial = 0;
  static constexpr int16_t kPolarity = 1;

  int16_t type;
  int16_t source;
  int32_t record_bytes;
  int32_t time_position;
  /// Of a clock of 31 bits.
  int32_t laps;
  int32_t capacity;
  int32_t used;
  int32_t valid;
};

/// The lowest bit of its data says whether it is valid.
struct CaerRecord {
  uint32_t data;
  int32_t time;
};

/// The special records of each input pin: a rising edge, a falling one, and a pulse.
constexpr std::array<uint32_t, 3> kFirstTypeOfPin = {2, 6, 9};

/// Notes the sensor, and returns the source's number unless the file has only one.
std::optional<int64_t> choose_caer_source(EventFile& recording, const std::vector<std::string>& lines) {
  std::map<int64_t, std::string_view> sources;
  std::vector<std::string_view> earlier_sources;
  for (const std::string_view line : lines) {
    const size_t colon = std::min(line.find(':'), line.size());
    const std::string_view key = line.substr(0, colon);
    const std::string_view value = trimmed(line.substr(std::min(colon + 1, line.size())));
    if (key == "format" && value != "raw")
      recording.file.refuse(
          fmt::format("has packets in the format {}, and only RAW can be read; convert it with DV",
                      detail::quoted(value)));
    if (key.starts_with("-source ")) earlier_sources.push_back(value);
    if (!key.starts_with("source ")) continue;
    if (const auto number = parse_integer(trimmed(key.substr(7)))) sources[*number] = value;
  }
  const auto& wanted = recording.options.stream;
  const auto chosen = wanted ? sources.find(parse_integer(trimmed(*wanted)).value_or(-1)) : sources.begin();
  if (chosen == sources.end()) {
    if (!wanted) return {};
    std::vector<int64_t> numbers;
    numbers.reserve(sources.size());
    for (const auto& [number, name] : sources) numbers.push_back(number);
    recording.file.refuse(
        fmt::format("has no source {}; it has {}", detail::quoted(*wanted), fmt::join(numbers, ", ")));
  }
  std::optional<AedatCamera> camera = aedat_camera(chosen->second);
  // A recording that was played back and saved again has a file for its source.
  if (!camera && earlier_sources.size() == 1) camera = aedat_camera(earlier_sources[0]);
  if (camera) recording.sensor = camera->sensor;
  return sources.size() > 1 ? std::optional(chosen->first) : std::nullopt;
}

class CaerDecoder final : public Decoder {
 public:
  CaerDecoder(EventFile& recording, std::optional<int64_t> source)
      : recording_(&recording), source_(source), position_(recording.file.position()) {}

  std::unique_ptr<Decoder> copy() const override { return std::make_unique<CaerDecoder>(*this); }
  Bookmark bookmark() const override { return {position_, {record_}}; }

  void resume(const Bookmark& place, int64_t /*rows*/) override {
    position_ = place.position;
    record_ = place.state[0];
  }

  bool decode(EventBuffer& buffer) override {
    const InputFile& file = recording_->file;
    if (position_ == file.size()) return false;
    CaerPacket packet{};
    const int64_t body = position_ + int64_t{sizeof(packet)};
    if (body <= file.size()) {
      file.read_at(position_, &packet, sizeof(packet));
      check(packet);
    }
    const int64_t end = body + int64_t{packet.capacity} * packet.record_bytes;
    if (end > file.size()) {
      recording_->warn("is cut off in a packet; that packet is left out");
      position_ = file.size();
      return false;
    }
    const bool is_wanted =
        packet.type == (recording_->wants_triggers ? CaerPacket::kSpecial : CaerPacket::kPolarity) &&
        packet.source == source_.value_or(packet.source);
    if (is_wanted) append(buffer, packet, body);
    if (!is_wanted || record_ >= packet.used) {
      position_ = end;
      record_ = 0;
    }
    return true;
  }

  double progress() const override { return share_of(position_, recording_->file.size()); }
  int64_t events_left() const override { return (recording_->file.size() - position_) / 8; }

 private:
  void check(const CaerPacket& packet) const {
    const bool is_known = packet.type == CaerPacket::kSpecial || packet.type == CaerPacket::kPolarity;
    if (packet.type < 0 || packet.record_bytes <= 0 || packet.laps < 0 || packet.used < 0 ||
        packet.used > packet.capacity ||
        (is_known && (packet.record_bytes != sizeof(CaerRecord) || packet.time_position != 4)))
      recording_->file.refuse(fmt::format("has a packet at byte {} that is damaged", position_));
  }

  void append(EventBuffer& buffer, const CaerPacket& packet, int64_t body) {
    constexpr int64_t kRecordsAtOnce = 1 << 12;
    std::vector<CaerRecord> records(std::clamp<int64_t>(packet.used - record_, 0, kRecordsAtOnce));
    recording_->file.read_at(body + record_ * int64_t{sizeof(CaerRecord)}, records.data(),
                             std::ssize(records) * int64_t{sizeof(CaerRecord)});
    record_ += std::ssize(records);
    const EventSink sink = buffer.reserve(std::ssize(records));
    int64_t count = 0;
    for (const auto [data, low] : records) {
      if ((data & 1) == 0) continue;
      const int64_t time = (int64_t{packet.laps} << 31) + low;
      if (packet.type == CaerPacket::kPolarity) {
        sink.put(count++, time, data >> 17, data >> 2 & 0x7FFF, data >> 1 & 1);
        continue;
      }
      for (uint32_t pin = 0; pin < kFirstTypeOfPin.size(); ++pin) {
        const uint32_t edge = (data >> 1 & 127) - kFirstTypeOfPin.at(pin);
        if (edge < 3) sink.put_trigger(count++, time, pin, edge != 1);
      }
    }
    buffer.keep(count);
  }

  EventFile* recording_;
  std::optional<int64_t> source_;
  /// Of a packet, and the next record in it.
  int64_t position_;
  int64_t record_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_aedat3(EventFile& recording) {
  const std::vector<std::string> lines = read_aedat_lines(recording.file, "3.1");
  if (lines.empty() || lines.back() != "!end-header")
    recording.file.refuse("is cut off or damaged in its header, which has no line #!END-HEADER");
  return std::make_unique<CaerDecoder>(recording, choose_caer_source(recording, lines));
}

}  // namespace isokern::detail
