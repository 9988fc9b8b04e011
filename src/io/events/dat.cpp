#include <fmt/format.h>

#include "io/events/raw_header.hpp"
#include "io/events/word_file.hpp"

namespace isokern::detail {
namespace {

class DatDecoder {
 public:
  struct Word {
    uint32_t time;
    uint32_t address;
  };
  static constexpr int kMostEventsPerWord = 1;

  int64_t decode(std::span<const Word> records, EventSink sink) {
    constexpr int64_t kLap = int64_t{1} << 32;
    int64_t time = time_;
    int64_t count = 0;
    for (const auto& [low, address] : records) {
      const int64_t step = low - time % kLap;
      time += step < -kLap / 2 ? step + kLap : step;
      sink.put(count++, time, address & 16383, address >> 14 & 16383, address >> 28 & 1);
    }
    time_ = time;
    return count;
  }

 private:
  int64_t time_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_dat(Recording& recording) {
  InputFile& file = recording.file;
  recording.sensor = read_raw_header(file).sensor;
  // Only a file with header lines has these two bytes.
  const std::string kind = file.position() > 0 ? file.read_text(2) : "";
  if (kind.size() == 1) file.refuse("is cut off in its header");
  if (kind.size() == 2 && ((kind[0] != 0 && kind[0] != 12) || kind[1] != 8)) {
    file.refuse(fmt::format("has records of type {} and size {}; pixel events have type 0 or 12 and size 8",
                            static_cast<uint8_t>(kind[0]), static_cast<uint8_t>(kind[1])));
  }
  return WordFile<DatDecoder>::open(recording);
}

}  // namespace isokern::detail
