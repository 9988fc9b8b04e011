#include "ops/events/grid/runs.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "ops/events/tuning.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/events/grid/runs.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

uint16_t greatest_of_run(const uint16_t* values) {
  uint16_t result = 0;
  for (int64_t i = 0; i < tuning::grid::kRunEvents; ++i) result = std::max(result, values[i]);
  return result;
}

TimeRange range_of_run(const int64_t* times) {
  const hn::ScalableTag<int64_t> d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  auto least = hn::Set(d, INT64_MAX);
  auto most = hn::Set(d, INT64_MIN);
  // Four at a time, since a 64-bit minimum has a long latency.
  for (int64_t i = 0; i < tuning::grid::kRunEvents; i += 4 * kLanes) {
    const auto a = hn::LoadU(d, times + i);
    const auto b = hn::LoadU(d, times + i + kLanes);
    const auto c = hn::LoadU(d, times + i + 2 * kLanes);
    const auto e = hn::LoadU(d, times + i + 3 * kLanes);
    least = hn::Min(least, hn::Min(hn::Min(a, b), hn::Min(c, e)));
    most = hn::Max(most, hn::Max(hn::Max(a, b), hn::Max(c, e)));
  }
  return {hn::GetLane(hn::MinOfLanes(d, least)), hn::GetLane(hn::MaxOfLanes(d, most))};
}

/// The compiler vectorises this, once a histogram's choice of rule is a constant.
template <Rule kRule, bool kExact = false>
void place_by_rule(Binning binning, uint32_t pitch, const EventColumns run, PlacedRun& __restrict placed) {
  binning.exact = kExact;
  for (int64_t i = 0; i < tuning::grid::kRunEvents; ++i) {
    const auto offset =
        static_cast<int32_t>(static_cast<uint32_t>(run.t[i]) - static_cast<uint32_t>(binning.origin));
    const auto shares = shares_of<kRule>(binning, offset, run.p[i] > 0);
    placed.cells[i] = shares.plane * pitch + run.y[i] * static_cast<uint32_t>(binning.width) + run.x[i];
    placed.firsts[i] = static_cast<int32_t>(shares.first);
    if constexpr (kRule == Rule::voxel) placed.seconds[i] = static_cast<int32_t>(shares.second);
  }
}

HWY_FLATTEN void place_run(const Binning& binning, uint32_t pitch, const EventColumns& run,
                           PlacedRun& placed) {
  switch (binning.rule) {
    case Rule::count: return place_by_rule<Rule::count>(binning, pitch, run, placed);
    case Rule::voxel: return place_by_rule<Rule::voxel>(binning, pitch, run, placed);
    case Rule::latest: return place_by_rule<Rule::latest>(binning, pitch, run, placed);
    case Rule::mean: return place_by_rule<Rule::mean>(binning, pitch, run, placed);
    case Rule::histogram: break;
  }
  if (binning.exact) return place_by_rule<Rule::histogram, true>(binning, pitch, run, placed);
  place_by_rule<Rule::histogram>(binning, pitch, run, placed);
}

/// Divides integers up to 2^24 by another, correctly rounded.
struct Quotient {
  using Floats = hn::ScalableTag<float>;

  float divisor;
  float inverse = 1 / divisor;

  explicit Quotient(int64_t span) : divisor(static_cast<float>(span)) {}

  HWY_INLINE hn::Vec<Floats> operator()(hn::Vec<hn::ScalableTag<int32_t>> sums) const {
    const auto dividend = hn::ConvertTo(Floats(), sums);
#if HWY_NATIVE_FMA
    // One fused correction always gives the division's bits (Brisebarre, Muller and Raina, 2004), and unlike
    // the division it keeps up with memory.
    const auto estimate = hn::Mul(dividend, hn::Set(Floats(), inverse));
    const auto rest = hn::NegMulAdd(estimate, hn::Set(Floats(), divisor), dividend);
    return hn::MulAdd(rest, hn::Set(Floats(), inverse), estimate);
#else
    return hn::Div(dividend, hn::Set(Floats(), divisor));
#endif
  }
};

