#include <algorithm>
#include <cmath>
#include <limits>

#include "isokern/detail/exact_sum.hpp"
#include "math/cpu_targets.hpp"
#include "ops/scatter/rows/adders.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/scatter/rows/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

// Each lane adds a column in two doubles, and keeps count of what even those lose. Where that leaves the
// rounding in doubt, an ExactSum takes the column again. So the order of additions decides no bit.
HWY_BEFORE_NAMESPACE();
namespace isokern::detail::scatter::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::CappedTag<double, kLeastColumns>;
using Wide = hn::Vec<Doubles>;
constexpr int64_t kLanes = hn::MaxLanes(Doubles());

HWY_INLINE Wide widened(const double* terms) { return hn::LoadU(Doubles(), terms); }
HWY_INLINE Wide widened(const float* terms) {
  return hn::PromoteTo(Doubles(), hn::LoadU(hn::Rebind<float, Doubles>(), terms));
}

template <class T>
HWY_INLINE auto narrowed(Wide sums) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::DemoteTo(hn::Rebind<float, Doubles>(), sums);
  } else {
    return sums;
  }
}

/// Knuth's two-sum. It returns the addition's error, which is not finite after an overflow.
HWY_INLINE Wide add_with_error(Wide& total, Wide term) {
  const Wide before = total;
  total = hn::Add(before, term);
  const Wide taken = hn::Sub(total, before);
  return hn::Add(hn::Sub(before, hn::Sub(total, taken)), hn::Sub(term, taken));
}

/// The T that is nearest to high + low.
template <class T>
HWY_INLINE auto nearest(Wide high, Wide low) {
  const Wide error = add_with_error(high, low);
  if constexpr (std::is_same_v<T, double>) return narrowed<T>(high);
  // Of the two doubles around an inexact sum, the odd one is no tie between floats.
  const hn::RebindToUnsigned<Doubles> words;
  const auto is_too_large = hn::ShiftRight<63>(hn::BitCast(words, hn::Xor(high, error)));
  const auto odd = hn::Or(hn::Sub(hn::BitCast(words, high), is_too_large), hn::Set(words, 1));
  return narrowed<T>(hn::IfThenElse(hn::Eq(error, hn::Zero(Doubles())), high, hn::BitCast(Doubles(), odd)));
}

/// The exact sum is within twice `lost` of `high + low`.
struct Totals {
  Wide high;
  Wide low;
  Wide lost;

  static HWY_INLINE Totals of(Wide exact) { return {exact, hn::Zero(Doubles()), hn::Zero(Doubles())}; }
  static HWY_INLINE Totals load(const double* from) {
    return {widened(from), widened(from + kLanes), widened(from + 2 * kLanes)};
  }

  HWY_INLINE void store(double* to) const {
    hn::StoreU(high, Doubles(), to);
    hn::StoreU(low, Doubles(), to + kLanes);
    hn::StoreU(lost, Doubles(), to + 2 * kLanes);
  }

  HWY_INLINE void add(Wide term) {
    lost = hn::Add(lost, hn::Abs(add_with_error(low, add_with_error(high, term))));
  }
};

/// Calls `body(column)` for each vector of so many lanes. The last may overlap its neighbour.
template <int64_t kCount, class Body>
HWY_INLINE void for_each_vector(Range columns, const Body& body) {
  for (int64_t column = columns.first; column < columns.end; column += kCount)
    body(std::min(column, columns.end - kCount));
}

template <class T>
class CellAdder {
 public:
  CellAdder(const RowsByCell<T>& rows, Range columns) : rows_(rows), columns_(columns) {}

  HWY_INLINE void sum_cell(int64_t cell, double* piece) const {
    const Range places = places_of(cell);
    if (places.size() <= 2) return sum_few(places, sums_of(cell));
    if (places.size() > tuning::scatter::kBatchRows) {
      sum_piece(places, piece);
      return join_pieces(cell, piece, 1);
    }
    prefetch(places);
    for_each_vector<kLanes>(columns_, [&](int64_t column) HWY_ATTR {
      Wide sum;
      if (adds_plainly(places, column, sum) && is_moderate(sum)) return store(narrowed<T>(sum), cell, column);
      Totals totals = Totals::of(widened(row_at(places.first) + column));
      add_each({places.first + 1, places.end}, column, totals);
      finish(totals, cell, column);
    });
  }

