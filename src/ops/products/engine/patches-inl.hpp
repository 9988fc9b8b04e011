// Gathers the patches of a convolution, a vector of columns at a time. Included once for each SIMD target.
#if defined(ISOKERN_PRODUCTS_PATCHES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_PRODUCTS_PATCHES_INL
#undef ISOKERN_PRODUCTS_PATCHES_INL
#else
#define ISOKERN_PRODUCTS_PATCHES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "core/layout.hpp"
#include "ops/products/engine/cpu_kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Steps through the columns or the terms of a job, and tells their share of a place in `b`.
class PlaceCounter {
 public:
  struct Place {
    int64_t offset;
    int64_t y;
    int64_t x;
  };

  /// A turn of the walk's second loop goes so far `down`, and one of its first so far `across`.
  PlaceCounter(const ProductWalk& walk, int64_t first, int64_t down, int64_t across)
      : walk_(walk),
        down_(down),
        across_(across),
        x_(first % walk[0].extent),
        y_(first / walk[0].extent % walk[1].extent),
        z_(first / walk[0].extent / walk[1].extent) {}

  /// How many are left in this turn of the first loop.
  int64_t left() const { return walk_[0].extent - x_; }

  /// The place of the first of so many, which are left.
  Place take(int64_t count) {
    const Place place{x_ * walk_[0].step.b + y_ * walk_[1].step.b + z_ * walk_[2].step.b, y_ * down_,
                      x_ * across_};
    x_ += count;
    if (x_ < walk_[0].extent) return place;
    x_ = 0;
    if (++y_ < walk_[1].extent) return place;
    y_ = 0;
    ++z_;
    return place;
  }

 private:
  const ProductWalk& walk_;
  int64_t down_;
  int64_t across_;
  int64_t x_;
  int64_t y_;
  int64_t z_;
};

/// One vector of columns. `Word` is the signed integer of an element's size.
template <class Word>
class PatchColumns {
  using Tag = hn::ScalableTag<Word>;
  using Vector = hn::Vec<Tag>;
  using Place = PlaceCounter::Place;

