#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "core/operand_plan.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/arrays/copy/strided.hpp"
#include "ops/elementwise.hpp"

namespace isokern::detail {
namespace {

/// A copy as a stack of planes, whose columns are the destination's densest axis and whose rows are the axis
/// along which the source is densest among the others.
template <class T>
struct StridedCopy {
  struct Axis {
    int64_t extent = 1;
    int64_t to_stride = 0;
    int64_t from_stride = 0;
  };

  T* to;
  const T* from;
  Axis columns;
  Axis rows;
  /// A GPU's threads take a transposition in patches, so that both sides move whole sectors.
  int height_bits = 0;
  int width_bits = 0;
  int outer_rank = 0;
  Axis outer[Array::kMaxRank];

  StridedCopy(const Array& destination, const Array& source)
      : to(static_cast<T*>(destination.raw_data())), from(static_cast<const T*>(source.raw_data())) {
    OperandPlan plan({destination, source});
    plan.follow_memory_of(0);
    for (const auto& [extent, strides] : plan.axes()) outer[outer_rank++] = {extent, strides[0], strides[1]};
    if (outer_rank > 0) columns = outer[--outer_rank];
    std::sort(outer, outer + outer_rank,
              [](const Axis& a, const Axis& b) { return std::abs(a.from_stride) > std::abs(b.from_stride); });
    if (outer_rank > 0) rows = outer[--outer_rank];
  }

  ISOKERN_INLINE void locate(int64_t plane, int64_t row, int64_t column, T*& target, const T*& source) const {
    target = to + row * rows.to_stride + column * columns.to_stride;
    source = from + row * rows.from_stride + column * columns.from_stride;
    for (int axis = outer_rank - 1; axis >= 0; plane /= outer[axis--].extent) {
      target += plane % outer[axis].extent * outer[axis].to_stride;
      source += plane % outer[axis].extent * outer[axis].from_stride;
    }
  }

  /// One element, for a GPU thread.
  ISOKERN_FUNCTION void operator()(int64_t index) const {
    const int64_t patch = index >> (height_bits + width_bits);
    const int64_t band = patch / patches_across();
    const int64_t plane = band / patches_down();
    const int64_t row =
        (band - plane * patches_down()) << height_bits | (index >> width_bits & ((1 << height_bits) - 1));
    const int64_t column =
        (patch - band * patches_across()) << width_bits | (index & ((1 << width_bits) - 1));
    if (row >= rows.extent || column >= columns.extent) return;
    T* target = nullptr;
    const T* source = nullptr;
    locate(plane, row, column, target, source);
    *target = *source;
  }

  ISOKERN_INLINE int64_t patches_across() const { return ((columns.extent - 1) >> width_bits) + 1; }
  ISOKERN_INLINE int64_t patches_down() const { return ((rows.extent - 1) >> height_bits) + 1; }
};

constexpr int64_t kTileSide = 64;

/// Copies `height` rows of `width` columns. A transposition goes by way of a buffer, so that both
/// sides are read and written in whole cache lines.
template <class T>
void copy_tile(const StridedCopy<T>& job, bool transposes, T* to, const T* from, int64_t height,
               int64_t width) {
  auto rows = job.rows;
  auto columns = job.columns;
  T buffer[kTileSide * kTileSide];
  if (transposes) {
    for (int64_t c = 0; c < width; ++c) {
      for (int64_t r = 0; r < height; ++r)
        buffer[c * kTileSide + r] = from[c * columns.from_stride + r * rows.from_stride];
    }
    from = buffer;
    rows.from_stride = 1;
    columns.from_stride = kTileSide;
  }
  for (int64_t r = 0; r < height; ++r, to += rows.to_stride, from += rows.from_stride) {
    for (int64_t c = 0; c < width; ++c) to[c * columns.to_stride] = from[c * columns.from_stride];
  }
}

template <class T>
void copy_as(const Array& destination, const Array& source) {
  StridedCopy<T> job(destination, source);
  const bool transposes =
      job.rows.extent > 1 && std::abs(job.rows.from_stride) < std::abs(job.columns.from_stride);
  if (source.device().is_gpu()) {
    if (transposes && job.rows.extent >= 32 && job.columns.extent >= 8) {
      job.height_bits = 5;
      job.width_bits = 3;
    }
    const int64_t patches =
        source.size() / job.rows.extent / job.columns.extent * job.patches_down() * job.patches_across();
    return parallel_for(Range(source.device(), patches << (job.height_bits + job.width_bits)), job);
  }
  const int64_t width = std::min(transposes ? kTileSide : kTileSide * kTileSide, job.columns.extent);
  const int64_t height = transposes ? kTileSide : kTileSide * kTileSide / width;
  const int64_t across = ceil_div(job.columns.extent, width);
  const int64_t down = ceil_div(job.rows.extent, height);
  const int64_t tiles = source.size() / job.rows.extent / job.columns.extent * down * across;
  const int64_t tiles_per_task = ceil_div(1 << 16, source.size() / tiles);
  for_each_task(threads_for(loop_device(source), source.size(), 1 << 16), ceil_div(tiles, tiles_per_task),
                [&](int64_t task, int) {
                  for (int64_t tile = task * tiles_per_task;
                       tile < std::min((task + 1) * tiles_per_task, tiles); ++tile) {
                    const int64_t row = tile / across % down * height;
                    const int64_t column = tile % across * width;
                    T* to = nullptr;
                    const T* from = nullptr;
                    job.locate(tile / across / down, row, column, to, from);
                    copy_tile(job, transposes, to, from, std::min(height, job.rows.extent - row),
                              std::min(width, job.columns.extent - column));
                  }
                });
}

struct Pair {
  uint64_t first;
  uint64_t second;
};

void copy_strided(const Array& destination, const Array& source) {
  switch (itemsize(source.dtype())) {
    case 1: return copy_as<uint8_t>(destination, source);
    case 2: return copy_as<uint16_t>(destination, source);
    case 4: return copy_as<uint32_t>(destination, source);
    case 8: return copy_as<uint64_t>(destination, source);
    default: return copy_as<Pair>(destination, source);
  }
}

}  // namespace

StridedCopyKernels StridedCopyKernels::cpu() { return {copy_strided}; }

}  // namespace isokern::detail
