#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <type_traits>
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

/// The time after `before` at which a clock of 32 bits shows `low`. A fall of over half its range is a wrap.
inline int64_t unwrapped(int64_t before, uint32_t low) {
  constexpr int64_t kLap = int64_t{1} << 32;
  const int64_t step = low - before % kLap;
  return before + (step < -kLap / 2 ? step + kLap : step);
}

/// The rest of a file as words of one size, which `Words` turns into events, and perhaps into triggers.
template <class Words>
class WordFile final : public Decoder {
 public:
  WordFile(const EventFile& recording, Words words, int64_t time_offset)
      : file_(&recording.file),
        position_(file_->position()),
        words_(words),
        time_offset_(time_offset),
        wants_triggers_(recording.wants_triggers) {}

  std::unique_ptr<Decoder> copy() const override { return std::make_unique<WordFile>(*this); }

  bool decode(EventBuffer& buffer) override {
    typename Words::Word piece[kPieceWords];
    const int64_t count =
        file_->read_at(position_, piece, std::min(kPieceWords, events_left()) * kWordBytes) / kWordBytes;
    position_ += count * kWordBytes;
    const EventSink sink = buffer.reserve(count * Words::kMostEventsPerWord);
    const int64_t events = decode_words(std::span(piece).first(count), sink);
    if (const int64_t offset = time_offset_; offset != 0) {
      for (int64_t& time : std::span(sink.t, events)) time += offset;
    }
    buffer.keep(events);
    return count > 0;
  }

  double progress() const override { return share_of(position_, file_->size()); }
  int64_t events_left() const override { return (file_->size() - position_) / kWordBytes; }

  Bookmark bookmark() const override {
    Bookmark place{position_};
    std::memcpy(place.state.data(), &words_, sizeof(Words));
    return place;
  }

  void resume(const Bookmark& place, int64_t /*rows*/) override {
    position_ = place.position;
    std::memcpy(static_cast<void*>(&words_), place.state.data(), sizeof(Words));
  }

 private:
  static_assert(std::has_unique_object_representations_v<Words> && sizeof(Words) <= sizeof(Bookmark::state));
  static constexpr int64_t kWordBytes = sizeof(typename Words::Word);
  static constexpr int64_t kPieceWords = (32 << 10) / kWordBytes;

  int64_t decode_words(std::span<const typename Words::Word> words, EventSink sink) {
    if constexpr (requires { &Words::decode_triggers; }) {
      if (wants_triggers_) return words_.decode_triggers(words, sink);
    }
    return words_.decode(words, sink);
  }

  const InputFile* file_;
  int64_t position_;
  Words words_;
  int64_t time_offset_;
  bool wants_triggers_;
};

template <class Words>
std::unique_ptr<Decoder> open_words(EventFile& recording, Words words, int64_t time_offset = 0) {
  const InputFile& file = recording.file;
  if ((file.size() - file.position()) % sizeof(typename Words::Word) != 0)
    recording.warn("is cut off in mid-word; that word is left out");
  return std::make_unique<WordFile<Words>>(recording, words, time_offset);
}

}  // namespace isokern::detail
