#include "io/zip/member.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>

#include "core/plugin.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"

namespace isokern::detail {
namespace {

ISOKERN_IMPORT(npz, crc32_z);
ISOKERN_IMPORT(npz, inflate);
ISOKERN_IMPORT(npz, inflateEnd);
ISOKERN_IMPORT(npz, inflateGetDictionary);
ISOKERN_IMPORT(npz, inflateInit2_);
ISOKERN_IMPORT(npz, inflatePrime);
ISOKERN_IMPORT(npz, inflateSetDictionary);

// A point takes 32 KiB, and a jump inflates half the spacing on average.
constexpr int64_t kLeastPointSpacing = 1 << 20;
constexpr int64_t kMostPointsInMember = 512;

[[noreturn]] void refuse_member(const ZipMember& member, std::string_view problem) {
  member.file->refuse(fmt::format("is damaged: its member {} {}", detail::quoted(member.name), problem));
}

void read_stored(const ZipMember& member, int64_t position, void* destination, int64_t bytes) {
  if (member.file->read_at(member.start + position, destination, bytes) < bytes)
    refuse_member(member, "is cut off");
}

/// A place in a deflated member.
class Inflater {
 public:
  Inflater(const ZipMember& member, const RestartPoint* point) : member_(member) {
    uint8_t before = 0;
    if (point != nullptr && point->bits > 0) read_stored(member, point->stored_position - 1, &before, 1);
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
    if (point == nullptr) return;
    position_ = point->position;
    stored_position_ = point->stored_position;
    inflatePrime(&stream_, point->bits, before >> (8 - point->bits));
    inflateSetDictionary(&stream_, point->history.data(), point->history_bytes);
  }

  ~Inflater() { inflateEnd(&stream_); }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  int64_t position() const { return position_; }

  void skip_to(int64_t position) {
    std::vector<char> skipped(std::min<int64_t>(position - position_, 1 << 16));
    while (position_ < position) {
      InterruptScope::poll();
      read(std::span(skipped).first(std::min(std::ssize(skipped), position - position_)));
    }
  }

  void read(std::span<char> destination) {
    constexpr int kBetweenBlocks = 128;
    constexpr int kInLastBlock = 64;
    stream_.next_out = reinterpret_cast<Bytef*>(destination.data());
    stream_.avail_out = static_cast<uInt>(destination.size());
    while (stream_.avail_out > 0) {
      if (stream_.avail_in == 0) refill();
      const uInt room = stream_.avail_out;
      const int status = inflate(&stream_, Z_BLOCK);
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      if (status != Z_OK && (status != Z_STREAM_END || stream_.avail_out > 0))
        refuse_member(member_, "cannot be inflated");
      position_ += room - stream_.avail_out;
      if ((stream_.data_type & (kBetweenBlocks | kInLastBlock)) == kBetweenBlocks) note_point();
    }
  }

 private:
  void refill() {
    const int64_t count = std::min(std::ssize(input_), member_.stored_bytes - stored_position_);
    read_stored(member_, stored_position_, input_.data(), count);
    stored_position_ += count;
    stream_.next_in = input_.data();
    stream_.avail_in = static_cast<uInt>(count);
  }

  void note_point() {
    if (!member_.points->wants(position_)) return;
    auto point = std::make_unique<RestartPoint>(
        RestartPoint{position_, stored_position_ - stream_.avail_in, stream_.data_type & 7, 0, {}});
    inflateGetDictionary(&stream_, point->history.data(), &point->history_bytes);
    member_.points->add(std::move(point));
  }

  const ZipMember& member_;
  z_stream stream_{};
  int64_t position_ = 0;
  int64_t stored_position_ = 0;
  std::array<Bytef, 1 << 15> input_{};
};

class MemberReader {
 public:
  explicit MemberReader(const ZipMember& member) : member_(std::make_shared<ZipMember>(member)) {}
  /// A copy starts to inflate afresh, which keeps it small.
  MemberReader(const MemberReader& other)
      : member_(other.member_), checked_bytes_(other.checked_bytes_), checksum_(other.checksum_) {}
  MemberReader& operator=(const MemberReader&) = delete;
  ~MemberReader() = default;

  void operator()(int64_t position, std::span<char> destination) {
    if (destination.empty()) return;
    if (member_->points) {
      inflate_at(position, destination);
    } else {
      read_stored(*member_, position, destination.data(), std::ssize(destination));
    }
    if (position != checked_bytes_) return;
    checksum_ = crc32_z(checksum_, reinterpret_cast<const Bytef*>(destination.data()), destination.size());
    checked_bytes_ += std::ssize(destination);
    if (checked_bytes_ == member_->bytes && checksum_ != member_->checksum)
      refuse_member(*member_, "does not match its checksum");
  }

 private:
  void inflate_at(int64_t position, std::span<char> destination) {
    const RestartPoint* point = member_->points->last_up_to(position);
    if (!inflater_ || inflater_->position() > position ||
        (point != nullptr && point->position > inflater_->position()))
      inflater_ = std::make_unique<Inflater>(*member_, point);
    inflater_->skip_to(position);
    inflater_->read(destination);
  }

  std::shared_ptr<const ZipMember> member_;
  std::unique_ptr<Inflater> inflater_;
  int64_t checked_bytes_ = 0;
  uLong checksum_ = 0;
};

}  // namespace

RestartPoints::RestartPoints(int64_t member_bytes)
    : spacing_(std::max(member_bytes / kMostPointsInMember, kLeastPointSpacing)),
      slots_(member_bytes / spacing_ + 1) {}

RestartPoints::~RestartPoints() {
  for (const auto& slot : slots_) delete slot.load();
}

bool RestartPoints::wants(int64_t position) const {
  const int64_t slot = position / spacing_;
  return slot > 0 && slot < std::ssize(slots_) && slots_[slot] == nullptr;
}

void RestartPoints::add(std::unique_ptr<RestartPoint> point) {
  if (!wants(point->position)) return;
  const RestartPoint* none = nullptr;
  const RestartPoint* added = point.release();
  if (!slots_[added->position / spacing_].compare_exchange_strong(none, added)) delete added;
}

const RestartPoint* RestartPoints::last_up_to(int64_t position) const {
  for (int64_t slot = std::min(position / spacing_, std::ssize(slots_) - 1); slot > 0; --slot) {
    if (const RestartPoint* point = slots_[slot]; point != nullptr && point->position <= position)
      return point;
  }
  return nullptr;
}

ByteRange bytes_of(const ZipMember& member) {
  return {member.bytes, MemberReader(member), member.points != nullptr};
}

}  // namespace isokern::detail
