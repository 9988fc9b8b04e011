#include "io/events/index.hpp"

#include <span>

#include "io/events/enclosing.hpp"
#include "isokern/detail/threads.hpp"

namespace isokern::detail {
namespace {

using Block = EventIndex::Block;

// A range costs up to two blocks more than its own events. Shorter blocks would save only microseconds.
constexpr int64_t kLeastBlockRows = 1 << 11;
// That is 19 MB, which a raw file of 8 GiB fills. Longer files get longer blocks.
constexpr size_t kMostBlocks = 1 << 18;
// An outline travels in a pickle, at about 25 bytes a block.
constexpr int64_t kOutlineBlocks = 512;
constexpr int64_t kLeastOutlineRows = 1 << 16;
constexpr size_t kLongestOutlineNotes = 64;

/// Lengthens the last block instead, if that has fewer than `least_rows`.
void add_block(std::vector<Block>& blocks, const Block& block, int64_t least_rows) {
  if (blocks.empty() || block.first_row - blocks.back().first_row >= least_rows)
    return blocks.push_back(block);
  blocks.back().times.include(block.times);
}

std::vector<Block> lengthened(const std::vector<Block>& blocks, int64_t least_rows) {
  std::vector<Block> longer;
  for (const Block& block : blocks) add_block(longer, block, least_rows);
  return longer;
}

void find_reach(std::vector<Block>& blocks) {
  Span before;
  Span after;
  for (size_t front = 0, back = blocks.size(); back-- > 0; ++front) {
    before.include(blocks[front].times);
    after.include(blocks[back].times);
    blocks[front].reach.last = before.last;
    blocks[back].reach.first = after.first;
  }
}

Span times_in(const EventBuffer& buffer) {
  const std::span<const int64_t> times(buffer.rows().t, buffer.size());
  // This is twice as fast as finding both extremes.
  if (std::ranges::is_sorted(times)) return {times.front(), times.back()};
  const auto [earliest, latest] = std::ranges::minmax(times);
  return {earliest, latest};
}

// A number is stored as its step from a guess, with the sign in the lowest bit and seven bits in a byte.

struct IndexPacker {
  void number(int64_t value, int64_t guess = 0) {
    const uint64_t step = static_cast<uint64_t>(value) - guess;
    uint64_t rest = step << 1 ^ (0 - (step >> 63));
    for (; rest >= 128; rest >>= 7) bytes.push_back(static_cast<char>(rest | 128));
    bytes.push_back(static_cast<char>(rest));
  }

  template <class Items>
  void length(const Items& items) {
    number(std::ssize(items));
  }

  void text(const std::string& letters) {
    length(letters);
    bytes += letters;
  }

  std::string bytes;
};

struct IndexUnpacker {
  template <class Number>
  void number(Number& value, int64_t guess = 0) {
    uint64_t stored = 0;
    for (int shift = 0;; shift += 7) {
      is_whole = is_whole && shift < 64 && !rest.empty();
      if (!is_whole) break;
      const auto byte = static_cast<uint8_t>(rest.front());
      rest.remove_prefix(1);
      stored |= uint64_t{byte & 127U} << shift;
      if (byte < 128) break;
    }
    value = static_cast<Number>((stored >> 1 ^ (0 - (stored & 1))) + guess);
  }

  /// Each item takes at least a byte.
  template <class Items>
  void length(Items& items) {
    size_t count = 0;
    number(count);
    is_whole = is_whole && count <= rest.size();
    items.resize(is_whole ? count : 0);
  }

  void text(std::string& letters) {
    length(letters);
    rest.remove_prefix(rest.copy(letters.data(), letters.size()));
  }

  std::string_view rest;
  bool is_whole = true;
};

template <class Coder, class Index>
void code_index(Coder& coder, Index& index) {
  coder.number(index.rows);
  coder.number(index.enclosing.width);
  coder.number(index.enclosing.height);
  for (auto* text : {&index.linked_version, &index.notes, &index.damage}) coder.text(*text);
  coder.length(index.blocks);
  Block before;
  for (auto& block : index.blocks) {
    coder.number(block.start.position, before.start.position);
    for (size_t word = 0; word < before.start.state.size(); ++word)
      coder.number(block.start.state.at(word), before.start.state.at(word));
    coder.number(block.first_row, before.first_row);
    coder.number(block.times.first, before.times.last);
    coder.number(block.times.last, block.times.first);
    before = block;
  }
}

}  // namespace

EventIndex EventIndex::build(const EventFile& recording, const Decoder& at_start) {
  EventIndex index;
  const std::unique_ptr<Decoder> decoder = at_start.copy();
  int64_t least_rows = kLeastBlockRows;
  EventBuffer buffer(0);
  for (Bookmark start = decoder->bookmark(); decoder->skim(buffer); start = decoder->bookmark()) {
    InterruptScope::poll();
    if (buffer.size() == 0) continue;
    add_block(index.blocks, {start, index.rows, times_in(buffer), {}}, least_rows);
    if (!recording.sensor) widen_to_hold(index.enclosing, buffer);
    index.rows += buffer.size();
    buffer.truncate(0);
    while (index.blocks.size() > kMostBlocks) index.blocks = lengthened(index.blocks, least_rows *= 2);
  }
  find_reach(index.blocks);
  index.linked_version = decoder->linked_version().value_or("");
  index.notes = decoder->notes();
  index.damage = recording.damage();
  return index;
}

std::optional<EventIndex> EventIndex::from_bytes(std::string_view bytes) {
  EventIndex index;
  IndexUnpacker unpacker{bytes};
  code_index(unpacker, index);
  if (!unpacker.is_whole || !unpacker.rest.empty()) return {};
  find_reach(index.blocks);
  return index;
}

std::string EventIndex::to_bytes() const {
  IndexPacker packer;
  code_index(packer, *this);
  return std::move(packer.bytes);
}

EventIndex EventIndex::outline() const {
  EventIndex coarse{lengthened(blocks, std::max(rows / kOutlineBlocks, kLeastOutlineRows)),
                    rows,
                    enclosing,
                    linked_version,
                    notes.size() <= kLongestOutlineNotes ? notes : "",
                    damage};
  find_reach(coarse.blocks);
  return coarse;
}

}  // namespace isokern::detail
