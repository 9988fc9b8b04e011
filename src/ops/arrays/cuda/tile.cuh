#pragma once

#include <cuda_pipeline_primitives.h>

#include <algorithm>
#include <cstdlib>

#include "ops/arrays/cuda/elements.cuh"
#include "ops/arrays/cuda/offsets.cuh"
#include "ops/arrays/tuning.hpp"

// Arrays of any layout pass through shared memory a *tile* at a time. A tile's *rows* are stretches of
// neighbouring lines, and each has a power of two of *slots*. Threads move a tile in the order of the array's
// memory, and work on it in the order of the lines, each on a *run* of neighbouring slots.
namespace isokern::detail {

inline constexpr int kTileThreadBits = 8;
inline constexpr int kTileThreads = 1 << kTileThreadBits;

/// The size of a tile, with the gaps after its runs and rows.
ISOKERN_FUNCTION constexpr int tile_places(int run_bits) {
  return (kTileThreads << run_bits) + kTileThreads + kTileThreads / 2;
}

/// A warp's 32 lanes fill a cache line, and 8 fill a sector.
inline constexpr int kLineOfRowsBits = 5;
inline constexpr int kSectorOfRowsBits = 3;

inline int bits_for(int64_t count) { return count <= 1 ? 0 : highest_bit(count - 1) + 1; }

/// Whether a step along `axis` moves less far through memory than one along `other`. Repeats do not count.
inline bool is_denser(const Walk::Axis& axis, const Walk::Axis& other, WalkSide side) {
  if (axis.extent == 1 || axis.*side == 0) return false;
  return other.extent == 1 || other.*side == 0 || std::abs(axis.*side) < std::abs(other.*side);
}

/// Neighbouring threads should take 2^this neighbouring lines, if their accesses are to be coalesced.
inline int lines_abreast_bits(const Walk& lines, const Walk& along, WalkSide side) {
  const Walk::Axis& across = lines.axes[0];
  const auto is_less_dense = [&](const Walk::Axis& axis) { return is_denser(across, axis, side); };
  // A line may also come in short pieces, with those of the next lines between them.
  const bool are_neighbours =
      std::abs(across.*side) < 1 << kSectorOfRowsBits
          ? is_less_dense(along.axes[0]) || (along.rank > 1 && is_less_dense(along.axes[1]))
          : std::ranges::all_of(along.axes, is_less_dense);
  return are_neighbours ? std::min(bits_for(across.extent), kLineOfRowsBits) : 0;
}

struct TileShape {
  int run_bits;
  int slot_bits;
  int thread_bits;  ///< Of a row; negative if a run holds several.
  int row_bits;
  int row_pitch;  ///< In places, times a run's slots.

  /// For lines of `length`, with at least 2^`abreast_bits` rows. The gaps keep a warp to different banks.
  TileShape(int bits_of_run, int64_t length, int abreast_bits)
      : run_bits(bits_of_run),
        slot_bits(std::min(bits_for(length), kTileThreadBits + run_bits - abreast_bits)) {
    // TileMover reads along rows that a block covers at once, or in which its steps are whole runs.
    if (slot_bits < 2 * run_bits && abreast_bits < kSectorOfRowsBits)
      slot_bits = std::min(slot_bits, kTileThreadBits);
    thread_bits = slot_bits - run_bits;
    row_bits = kTileThreadBits - thread_bits;
    const int gap = abreast_bits == 0 || thread_bits <= 0 ? 0 : std::max(kWarpSize >> row_bits, 1);
    row_pitch = (((1 << run_bits) + 1) << slot_bits) + (gap << run_bits);
  }

  ISOKERN_FUNCTION int place(int row, int slot) const {
    return (row * row_pitch >> run_bits) + slot + (slot >> run_bits);
  }
};

/// The elements in one tile. Row r is of line `line + r`, and has the index `first` in slot 0. If lines are
/// folded, they count as one, and each row starts a fold after the one before.
struct TileContent {
  int64_t line;
  int64_t first;
  int rows;
  int begin;  ///< Of the slots that have an element.
  int end;
  int last_end;  ///< The same in the last row.

