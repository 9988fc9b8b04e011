#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <variant>
#include <vector>

#include "core/sensor.hpp"
#include "core/text.hpp"
#include "io/evt2.hpp"
#include "io/evt3.hpp"
#include "io/file.hpp"
#include "io/raw_header.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/events/reader.hpp"

namespace isokern::events {
namespace {

using Decoder = std::variant<detail::Evt2Decoder, detail::Evt3Decoder>;

// In the order of Decoder's types.
constexpr std::array<std::string_view, 2> kFormats = {"evt2", "evt3"};

constexpr int64_t kWordsPerRead = 1 << 14;
constexpr int64_t kEventsPerChunk = 1 << 20;
constexpr int64_t kMostEventsPerRead = kWordsPerRead * detail::Evt3Decoder::kMostEventsPerWord;

void refuse_other_containers(detail::InputFile& file) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kSignatures = {
      {{"#!AER-DAT", "an AEDAT"}, {"\x89HDF\r\n\x1a\n", "an HDF5"}, {"\x93NUMPY", "a NumPy"}}};
  const std::string start = file.read_text(16);
  if (start.empty()) file.refuse("is empty");
  for (const auto& [signature, kind] : kSignatures) {
    if (start.starts_with(signature))
      file.refuse(fmt::format("is {} file; only EVT2 and EVT3 recordings can be read", kind));
  }
  file.seek(0);
}

size_t choose_format(const detail::InputFile& file, const std::string& encoding, const ReadOptions& options) {
  if (options.format) {
    const size_t named = detail::find_choice("format", *options.format, kFormats);
    if (!encoding.empty() && encoding != kFormats.at(named)) {
      file.refuse(fmt::format("says that it is {}, not {}; leave the format out", detail::quoted(encoding),
                              kFormats.at(named)));
    }
    return named;
  }
  if (encoding.empty())
    file.refuse(
        "has no header that names its encoding; if it is a recording, give the format (evt2 or evt3)");
  const auto* found = std::ranges::find(kFormats, encoding);
  if (found == kFormats.end()) {
    file.refuse(fmt::format("has the encoding {}; only EVT2 and EVT3 can be read", detail::quoted(encoding)));
  }
  return found - kFormats.begin();
}

Decoder fresh_decoder(size_t format) {
  return format == 0 ? Decoder(detail::Evt2Decoder()) : Decoder(detail::Evt3Decoder());
}

Sensor enclosing_sensor(Source& source) {
  Sensor sensor{1, 1};
  const auto widen = [](int& side, const Array& column) {
    const uint16_t* values = column.data<uint16_t>();
    side = std::max(side, *std::max_element(values, values + column.size()) + 1);
  };
  while (const auto chunk = source.next()) {
    widen(sensor.width, chunk->x());
    widen(sensor.height, chunk->y());
  }
  source.rewind();
  return sensor;
}

}  // namespace

struct Reader::State {
  explicit State(const std::filesystem::path& path) : file(path) {}

  int64_t word_bytes() const {
    return std::visit([]<class D>(const D&) { return int64_t{sizeof(typename D::Word)}; }, decoder);
  }

  /// Decodes until there are `wanted` events or the file ends.
  Events decode(int64_t wanted, int64_t capacity) {
    detail::EventBuffer buffer(capacity + kMostEventsPerRead);
    std::visit([&](auto& typed) { fill(typed, buffer, wanted); }, decoder);
    return buffer.events(sensor);
  }

  template <class D>
  void fill(D& typed, detail::EventBuffer& buffer, int64_t wanted) {
    std::vector<typename D::Word> words(kWordsPerRead);
    while (buffer.size() < wanted) {
      detail::InterruptScope::poll();
      const int64_t count = file.read(words.data(), kWordsPerRead * word_bytes()) / word_bytes();
      if (count == 0) return;
      buffer.keep(typed.decode(std::span(words).first(count), buffer.reserve(count * D::kMostEventsPerWord)));
    }
  }

  int64_t words_left() const { return std::max<int64_t>(file.size() - file.position(), 0) / word_bytes(); }

  detail::InputFile file;
  int64_t data_start = 0;
  Decoder decoder;
  Sensor sensor{1, 1};
  bool inferred = false;
};

Reader::Reader(const std::filesystem::path& path, const ReadOptions& options)
    : state_(std::make_unique<State>(path)) {
  detail::InputFile& file = state_->file;
  refuse_other_containers(file);
  if (!options.format && detail::extension_of(path) != ".raw") {
    file.refuse("is not a .raw recording; if it is one by another name, give the format (evt2 or evt3)");
  }
  const detail::RawHeader header = detail::read_raw_header(file);
  state_->decoder = fresh_decoder(choose_format(file, header.encoding, options));
  state_->data_start = file.position();

  if ((file.size() - file.position()) % state_->word_bytes() != 0) {
    const std::string warning = fmt::format("{} is cut off in mid-word; that word is left out", file.name());
    if (options.on_warning) {
      options.on_warning(warning);
    } else {
      fmt::print(stderr, "isokern: warning: {}\n", warning);
    }
  }
  const std::optional<Sensor> given = options.sensor ? options.sensor : header.sensor;
  state_->inferred = !given;
  state_->sensor = given ? detail::checked_sensor(given->width, given->height) : enclosing_sensor(*this);
}

Reader::~Reader() = default;

Sensor Reader::sensor() const { return state_->sensor; }

std::optional<Events> Reader::next() {
  Events chunk = state_->decode(kEventsPerChunk, std::min(kEventsPerChunk, 2 * state_->words_left()));
  return chunk.size() > 0 ? std::optional(std::move(chunk)) : std::nullopt;
}

void Reader::rewind() {
  state_->file.seek(state_->data_start);
  state_->decoder = fresh_decoder(state_->decoder.index());
}

Events Reader::read_all() { return state_->decode(INT64_MAX, state_->words_left()); }

std::string_view Reader::format() const { return kFormats.at(state_->decoder.index()); }

bool Reader::sensor_is_inferred() const { return state_->inferred; }

double Reader::progress() const {
  return std::min(1.0,
                  static_cast<double>(state_->file.position()) / static_cast<double>(state_->file.size()));
}

}  // namespace isokern::events
