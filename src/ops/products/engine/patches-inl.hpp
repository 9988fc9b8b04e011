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

  Place next() {
    const Place place{x_ * walk_[0].step.b + y_ * walk_[1].step.b + z_ * walk_[2].step.b, y_ * down_,
                      x_ * across_};
    if (++x_ < walk_[0].extent) return place;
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
      : b_(b), height_(static_cast<Word>(job.height)), width_(static_cast<Word>(job.width)) {
    std::fill_n(y_, kLanes, static_cast<Word>(-INT32_MAX));
    for (int64_t lane = 0; lane < count; ++lane) {
      const Place column = columns.next();
      offsets_[lane] = column.offset;
      y_[lane] = static_cast<Word>(column.y - job.slides[0].padding);
      x_[lane] = static_cast<Word>(column.x - job.slides[1].padding);
    }
    step_ = job.columns[0].step.b == 2 ? 2 : 1;
    for (int64_t lane = 0; lane < count; ++lane) {
      if (lane > 0 && offsets_[lane] == offsets_[lane - 1] + step_) continue;
      runs_[run_count_++] = {lane, offsets_[lane] - lane * step_};
    }
  }

  /// Vectors are loaded whole, so they must lie within `range`, that of the addresses of `b`.
  void gather(const Place* terms, int64_t count, std::pair<intptr_t, intptr_t> range, Word* to,
              int64_t pitch) const {
    const Tag d;
    const auto [least, most] = std::minmax_element(
        runs_, runs_ + run_count_, [](const Run& p, const Run& q) { return p.start < q.start; });
    const auto index_of = [&](intptr_t address) {
      return (address - reinterpret_cast<intptr_t>(b_)) / int64_t{sizeof(Word)};
    };
    const int64_t first_safe = index_of(range.first) - least->start;
    const int64_t last_safe = index_of(range.second) - step_ * kLanes - most->start;
    const bool loads_runs = 2 * run_count_ <= kLanes;
    const Vector ys = hn::LoadU(d, y_);
    const Vector xs = hn::LoadU(d, x_);
    const auto within = [&](Vector position, Word extent) HWY_ATTR {
      return hn::And(position > hn::Set(d, -1), position < hn::Set(d, extent));
    };
    for (const Place* term = terms; term < terms + count; ++term, to += pitch) {
      const auto inside = hn::And(within(ys + hn::Set(d, static_cast<Word>(term->y)), height_),
                                  within(xs + hn::Set(d, static_cast<Word>(term->x)), width_));
      if (loads_runs && term->offset >= first_safe && term->offset <= last_safe) {
        hn::Store(hn::IfThenElseZero(inside, load_runs(term->offset)), d, to);
      } else if (hn::AllTrue(d, inside)) {
        for (int64_t lane = 0; lane < kLanes; ++lane)
          std::memcpy(to + lane, b_ + (term->offset + offsets_[lane]), sizeof(Word));
      } else {
        hn::Store(hn::Zero(d), d, to);
        uint8_t bits[8] = {};
        hn::StoreMaskBits(d, inside, bits);
        for (int64_t lanes = bits[0] | bits[1] << 8; lanes != 0; lanes &= lanes - 1)
          std::memcpy(to + lowest_bit(lanes), b_ + (term->offset + offsets_[lowest_bit(lanes)]),
                      sizeof(Word));
      }
    }
  }

 private:
  /// From `lane` on, lane l is at `start + l * step_`.
  struct Run {
    int64_t lane;
    int64_t start;
  };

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

  const Word* b_;
  Word height_;
  Word width_;
  int64_t step_;
  int64_t offsets_[kLanes] = {};
  Word y_[kLanes];
  Word x_[kLanes] = {};
  Run runs_[kLanes];
  int64_t run_count_ = 0;
};

template <class Word>
void gather_patches(const ProductJob& job, const PatchBlock& block, void* to, int64_t pitch) {
  constexpr int64_t kLanes = PatchColumns<Word>::kLanes;
  const auto& [down, across] = job.slides;
  PlaceCounter::Place terms[kChainLength];
  PlaceCounter term(job.terms, block.first_term, down.dilation, across.dilation);
  std::generate_n(terms, block.terms, [&] { return term.next(); });
  PlaceCounter columns(job.columns, block.first_column, down.stride, across.stride);
  const auto range = address_range(job.b);
  for (int64_t at = 0; at < block.columns; at += kLanes) {
    const PatchColumns<Word> vector(job, static_cast<const Word*>(block.b), columns,
                                    std::min(kLanes, block.columns - at));
    vector.gather(terms, block.terms, range, static_cast<Word*>(to) + at, pitch);
  }
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