  __device__ int end_of(int row) const { return row == rows - 1 ? last_end : end; }
};

/// How many of the `left` fit 2^`bits`.
__device__ inline int fitting(int64_t left, int bits) {
  return left >> bits != 0 ? 1 << bits : static_cast<int>(left);
}

/// How threads share the moving of tiles to or from one array. A thread moves as many elements as a run
/// has, at evenly spaced places: a run, slots of one row that are whole runs apart, or one slot of several
/// rows.
class TileMover {
 public:
  TileMover() = default;
  TileMover(const Elements& elements, const Walk& lines, const Walk& along, WalkSide side,
            const TileShape& shape, int abreast_bits, int64_t fold = 0)
      : elements_(elements), fold_(fold) {
    const int spare_bits = kTileThreadBits - shape.slot_bits;
    const bool is_wide = abreast_bits > spare_bits && abreast_bits >= kSectorOfRowsBits;
    const bool skips_runs = shape.thread_bits >= shape.run_bits;
    const bool takes_run = !skips_runs && shape.thread_bits >= 0 && (is_wide || fold != 0);
    keeps_row_ = takes_run || (skips_runs && (spare_bits < 0 || abreast_bits > 0));
    column_bits_ = keeps_row_ ? shape.thread_bits : shape.slot_bits;
    abreast_bits_ = std::min(abreast_bits, kTileThreadBits - column_bits_);
    step_bits_ = takes_run ? 0 : (keeps_row_ ? column_bits_ : spare_bits);
    column_shift_ = takes_run ? shape.run_bits : 0;
    spacing_ = keeps_row_ ? shape.place(0, 1 << step_bits_) : shape.place(1 << step_bits_, 0);
    fixed_ = Offsets(keeps_row_ ? lines : along, side);
    moving_ = Offsets(keeps_row_ ? along : lines, side);
    step_bytes_ = moving_.stride() * elements.bytes() * (1 << step_bits_);
  }

  /// A barrier must follow. Native elements pass through no register, so all of a tile's are in flight at
  /// once.
  template <class T>
  __device__ __forceinline__ void load(const TileShape& shape, const TileContent& content, T* tile) const {
    move(
        share_of(shape, content, tile),
        [](const T* element, T* place) { __pipeline_memcpy_async(place, element, sizeof(T)); },
        [&]<int N>(char* const(&addresses)[N], int count, T* place) {
          T values[N];
          elements_.load(addresses, count, values);
          put(values, count, place);
        });
    __pipeline_commit();
    __pipeline_wait_prior(0);
  }

  /// The same for bytes, as they are.
  __device__ __forceinline__ void load_bytes(const TileShape& shape, const TileContent& content,
                                             char* tile) const {
    for_each_batch(share_of(shape, content, tile),
                   [&]<int N>(char* const(&addresses)[N], int count, char* place) {
                     char bytes[N];
                     ISOKERN_UNROLL
                     for (int j = 0; j < N; ++j) bytes[j] = j < count ? *addresses[j] : 0;
                     put(bytes, count, place);
                   });
  }

  template <class T>
  __device__ __forceinline__ void store(const TileShape& shape, const TileContent& content, T* tile) const {
    move(
        share_of(shape, content, tile), [](T* element, const T* place) { *element = *place; },
        [&]<int N>(char* const(&addresses)[N], int count, T* place) {
          T values[N];
          ISOKERN_UNROLL
          for (int j = 0; j < N; ++j) values[j] = j < count ? place[j * spacing_] : T{};
          elements_.store(addresses, count, values);
        });
  }

 private:
  /// A thread's elements. The moving index goes from `first` on in steps.
  template <class T>
  struct Share {
    int count;
    T* place;
    int64_t first;
    bool is_even;
    char* start;  ///< The first element if they are evenly spaced, else where the moving index is 0.
  };