void drain_voxels(int32_t* sums, int64_t count, int32_t span, float* voxels) {
  constexpr int64_t kLine = 16;
  const hn::ScalableTag<int32_t> d;
  const Quotient divide(span);
  const auto divide_widely = [&](int64_t first, int64_t length) {
    for (int64_t i = first; i < first + length; ++i)
      voxels[i] = static_cast<float>(static_cast<double>(sums[i]) / static_cast<double>(span));
  };
  int64_t first = 0;
  for (; first + kLine <= count; first += kLine) {
    __builtin_prefetch(voxels + std::min(first + tuning::grid::kVoxelsAhead, count), 1);
    auto magnitudes = hn::Zero(d);
    for (int64_t i = 0; i < kLine; i += hn::MaxLanes(d)) {
      const auto cells = hn::LoadU(d, sums + first + i);
      magnitudes = hn::Or(magnitudes, hn::Abs(cells));
      hn::StoreU(divide(cells), Quotient::Floats(), voxels + first + i);
    }
    if (HWY_UNLIKELY(!hn::AllTrue(d, hn::Eq(hn::ShiftRight<24>(magnitudes), hn::Zero(d)))))
      divide_widely(first, kLine);
    for (int64_t i = 0; i < kLine; i += hn::MaxLanes(d)) hn::StoreU(hn::Zero(d), d, sums + first + i);
  }
  divide_widely(first, count - first);
  std::fill(sums + first, sums + count, 0);
}

bool divide_small_sums(std::span<const int32_t* const> rows, int64_t count, int64_t span, float* quotients) {
  const hn::ScalableTag<int32_t> d;
  const hn::RebindToFloat<decltype(d)> floats;
  if (count % hn::MaxLanes(d) != 0) return false;
  const Quotient divide(span);
  auto magnitudes = hn::Zero(d);
  for (int64_t i = 0; i < count; i += hn::MaxLanes(d)) {
    auto sums = hn::Zero(d);
    for (const int32_t* row : rows) {
      const auto cells = hn::LoadU(d, row + i);
      sums = hn::Add(sums, cells);
      magnitudes = hn::Or(magnitudes, hn::Or(hn::Abs(cells), hn::Abs(sums)));
    }
    hn::StoreU(divide(sums), floats, quotients + i);
  }
  return hn::AllTrue(d, hn::Eq(hn::ShiftRight<24>(magnitudes), hn::Zero(d)));
}

void finish_keys(std::span<const int32_t* const> rows, uint32_t* bits) {
  const hn::ScalableTag<int32_t> d;
  // Most cells are empty, so the others are gathered first.
  int32_t greatest[tuning::grid::kPieceCells];
  int32_t keys[tuning::grid::kPieceCells];
  uint8_t cells[tuning::grid::kPieceCells];
  size_t count = 0;
  for (size_t first = 0; first < tuning::grid::kPieceCells; first += 64) {
    uint64_t used = 0;
    for (size_t i = first; i < first + 64; i += hn::MaxLanes(d)) {
      auto key = hn::Zero(d);
      for (const int32_t* row : rows) key = hn::Max(key, hn::LoadU(d, row + i));
      hn::StoreU(key, d, greatest + i);
      hn::StoreU(hn::Zero(d), d, reinterpret_cast<int32_t*>(bits) + i);
      std::array<uint8_t, 8> mask{};
      hn::StoreMaskBits(d, hn::Gt(key, hn::Zero(d)), mask.data());
      used |= (mask[0] | uint64_t{mask[1]} << 8) << (i - first);
    }
    for (; used != 0; used &= used - 1, ++count) {
      cells[count] = static_cast<uint8_t>(first + std::countr_zero(used));
      keys[count] = greatest[cells[count]];
    }
  }
  uint32_t finished[tuning::grid::kPieceCells];
  for (size_t k = 0; k < count; ++k) finished[k] = dialect::decay_bits(INT32_MAX - keys[k]);
  for (size_t k = 0; k < count; ++k) bits[cells[k]] = finished[k];
}

void stream_bytes(void* destination, const void* source, int64_t bytes) {
  constexpr int64_t kLine = 64;
  const hn::ScalableTag<uint32_t> d;
  auto* to = static_cast<uint8_t*>(destination);
  const auto* from = static_cast<const uint8_t*>(source);
  const int64_t first = std::min<int64_t>(bytes, (0 - reinterpret_cast<uintptr_t>(to)) % kLine);
  const int64_t end = bytes - (bytes - first) % kLine;
  std::memcpy(to, from, first);
  for (int64_t i = first; i < end; i += 4 * hn::MaxLanes(d)) {
    auto words = hn::Zero(d);
    std::memcpy(static_cast<void*>(&words), from + i, 4 * hn::MaxLanes(d));
    hn::Stream(words, d, reinterpret_cast<uint32_t*>(to + i));
  }
  std::memcpy(to + end, from + end, bytes - end);
}

void end_streams() { hwy::FlushStream(); }

}  // namespace

RunKernels run_kernels() {
  return {greatest_of_run, range_of_run, place_run,    divide_small_sums,
          drain_voxels,    finish_keys,  stream_bytes, end_streams};
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {

HWY_EXPORT(run_kernels);

RunKernels RunKernels::best() { return HWY_DYNAMIC_DISPATCH(run_kernels)(); }

}  // namespace isokern::detail
#endif
