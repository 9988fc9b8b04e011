#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "io/events/decoder.hpp"

namespace isokern::detail {

/// The next few thousand words of a file, whose position stays.
template <class Word>
std::vector<Word> first_words(const InputFile& file) {
  std::vector<Word> words(4096);
  words.resize(file.read_at(file.position(), words.data(), words.size() * sizeof(Word)) / sizeof(Word));
  return words;
}

/// The rest of a file as words of one size, which `Words` turns into events.
template <class Words>
class WordFile final : public Decoder {
 public:
  static std::unique_ptr<Decoder> open(Recording& recording, Words words = {}, int64_t time_offset = 0) {
    const InputFile& file = recording.file;
    if ((file.size() - file.position()) % kWordBytes != 0)
      recording.warn("is cut off in mid-word; that word is left out");
    return std::make_unique<WordFile>(file, words, time_offset);
  }

  WordFile(const InputFile& file, Words words, int64_t time_offset)
      : file_(&file), position_(file.position()), words_(words), time_offset_(time_offset) {}

  std::unique_ptr<Decoder> copy() const override { return std::make_unique<WordFile>(*this); }

  bool decode(EventBuffer& buffer) override {
    typename Words::Word piece[kPieceWords];
    const int64_t count =
        file_->read_at(position_, piece, std::min(kPieceWords, events_left()) * kWordBytes) / kWordBytes;
    position_ += count * kWordBytes;
    const EventSink sink = buffer.reserve(count * Words::kMostEventsPerWord);
    const int64_t events = words_.decode(std::span(piece).first(count), sink);
    if (const int64_t offset = time_offset_; offset != 0) {
      for (int64_t& time : std::span(sink.t, events)) time += offset;
    }
    buffer.keep(events);
    return count > 0;
  }

  double progress() const override { return share_of(position_, file_->size()); }
  int64_t events_left() const override { return (file_->size() - position_) / kWordBytes; }

 private:
  static constexpr int64_t kWordBytes = sizeof(typename Words::Word);
  static constexpr int64_t kPieceWords = (32 << 10) / kWordBytes;

  const InputFile* file_;
  int64_t position_;
  Words words_;
  int64_t time_offset_;
};

}  // namespace isokern::detail
