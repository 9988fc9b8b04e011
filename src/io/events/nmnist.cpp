#include <array>

#include "io/events/word_file.hpp"

namespace isokern::detail {
namespace {

class NmnistDecoder {
 public:
  using Word = std::array<uint8_t, 5>;
  static constexpr int kMostEventsPerWord = 1;

  int64_t decode(std::span<const Word> records, EventSink sink) {
    constexpr int kOverflowRow = 240;
    int64_t count = 0;
    for (const auto& [x, y, high, middle, low] : records) {
      if (y == kOverflowRow) {
        offset_ += 8192;
      } else {
        sink.put(count++, offset_ + ((high & 127) << 16 | middle << 8 | low), x, y, high >> 7);
      }
    }
    return count;
  }

 private:
  int64_t offset_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_nmnist(EventFile& recording) { return open_words(recording, NmnistDecoder()); }

}  // namespace isokern::detail