 public:
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());

  /// Lanes from `count` on lie outside every image.
  PatchColumns(const ProductJob& job, const Word* b, PlaceCounter& columns, int64_t count)
      : ys_(hn::Zero(Tag())),
        xs_(ys_),
        b_(b),
        height_(static_cast<Word>(job.height)),
        width_(static_cast<Word>(job.width)),
        step_(job.columns[0].step.b) {
    const Tag d;
    const auto& [down, across] = job.slides;
    for (int64_t lane = 0, length = 0; lane < count; lane += length) {
      length = std::min(count - lane, columns.left());
      const Place first = columns.take(length);
      const auto earlier = hn::FirstN(d, lane);
      const Vector steps = (hn::Iota(d, 0) - all(lane)) * all(across.stride);
      ys_ = hn::IfThenElse(earlier, ys_, all(first.y - down.padding));
      xs_ = hn::IfThenElse(earlier, xs_, all(first.x - across.padding) + steps);
      const int64_t start = first.offset - lane * step_;
      if (lane == 0 || start != runs_[run_count_ - 1].start) runs_[run_count_++] = {lane, start};
      least_ = std::min(least_, start);
      most_ = std::max(most_, start);
    }
    runs_[run_count_].lane = kLanes;
    ys_ = hn::IfThenElse(hn::FirstN(d, count), ys_, all(-INT32_MAX));
  }

  /// Vectors are loaded whole, so they must lie within the offsets from `lowest` to `end`, those of all of
  /// `b`.
  void gather(std::span<const Place> terms, int64_t lowest, int64_t end, Word* to, int64_t pitch) const {
    const Tag d;
    const bool loads_runs = (step_ == 1 || step_ == 2) && 2 * run_count_ <= kLanes;
    const int64_t first_safe = lowest - least_;
    const int64_t last_safe = end - step_ * kLanes - most_;
    const auto within = [&](Vector position, Word extent) HWY_ATTR {
      return hn::And(position > hn::Set(d, -1), position < hn::Set(d, extent));
    };
    int64_t offsets[kLanes];
    bool has_offsets = false;
    for (const Place& term : terms) {
      const auto inside = hn::And(within(ys_ + all(term.y), height_), within(xs_ + all(term.x), width_));
      if (loads_runs && term.offset >= first_safe && term.offset <= last_safe) {
        hn::Store(hn::IfThenElseZero(inside, load_runs(term.offset)), d, to);
      } else {
        if (!std::exchange(has_offsets, true)) list_offsets(offsets);
        copy_one_by_one(inside, term.offset, offsets, to);
      }
      to += pitch;
    }
  }

 private:
  /// From `lane` on, lane l is at `start + l * step_`.
  struct Run {
    int64_t lane;
    int64_t start;
  };

  static HWY_INLINE Vector all(int64_t value) { return hn::Set(Tag(), static_cast<Word>(value)); }

  void list_offsets(int64_t* offsets) const {
    for (const Run* run = runs_; run < runs_ + run_count_; ++run) {
      for (int64_t lane = run->lane; lane < run[1].lane; ++lane) offsets[lane] = run->start + lane * step_;
    }
  }

  HWY_INLINE void copy_one_by_one(hn::Mask<Tag> inside, int64_t offset, const int64_t* offsets,
                                  Word* to) const {
    const Tag d;
    const auto copy = [&](int64_t lane) {
      std::memcpy(to + lane, b_ + (offset + offsets[lane]), sizeof(Word));
    };
    if (hn::AllTrue(d, inside)) {
      for (int64_t lane = 0; lane < kLanes; ++lane) copy(lane);
      return;
    }
    hn::Store(hn::Zero(d), d, to);
    uint8_t bits[8] = {};
    hn::StoreMaskBits(d, inside, bits);
    for (int64_t lanes = bits[0] | bits[1] << 8; lanes != 0; lanes &= lanes - 1) copy(lowest_bit(lanes));
  }

  HWY_INLINE Vector load_run(int64_t start) const {
    const Tag d;
    const Vector low = hn::LoadU(d, b_ + start);
#if HWY_TARGET != HWY_SCALAR
    if (step_ == 2) return hn::ConcatEven(d, hn::LoadU(d, b_ + start + kLanes), low);
#endif
    return low;
  }

  HWY_INLINE Vector load_runs(int64_t offset) const {
    Vector lanes = load_run(offset + runs_[0].start);
    for (int64_t k = 1; k < run_count_; ++k)
      lanes = hn::IfThenElse(hn::FirstN(Tag(), runs_[k].lane), lanes, load_run(offset + runs_[k].start));
    return lanes;
  }

  Vector ys_;
  Vector xs_;
  const Word* b_;
  Word height_;
  Word width_;
  int64_t step_;
  Run runs_[kLanes + 1];
  int64_t run_count_ = 0;
  // Of the runs' starts.
  int64_t least_ = INT64_MAX;
  int64_t most_ = INT64_MIN;
};

template <class Word>
void gather_patches(const ProductJob& job, const PatchBlock& block, void* to, int64_t pitch) {
  constexpr int64_t kLanes = PatchColumns<Word>::kLanes;
  const auto& [down, across] = job.slides;
  PlaceCounter::Place terms[kChainLength];
  PlaceCounter term(job.terms, block.first_term, down.dilation, across.dilation);
  std::generate_n(terms, block.terms, [&] { return term.take(1); });
  PlaceCounter columns(job.columns, block.first_column, down.stride, across.stride);
  const auto offset_of = [&](intptr_t address) {
    return (address - reinterpret_cast<intptr_t>(block.b)) / int64_t{sizeof(Word)};
  };
  const auto [lowest, end] = address_range(job.b);
  for (int64_t at = 0; at < block.columns; at += kLanes) {
    const PatchColumns<Word> vector(job, static_cast<const Word*>(block.b), columns,
                                    std::min(kLanes, block.columns - at));
    vector.gather({terms, terms + block.terms}, offset_of(lowest), offset_of(end),
                  static_cast<Word*>(to) + at, pitch);
  }
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