  template <class T>
  __device__ __forceinline__ Share<T> share_of(const TileShape& shape, const TileContent& content,
                                               T* tile) const {
    const int thread = static_cast<int>(threadIdx.x);
    const int slot = (thread >> abreast_bits_ & ((1 << column_bits_) - 1)) << column_shift_;
    const int upper_row = thread >> (abreast_bits_ + column_bits_);
    const int row = (upper_row << abreast_bits_) + (thread & ((1 << abreast_bits_) - 1));
    const int rows_left = content.rows - row;
    const int slots_left = content.end_of(row) - slot;
    const auto steps_within = [&](int left) {
      return ::min(((left - 1) >> step_bits_) + 1, 1 << shape.run_bits);
    };
    const int skipped = content.begin > slot ? steps_within(content.begin - slot) : 0;
    const int64_t line = content.line + (fold_ == 0 ? row : 0);
    const int64_t index = content.first + (slot + (skipped << step_bits_)) + row * fold_;
    Share<T> share;
    share.count =
        rows_left > 0 && slots_left > 0 ? steps_within(keeps_row_ ? slots_left : rows_left) - skipped : 0;
    share.place = tile + shape.place(row, slot) + skipped * spacing_;
    share.first = keeps_row_ ? index : line;
    share.is_even = moving_.is_even(share.first, ::max(share.count - 1, 0) << step_bits_);
    share.start =
        elements_.at(fixed_.at(keeps_row_ ? line : index) + (share.is_even ? moving_.at(share.first) : 0));
    return share;
  }

  /// Calls `copy(element, place)` on each native element, or else `convert` as for_each_batch does. Index
  /// arithmetic would soon cost more than memory does, so the usual cases have short loops of their own.
  template <class T, class Copy, class Convert>
  __device__ __forceinline__ void move(const Share<T>& share, const Copy& copy,
                                       const Convert& convert) const {
    if (!elements_.is_native() || !(share.is_even || moving_.is_narrow()))
      return for_each_batch(share, convert);
    const auto copy_all = [&](auto next_element) {
      T* place = share.place;
#pragma unroll 4
      for (int k = 0; k < share.count; ++k, place += spacing_) copy(next_element(), place);
    };
    if (share.is_even) {
      return copy_all([&, element = share.start - step_bytes_]() mutable {
        return reinterpret_cast<T*>(element += step_bytes_);
      });
    }
    T* origin = reinterpret_cast<T*>(share.start);
    const uint32_t step = 1U << step_bits_;
    uint32_t index = static_cast<uint32_t>(share.first) - step;
    if (moving_.jumps() == 1) return copy_all([&] { return origin + moving_.narrow_at<1>(index += step); });
    copy_all([&] { return origin + moving_.narrow_at(index += step); });
  }

  /// Calls `visit(addresses, count, place)`, where places are `spacing_` apart.
  template <class T, class Visit>
  __device__ __forceinline__ void for_each_batch(Share<T> share, const Visit& visit) const {
    if (!share.is_even && !moving_.is_narrow()) {
#pragma unroll 1
      for (int k = 0; k < share.count; ++k) {
        char* const addresses[1] = {share.start +
                                    moving_.at(share.first + (k << step_bits_)) * elements_.bytes()};
        visit(addresses, 1, share.place + k * spacing_);
      }
      return;
    }
    auto index = static_cast<uint32_t>(share.first);
#pragma unroll 1
    for (; share.count > 0; share.count -= tuning::lines::kTileLoadsInFlight,
                            share.place += tuning::lines::kTileLoadsInFlight * spacing_) {
      char* addresses[tuning::lines::kTileLoadsInFlight];
      if (share.is_even) {
        ISOKERN_UNROLL
        for (int j = 0; j < tuning::lines::kTileLoadsInFlight; ++j, share.start += step_bytes_)
          addresses[j] = share.start;
      } else {
        ISOKERN_UNROLL
        for (int j = 0; j < tuning::lines::kTileLoadsInFlight; ++j, index += 1U << step_bits_)
          addresses[j] = share.start + int64_t{moving_.narrow_at(index)} * elements_.bytes();
      }
      visit(addresses, share.count, share.place);
    }
  }

  template <class T, int N>
  __device__ __forceinline__ void put(const T (&values)[N], int count, T* place) const {
    ISOKERN_UNROLL
    for (int j = 0; j < N; ++j) {
      if (j < count) place[j * spacing_] = values[j];
    }
  }

  Elements elements_;
  Offsets fixed_;
  Offsets moving_;
  int64_t fold_ = 0;
  int64_t step_bytes_ = 0;
  // From its lowest bit up, a thread's number is `abreast_bits_` of its row, `column_bits_` of its slot, and
  // the rest of its row.
  int abreast_bits_ = 0;
  int column_bits_ = 0;
  int column_shift_ = 0;
  int step_bits_ = 0;
  int spacing_ = 0;
  bool keeps_row_ = false;
};

}  // namespace isokern::detail