  HWY_NOINLINE void sum_piece(Range places, double* piece) const {
    std::fill_n(piece, piece_doubles(columns_.size()), 0);
    for (int64_t first = places.first; first < places.end; first += tuning::scatter::kBatchRows) {
      const Range batch{first, std::min(first + tuning::scatter::kBatchRows, places.end)};
      prefetch(batch);
      double* kept = piece;
      for_each_vector<kLanes>(columns_, [&](int64_t column) HWY_ATTR {
        Totals totals = Totals::load(kept);
        Wide sum;
        adds_plainly(batch, column, sum) ? totals.add(sum) : add_each(batch, column, totals);
        totals.store(kept);
        kept += 3 * kLanes;
      });
    }
  }

  HWY_NOINLINE void join_pieces(int64_t cell, const double* pieces, int64_t count) const {
    for_each_vector<kLanes>(columns_, [&](int64_t column) HWY_ATTR {
      Totals totals = Totals::load(pieces);
      for (int64_t k = 1; k < count; ++k) {
        const Totals more = Totals::load(pieces + k * piece_doubles(columns_.size()));
        totals.add(more.high);
        totals.add(more.low);
        totals.lost = hn::Add(totals.lost, more.lost);
      }
      finish(totals, cell, column);
      pieces += 3 * kLanes;
    });
  }

  Range places_of(int64_t cell) const { return {rows_.starts[cell], rows_.starts[cell + 1]}; }

 private:
  using Narrow = hn::Rebind<T, Doubles>;
  static constexpr T kLargest = std::numeric_limits<T>::max();

  const T* row_at(int64_t place) const { return rows_.values + rows_.order[place] * rows_.width; }
  T* sums_of(int64_t cell) const { return rows_.sums + cell * rows_.width; }

  HWY_INLINE void prefetch(Range places) const {
    const int64_t bytes =
        std::min<int64_t>(columns_.size() * sizeof(T), tuning::scatter::kPrefetchedRowBytes);
    for (int64_t place = places.first; place < places.end; ++place) {
      const auto* row =
          reinterpret_cast<const char*>(row_at(place + tuning::scatter::kSortedRowsAhead) + columns_.first);
      for (int64_t byte = 0; byte < bytes; byte += 64) __builtin_prefetch(row + byte, 0, 2);
      __builtin_prefetch(row + bytes - 1, 0, 2);
    }
  }

  /// One addition rounds once by itself. A further +0 turns -0 into +0.
  HWY_INLINE void sum_few(Range places, T* sums) const {
    using Few = hn::CappedTag<T, kLeastColumns>;
    constexpr int64_t kCount = hn::MaxLanes(Few());
    const auto zero = hn::Zero(Few());
    if (places.size() == 0) {
      return for_each_vector<kCount>(
          columns_, [&](int64_t column) HWY_ATTR { hn::StoreU(zero, Few(), sums + column); });
    }
    prefetch(places);
    const T* first = row_at(places.first);
    const T* last = row_at(places.end - 1);
    const auto has_two = hn::Gt(hn::Set(Few(), static_cast<T>(places.size())), hn::Set(Few(), 1));
    const auto nan = hn::Set(Few(), std::numeric_limits<T>::quiet_NaN());
    for_each_vector<kCount>(columns_, [&](int64_t column) HWY_ATTR {
      const auto sum = hn::Add(hn::Add(hn::LoadU(Few(), first + column), zero),
                               hn::IfThenElseZero(has_two, hn::LoadU(Few(), last + column)));
      hn::StoreU(hn::IfThenElse(hn::Eq(sum, sum), sum, nan), Few(), sums + column);
    });
  }

