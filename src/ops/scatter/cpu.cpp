#include <algorithm>
#include <cmath>

#include "isokern/detail/threads.hpp"
#include "ops/scatter/kernels.hpp"
#include "ops/scatter/tuning.hpp"

namespace isokern::detail::scatter {
namespace {

/// Some cells of some planes, which one thread has to itself.
struct OwnCells {
  uint64_t* planes;  ///< At the first of these cells.
  int64_t plane_size;
  int64_t first;
  uint64_t count;
};

/// Cuts values into the digits of for_each_digit(), and adds them.
class DigitAdder {
 public:
  DigitAdder(const FixedPoint& format, const OwnCells& cells)
      : format_(format),
        cells_(cells),
        top_(cells.planes + (format.digits - 1) * cells.plane_size),
        scale_(std::ldexp(1.0, -format.lowest - (format.digits - 1) * format.digit_bits)),
        base_(std::ldexp(1.0, format.digit_bits)) {}

  /// Whether float64 can do the cutting, which takes half the time.
  static bool scales(const FixedPoint& format) {
    return !format.has_specials && std::abs(format.lowest) + format.digits * format.digit_bits < 1000;
  }

  const uint64_t* top() const { return top_; }

  template <bool kScales, class T>
  ISOKERN_INLINE void add(int64_t place, T value) const {
    if constexpr (std::is_integral_v<T>) {
      top_[place] += value;
    } else if constexpr (kScales) {
      uint64_t* word = top_ + place;
      for (double rest = value * scale_;; word -= cells_.plane_size) {
        const auto digit = static_cast<int64_t>(rest);
        *word += digit;
        if (rest == static_cast<double>(digit)) return;
        rest = (rest - static_cast<double>(digit)) * base_;
      }
    } else {
      for_each_digit(value, format_, [&](int plane, int64_t amount) {
        cells_.planes[plane * cells_.plane_size + place] += amount;
      });
    }
  }

 private:
  FixedPoint format_;
  OwnCells cells_;
  uint64_t* top_;
  double scale_;
  double base_;
};

template <bool kScales, class Index, class Values>
__attribute__((noinline)) void add_rows(const Index* index, Values values, int64_t begin, int64_t end,
                                        int64_t width, const FixedPoint& format, const OwnCells cells) {
  const DigitAdder adder(format, cells);
  const bool prefetches = cells.count * width > tuning::scatter::kCachedWords;
  for (int64_t row = begin; row < end; ++row) {
    if (prefetches && row + tuning::scatter::kRowsAhead < end) {
      const uint64_t coming = index[row + tuning::scatter::kRowsAhead] - cells.first;
      const uint64_t* words = adder.top() + (coming < cells.count ? coming : 0) * width;
      for (int64_t column = 0;
           column < (coming < cells.count ? std::min(width, tuning::scatter::kMostPrefetchedColumns) : 1);
           column += 8)
        __builtin_prefetch(words + column, 1);
    }
    const uint64_t cell = index[row] - cells.first;
    if (cell >= cells.count) continue;
    if (width == 1) {
      adder.add<kScales>(cell, values[row]);
      continue;
    }
    for (int64_t column = 0; column < width; ++column)
      adder.add<kScales>(cell * width + column, values[row * width + column]);
  }
}

// Threads take rows of their own if copies of the planes are small beside the values, and else cells of their
// own.
void add_on_cpu(const Contributions& given, const FixedPoint& format, int64_t first_cell,
                const Array& planes) {
  const int64_t width = given.width();
  const int64_t cells = planes.shape()[1];
  const int threads = threads_for(given.device, given.rows() * width, tuning::scatter::kGrainValues);
  const int64_t copies = std::clamp<int64_t>(given.rows() * width / (2 * planes.size()), 1, threads);
  const int64_t ranges = threads / copies;
  // Threads that share a cache line would wait for each other.
  const int64_t spacing = planes.size() + 16;
  const Array spare = Array::empty({(copies - 1) * spacing}, DType::uint64);
  auto* const totals = static_cast<uint64_t*>(planes.raw_data());
  const auto copy_at = [&](int64_t copy) {
    return copy == 0 ? totals : spare.data<uint64_t>() + copy * spacing - planes.size();
  };

  for_each_task(threads, copies * ranges, [&](int64_t task, int) {
    const int64_t copy = task / ranges;
    const int64_t first = cells * (task % ranges) / ranges;
    const int64_t count = cells * (task % ranges + 1) / ranges - first;
    const OwnCells own{copy_at(copy) + first * width, cells * width, first_cell + first,
                       static_cast<uint64_t>(count)};
    for (int plane = 0; plane < format.planes() && copy > 0; ++plane)
      std::fill_n(own.planes + plane * own.plane_size, count * width, 0);
    visit_contributions(given, [&](const auto* index, auto values) {
      const int64_t begin = given.rows() * copy / copies;
      const int64_t end = given.rows() * (copy + 1) / copies;
      if (DigitAdder::scales(format)) return add_rows<true>(index, values, begin, end, width, format, own);
      add_rows<false>(index, values, begin, end, width, format, own);
    });
  });
  if (copies == 1) return;
  for_each_part(given.device, planes.size(), tuning::scatter::kGrainValues, [&](int64_t begin, int64_t end) {
    for (int64_t copy = 1; copy < copies; ++copy)
      std::transform(totals + begin, totals + end, copy_at(copy) + begin, totals + begin, std::plus());
  });
}

}  // namespace

ScatterKernels ScatterKernels::cpu() { return {add_on_cpu}; }

}  // namespace isokern::detail::scatter
