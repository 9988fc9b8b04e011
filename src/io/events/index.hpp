#pragma once

#include <string>
#include <vector>

#include "io/events/decoder.hpp"

namespace isokern::detail {

/// What one pass over a recording has found: where decoding can start, and which times follow there.
struct EventIndex {
  /// Consecutive events, at least one.
  struct Block {
    Bookmark start;
    int64_t first_row = 0;
    Span times;
    /// The earliest time from this block on, and the latest up to it. Neither falls, so both can be searched.
    Span reach;
  };

  /// Reads the file through, from a decoder at its first event.
  static EventIndex build(const EventFile& recording, const Decoder& at_start);
  /// None unless the bytes come from to_bytes().
  static std::optional<EventIndex> from_bytes(std::string_view bytes);

  std::string to_bytes() const;
  /// The same in a few kilobytes, with longer blocks.
  EventIndex outline() const;

  /// The first and the last row of a block.
  Span rows_of(const Block& block) const {
    return {block.first_row, (&block == &blocks.back() ? rows : (&block + 1)->first_row) - 1};
  }
  Span times() const {
    return blocks.empty() ? Span() : Span{blocks[0].reach.first, blocks.back().reach.last};
  }

  std::vector<Block> blocks;
  int64_t rows = 0;
  /// The smallest that holds every event, if the file gives no size.
  events::Sensor enclosing{1, 1};
  /// As the decoder and the file gave them after the pass.
  std::string linked_version;
  std::string notes;
  std::string damage;
};

}  // namespace isokern::detail