  /// Whether one double holds the sum of these floats. An addition is exact if it gives both terms back.
  HWY_INLINE bool adds_plainly(Range places, int64_t column, Wide& sum) const {
    sum = widened(row_at(places.first) + column);
    if constexpr (std::is_same_v<T, double>) return false;
    auto is_exact = hn::Eq(sum, sum);
    for (int64_t place = places.first + 1; place < places.end; ++place) {
      const Wide term = widened(row_at(place) + column);
      const Wide next = hn::Add(sum, term);
      is_exact =
          hn::And(is_exact, hn::And(hn::Eq(hn::Sub(next, sum), term), hn::Eq(hn::Sub(next, term), sum)));
      sum = next;
    }
    return hn::AllTrue(Doubles(), is_exact);
  }

  HWY_INLINE void add_each(Range places, int64_t column, Totals& totals) const {
    for (int64_t place = places.first; place < places.end; ++place)
      totals.add(widened(row_at(place) + column));
  }

  /// Highway's portable conversion would give the largest float in place of infinity.
  template <class V>
  static HWY_INLINE bool is_moderate(V sums) {
    const hn::DFromV<V> d;
    return hn::AllTrue(d, hn::Lt(hn::Abs(sums), hn::Set(d, kLargest)));
  }

  HWY_INLINE void store(hn::Vec<Narrow> sums, int64_t cell, int64_t column) const {
    hn::StoreU(hn::Add(sums, hn::Zero(Narrow())), Narrow(), sums_of(cell) + column);
  }

  HWY_INLINE void finish(const Totals& totals, int64_t cell, int64_t column) const {
    const Doubles d;
    // The margin also covers its own addition's rounding.
    const Wide margin = hn::IfThenZeroElse(
        hn::Eq(totals.lost, hn::Zero(d)),
        hn::Add(hn::Mul(totals.lost, hn::Set(d, 4)), hn::Mul(hn::Abs(totals.low), hn::Set(d, 0x1p-51))));
    const auto upper = nearest<T>(totals.high, hn::Add(totals.low, margin));
    const auto lower = nearest<T>(totals.high, hn::Sub(totals.low, margin));
    store(upper, cell, column);
    if (hn::AllTrue(Narrow(), hn::Eq(upper, lower)) && is_moderate(upper)) return;
    T lowers[kLanes];
    hn::StoreU(lower, Narrow(), lowers);
    settle(cell, column, lowers);
  }

  HWY_NOINLINE void settle(int64_t cell, int64_t first_column, const T* lowers) const {
    const Range places = places_of(cell);
    for (int64_t column = first_column; column < first_column + kLanes; ++column) {
      T& sum = sums_of(cell)[column];
      if (sum == lowers[column - first_column] && std::abs(sum) < kLargest) continue;
      ExactSum<T> exact{};
      for (int64_t place = places.first; place < places.end && exact.specials != exact.kNan; ++place)
        exact.add(row_at(place)[column]);
      sum = exact.rounded();
    }
  }

  RowsByCell<T> rows_;
  Range columns_;
};

template <class T>
void sum_cells(const RowsByCell<T>& rows, Range cells, Range columns, int64_t most_rows) {
  const CellAdder<T> adder(rows, columns);
  alignas(64) double piece[piece_doubles(tuning::scatter::kBlockColumns)];
  for (int64_t cell = cells.first; cell < cells.end; ++cell) {
    if (adder.places_of(cell).size() <= most_rows) adder.sum_cell(cell, piece);
  }
}

template <class T>
void sum_piece(const RowsByCell<T>& rows, Range places, Range columns, double* piece) {
  CellAdder<T>(rows, columns).sum_piece(places, piece);
}

template <class T>
void join_pieces(const RowsByCell<T>& rows, int64_t cell, Range columns, const double* pieces,
                 int64_t count) {
  CellAdder<T>(rows, columns).join_pieces(cell, pieces, count);
}

}  // namespace

AllRowAdders row_adders() {
  return {{sum_cells<float>, sum_piece<float>, join_pieces<float>},
          {sum_cells<double>, sum_piece<double>, join_pieces<double>}};
}

}  // namespace isokern::detail::scatter::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail::scatter {

HWY_EXPORT(row_adders);

AllRowAdders best_row_adders() { return HWY_DYNAMIC_DISPATCH(row_adders)(); }

}  // namespace isokern::detail::scatter
#endif
