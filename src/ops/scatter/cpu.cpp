#include <algorithm>
#include <cmath>
#include <mutex>
#include <vector>

#include "isokern/detail/threads.hpp"
#include "ops/scatter/dealing.hpp"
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

template <class Index, class Values>
void add_rows(const Index* index, Values values, Range rows, int64_t width, const FixedPoint& format,
              const OwnCells& cells) {
  if (DigitAdder::scales(format))
    return add_rows<true>(index, values, rows.first, rows.end, width, format, cells);
  add_rows<false>(index, values, rows.first, rows.end, width, format, cells);
}

/// The threads among which rows are worth sharing, if each needs a copy of so many words.
int64_t copies_for(int64_t values, int64_t words, int64_t threads) {
  return std::clamp<int64_t>(values / (2 * words), 1, threads);
}

void prefetch_run(const void* slots, int64_t slot_bytes, Range run) {
  for (int64_t byte = run.first * slot_bytes; byte < run.end * slot_bytes; byte += 64)
    __builtin_prefetch(static_cast<const char*>(slots) + byte, 0, 2);
}

/// A task adds a bucket's rows to its cells, which stay in the cache. Several share a hot one, through
/// copies.
template <class Values>
void add_buckets(int threads, const DealtRows& dealt, Values values, const FixedPoint& format,
                 const Array& planes) {
  struct Share {
    int64_t bucket;
    Range chunks;
  };
  const int64_t width = planes.shape()[2];
  const int64_t plane_size = planes.shape()[1] * width;
  const std::vector<int64_t> before = dealt.rows_before();
  std::vector<Share> shares;
  for (int64_t bucket = 0; bucket < dealt.buckets(); ++bucket) {
    const int64_t rows = before[bucket + 1] - before[bucket];
    if (rows == 0) continue;
    const int64_t count = copies_for(rows, dealt.cells_of(bucket).size() * format.planes(),
                                     std::min(ceil_div(2 * rows * threads, before.back()), dealt.chunks()));
    for (int64_t k = 0; k < count; ++k)
      shares.push_back({bucket, {dealt.chunks() * k / count, dealt.chunks() * (k + 1) / count}});
  }
  std::mutex mutex;
  for_each_task(threads, std::ssize(shares), [&](int64_t task, int) {
    const auto [bucket, chunks] = shares[task];
    const Range cells = dealt.cells_of(bucket);
    const int64_t words = cells.size() * width;
    uint64_t* totals = static_cast<uint64_t*>(planes.raw_data()) + cells.first * width;
    std::vector<uint64_t> copy(chunks.size() < dealt.chunks() ? words * format.planes() : 0);
    const OwnCells own{copy.empty() ? totals : copy.data(), copy.empty() ? plane_size : words, 0,
                       static_cast<uint64_t>(cells.size())};
    for (int64_t chunk = chunks.first; chunk < chunks.end; ++chunk) {
      const Range coming = dealt.run(std::min(chunk + 1, chunks.end - 1), bucket);
      prefetch_run(dealt.offsets(), sizeof(int32_t), coming);
      if constexpr (std::is_pointer_v<Values>) prefetch_run(values, width * sizeof(*values), coming);
      add_rows(dealt.offsets(), values, dealt.run(chunk, bucket), width, format, own);
    }
    if (copy.empty()) return;
    const std::scoped_lock lock(mutex);
    for (int plane = 0; plane < format.planes(); ++plane, totals += plane_size)
      std::transform(totals, totals + words, copy.data() + plane * words, totals, std::plus());
  });
}

template <class Index, class Values>
void deal_and_add(int threads, const Index* index, Values values, Range rows, const FixedPoint& format,
                  int64_t first_cell, const Array& planes) {
  const int64_t width = planes.shape()[2];
  DealtRows dealt(threads, rows.size(), planes.shape()[1],
                  tuning::scatter::kCachedWords / (width * format.planes()));
  if constexpr (std::is_pointer_v<Values>) {
    using T = std::remove_cvref_t<decltype(*values)>;
    const int64_t row_bytes = width * sizeof(T);
    const Array memory = Array::empty({rows.size() * row_bytes}, DType::uint8);
    auto* slots = static_cast<T*>(memory.raw_data());
    const T* from = values + rows.first * width;
    dealt.deal(index + rows.first, first_cell, slots, row_bytes, [=](int64_t row, int64_t slot) {
      slots[slot * width] = from[row * width];
      for (int64_t column = 1; column < width; ++column)
        slots[slot * width + column] = from[row * width + column];
    });
    add_buckets(threads, dealt, slots, format, planes);
  } else {
    dealt.deal(index + rows.first, first_cell, dealt.offsets(), 0, [](int64_t, int64_t) {});
    add_buckets(threads, dealt, values, format, planes);
  }
}

// Threads take rows of their own if copies of the planes are small beside the values, and else cells of their
// own.
void add_on_cpu(const Contributions& given, const FixedPoint& format, int64_t first_cell,
                const Array& planes) {
  const int64_t width = given.width();
  const int64_t cells = planes.shape()[1];
  const int threads = threads_for(given.device, given.rows() * width, tuning::scatter::kGrainValues);
  const int64_t copies = copies_for(given.rows() * width, planes.size(), threads);
  if (2 * copies <= threads && width <= tuning::scatter::kMostDealtWidth) {
    const int64_t most_rows = tuning::scatter::kMostDealtValues / width;
    return visit_contributions(given, [&](const auto* index, auto values) {
      for (int64_t first = 0; first < given.rows(); first += most_rows)
        deal_and_add(threads, index, values, {first, std::min(first + most_rows, given.rows())}, format,
                     first_cell, planes);
    });
  }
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
      add_rows(index, values, {given.rows() * copy / copies, given.rows() * (copy + 1) / copies}, width,
               format, own);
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
