#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstddef>
#include <map>

#include "core/plugin.hpp"
#include "core/text.hpp"
#include "io/aedat/description.hpp"
#include "io/aedat/packets.hpp"
#include "io/events/decoder.hpp"
#include "io/events/table.hpp"

namespace isokern::detail {
namespace {

using aedat::Record;

ISOKERN_IMPORT(aedat, isokern_describe_aedat_streams);

aedat::Header read_header(InputFile& file) {
  constexpr std::string_view kMagic = "#!AER-DAT4.0\r\n";
  const std::string start = file.read_text(kMagic.size());
  if (!start.starts_with("#!AER-DAT")) file.refuse("is not an AEDAT file");
  if (start != kMagic && !kMagic.starts_with(start))
    file.refuse(
        fmt::format("is AEDAT {}, and only 2.0, 3.1 and 4.0 can be read; convert it with iniVation's DV",
                    detail::quoted(start.substr(9, 3))));
  uint32_t length = 0;
  if (file.read(&length, sizeof(length)) < 4 || length > file.size() - file.position())
    file.refuse("is cut off in its header");
  if (length > aedat::kMostBytes)
    file.refuse(fmt::format("has a header past the limit of {}", format_bytes(aedat::kMostBytes)));
  aedat::Bytes buffer(length);
  file.read(buffer.data(), length);
  const auto header = aedat::parse_header(buffer);
  if (!header) file.refuse("has a damaged header");
  return *header;
}

/// Returns the stream's number, and notes its sensor. A file need not have a stream of triggers.
std::optional<int64_t> choose_stream(EventFile& recording, const std::string& description) {
  std::vector<aedat::StreamDescription> all;
  if (const char* problem = isokern_describe_aedat_streams(description.c_str(), all))
    recording.file.refuse(fmt::format("has a damaged description of its streams: {}", problem));
  std::map<int64_t, aedat::StreamDescription> streams;
  std::vector<int64_t> numbers;
  for (const aedat::StreamDescription& stream : all) {
    const auto number = parse_integer(stream.number);
    if (!number || trimmed(stream.type) != (recording.wants_triggers ? "TRIG" : "EVTS")) continue;
    streams[*number] = stream;
    numbers.push_back(*number);
  }
  const auto& wanted = recording.options.stream;
  if (streams.empty() && recording.wants_triggers) return {};
  if (streams.empty()) recording.file.refuse("has no stream of events");
  const auto chosen = wanted ? streams.find(parse_integer(trimmed(*wanted)).value_or(-1)) : streams.begin();
  if (chosen == streams.end())
    recording.file.refuse(fmt::format("has no {} stream {}; it has {}",
                                      recording.wants_triggers ? "trigger" : "event",
                                      detail::quoted(wanted.value_or("")), fmt::join(numbers, ", ")));
  const std::string_view width = trimmed(chosen->second.width);
  const std::string_view height = trimmed(chosen->second.height);
  if (!recording.options.sensor && !(width.empty() && height.empty()))
    recording.sensor = stated_sensor(recording.file, width, height);
  return chosen->first;
}

class AedatDecoder final : public Decoder {
 public:
  AedatDecoder(EventFile& recording, const aedat::Header& header)
      : recording_(&recording),
        compression_(header.compression),
        stream_(choose_stream(recording, header.description)),
        position_(recording.file.position()),
        end_(header.index_position >= position_ ? std::min(header.index_position, recording.file.size())
                                                : recording.file.size()) {}

  std::unique_ptr<Decoder> copy() const override { return std::make_unique<AedatDecoder>(*this); }

  bool decode(EventBuffer& buffer) override {
    if (position_ == end_) return false;
    struct {
      int32_t stream;
      int32_t bytes;
    } packet{};
    const int64_t body = position_ + int64_t{sizeof(packet)};
    recording_->file.read_at(position_, &packet, sizeof(packet));
    if (body > end_ || body + packet.bytes > end_) {
      // A file that has its index is whole.
      if (end_ < recording_->file.size()) refuse_packet();
      recording_->warn("is cut off in a packet; that packet is left out");
      position_ = end_;
      return false;
    }
    if (packet.bytes < 0) refuse_packet();
    if (packet.stream == stream_) {
      check_length(packet.bytes);
      aedat::Bytes bytes(packet.bytes);
      recording_->file.read_at(body, bytes.data(), packet.bytes);
      append_packet(buffer, std::move(bytes));
    }
    position_ = body + packet.bytes;
    return true;
  }

  double progress() const override { return share_of(position_, end_); }
  int64_t events_left() const override { return (end_ - position_) / 4; }
  Bookmark bookmark() const override { return {position_, {row_}}; }

  void resume(const Bookmark& place, int64_t /*rows*/) override {
    position_ = place.position;
    row_ = place.state[0];
  }

 private:
  [[noreturn]] void refuse_packet() const {
    recording_->file.refuse(fmt::format("has a packet at byte {} that is damaged", position_));
  }

  void check_length(int64_t bytes) const {
    if (bytes <= aedat::kMostBytes) return;
    recording_->file.refuse(fmt::format("has a packet at byte {} that is past the limit of {}", position_,
                                        format_bytes(aedat::kMostBytes)));
  }

  void append_triggers(EventBuffer& buffer, const aedat::Bytes& packet) const {
    using aedat::Trigger;
    const auto triggers = aedat::find_triggers(packet);
    if (!triggers) refuse_packet();
    for (const auto [t, type] : *triggers) {
      if (type != Trigger::kRising && type != Trigger::kFalling && type != Trigger::kPulse) continue;
      buffer.reserve(1).put_trigger(0, t, 0, type != Trigger::kFalling);
      buffer.keep(1);
    }
  }

  void append_packet(EventBuffer& buffer, aedat::Bytes bytes) {
    const auto packet = aedat::decompress(std::move(bytes), compression_);
    if (packet) check_length(std::ssize(*packet));
    if (packet && recording_->wants_triggers) return append_triggers(buffer, *packet);
    const auto records = packet ? aedat::find_records(*packet) : std::nullopt;
    if (!records) refuse_packet();
    if (records->empty()) return;
    const auto field = [&](size_t offset, DType dtype) {
      return Field{records->data() + offset, sizeof(Record), dtype};
    };
    const std::array fields = {
        field(offsetof(Record, t), DType::int64), field(offsetof(Record, x), DType::int16),
        field(offsetof(Record, y), DType::int16), field(offsetof(Record, p), DType::uint8)};
    const auto count = static_cast<int64_t>(records->size() / sizeof(Record));
    if (const auto problem = append_rows(buffer, fields, count, row_, {})) recording_->file.refuse(*problem);
    row_ += count;
  }

  EventFile* recording_;
  aedat::Compression compression_;
  std::optional<int64_t> stream_;
  int64_t position_;
  int64_t end_;
  int64_t row_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_aedat4(EventFile& recording) {
  return std::make_unique<AedatDecoder>(recording, read_header(recording.file));
}

}  // namespace isokern::detail
