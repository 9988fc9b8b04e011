// Moves lines between any frames and the lanes of vectors. Included once for each SIMD target.
#if defined(ISOKERN_FFT_LANE_FRAMES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_FFT_LANE_FRAMES_INL
#undef ISOKERN_FFT_LANE_FRAMES_INL
#else
#define ISOKERN_FFT_LANE_FRAMES_INL
#endif

#include <span>

#include "ops/dsp/fft/cpu_line.hpp"
#include "ops/dsp/fft/passes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

/// Up to a vector's worth of neighbouring lines, and where each of their points lies among the vectors.
template <class T>
class LaneFrames {
  using L = Lanes<T>;
  using Vector = typename L::real;
  static constexpr int64_t kLanes = L::kCount;

 public:
  LaneFrames(const Frames& frames, int64_t first, int64_t count, Columns<T>* columns, const uint32_t* places)
      : frames_(frames),
        first_(first),
        count_(count),
        vectors_(reinterpret_cast<Vector*>(columns)),
        places_(places),
        head_(frames, first, frames.end),
        apart_(frames.per_row == 1 ? frames.pitch : frames.hop + frames.skip),
        parts_(frames.gap != 0 ? 2 : 1) {
    const FrameLine<T> tail(frames, first + count - 1, frames.end);
    const bool are_alike = (frames.per_row == 1 || tail.row == head_.row) && tail.x == head_.x &&
                           (parts_ == 1 || (head_.y == head_.x && tail.y == head_.x));
    const bool are_packed = frames.gap <= 1 && frames.step == parts_;
    const auto fills_square = [&](int64_t points) {
      return are_packed && kLanes >= parts_ && points * parts_ >= kLanes;
    };
    if (are_alike && fills_square(head_.x.end - head_.x.first)) {
      layout_ = Layout::rows;
    } else if (are_alike && count > 2 && apart_ == (frames.gap == 1 ? 2 : 1)) {
      layout_ = Layout::columns;
    } else if (fills_square(frames.end)) {
      layout_ = Layout::ragged_rows;
    }
  }

  /// Where the lines are if they are rows with little between them, so that they can be fetched as one.
  std::span<const char> memory(int64_t vectors_on) const {
    if (layout_ != Layout::rows || apart_ > 2 * parts_ * frames_.end) return {};
    return {reinterpret_cast<const char*>(head_.at(0) + vectors_on * kLanes * apart_),
            kLanes * apart_ * sizeof(T)};
  }

  /// What is not in a row becomes zero.
  HWY_NOINLINE void read() const {
    PointSpan filled{0, 0};
    if (parts_ == 2 && layout_ != Layout::scattered)
      filled = layout_ == Layout::ragged_rows ? head_.wanted : head_.x;
    for (const PointSpan rest : {PointSpan{0, filled.first}, PointSpan{filled.end, frames_.end}}) {
      for (int64_t point = rest.first; point < rest.end; ++point)
        part_of(point, 0) = part_of(point, 1) = L::literal(0);
    }
    if (layout_ == Layout::scattered) return visit_numbers([](T& lane, const T& number) { lane = number; });
    if (layout_ == Layout::rows) return parts_ == 2 ? read_rows<2>() : read_rows<1>();
    if (layout_ == Layout::ragged_rows) return read_ragged_rows();
    const int64_t gap = frames_.gap;
    const int64_t count = count_;
    T few[2 * kLanes] = {};
    const auto whole = [&](const T* numbers, int64_t each) -> const T* {
      if (count == kLanes) return numbers;
      std::copy_n(numbers, count * each, few);
      return few;
    };
    visit_columns<0>([&](T* numbers, Vector& x, Vector& y) HWY_ATTR {
      if (gap == 1) return hn::LoadInterleaved2(typename L::Tag(), whole(numbers, 2), x, y);
      x = L::load(whole(numbers, 1));
      if (gap != 0) y = L::load(whole(numbers + gap, 1));
    });
  }

  HWY_NOINLINE void write(T scale) const {
    if (layout_ == Layout::scattered || layout_ == Layout::ragged_rows)
      return visit_numbers([scale](const T& lane, T& number)
                               HWY_ATTR { number = dialect::fused(scale, lane, T{}); });
    const Vector factor = hn::Set(typename L::Tag(), scale);
    if (layout_ == Layout::rows) return parts_ == 2 ? write_rows<2>(factor) : write_rows<1>(factor);
    const int64_t gap = frames_.gap;
    const int64_t count = count_;
    visit_columns<1>([&](T* numbers, const Vector& x, const Vector& y) HWY_ATTR {
      const Columns<T> point = L().scaled({x, y}, factor);
      T few[2 * kLanes];
      if (gap == 1) {
        L::store_pairs(point, count == kLanes ? numbers : few);
        if (count < kLanes) std::copy_n(few, 2 * count, numbers);
        return;
      }
      for (int64_t part = 0; part < (gap != 0 ? 2 : 1); ++part) {
        L::store(part == 0 ? point.x : point.y, count == kLanes ? numbers + part * gap : few);
        if (count < kLanes) std::copy_n(few, count, numbers + part * gap);
      }
    });
  }

 private:
  enum class Layout : uint8_t {
    rows,         ///< A line's numbers are side by side.
    columns,      ///< The lines are.
    ragged_rows,  ///< As rows, but the lines are unevenly apart or cut.
    scattered,
  };

  Vector& part_of(int64_t point, int64_t part) const {
    return vectors_[2 * int64_t{places_[point]} + (part ^ int64_t{frames_.exchanged})];
  }

  // Rows go in squares of numbers, of which the last may overlap its neighbour. Vectors may alias anything,
  // so the even ones work on a copy of this object, which stays in registers.

  template <int kParts>
  HWY_NOINLINE void read_rows() const {
    constexpr int64_t kPoints = std::max<int64_t>(kLanes / kParts, 1);
    const LaneFrames self = *this;
    const int64_t flip = frames_.exchanged;
    const T* numbers = head_.at(0);
    for (int64_t done = self.head_.x.first; done < self.head_.x.end; done += kPoints) {
      const int64_t point = std::min(done, self.head_.x.end - kPoints);
      Vector square[kLanes];
      const T* row = numbers + point * kParts;
      UNROLL
      for (int i = 0; i < kLanes; ++i, row += i < self.count_ ? self.apart_ : 0) square[i] = L::load(row);
      transpose<T>(square);
      UNROLL
      for (int i = 0; i < kLanes; ++i)
        self.vectors_[2 * int64_t{self.places_[point + i / kParts]} + (i % kParts ^ flip)] =
            square[transposed_row<T>(i)];
    }
  }

  HWY_NOINLINE void read_ragged_rows() const {
    const T* rows[kLanes] = {};
    PointSpan present[kLanes] = {};  // Of numbers.
    for (int64_t i = 0; i < count_; ++i) {
      const FrameLine<T> line(frames_, first_ + i, frames_.end);
      rows[i] = line.at(0);
      present[i] = {-line.position, frames_.length - line.position};
    }
    const int64_t halving = parts_ - 1;
    const int64_t total = frames_.end * parts_;
    for (int64_t done = 0; done < total; done += kLanes) {
      const PointSpan span{std::min(done, total - kLanes), std::min(done + kLanes, total)};
      Vector square[kLanes];
      for (int i = 0; i < kLanes; ++i) {
        const PointSpan given = span.within(present[i]);
        square[i] = given == span ? L::load(rows[i] + span.first) : L::literal(0);
        if (given == span || given.first == given.end) continue;
        std::copy(rows[i] + given.first, rows[i] + given.end,
                  reinterpret_cast<T*>(square + i) + (given.first - span.first));
      }
      transpose<T>(square);
      UNROLL
      for (int i = 0; i < kLanes; ++i)
        part_of((span.first + i) >> halving, i & halving) = square[transposed_row<T>(i)];
    }
  }

  template <int kParts>
  HWY_NOINLINE void write_rows(Vector factor) const {
    constexpr int64_t kPoints = std::max<int64_t>(kLanes / kParts, 1);
    const LaneFrames self = *this;
    const int64_t flip = frames_.exchanged;
    T* numbers = head_.at(0);
    for (int64_t done = self.head_.x.first; done < self.head_.x.end; done += kPoints) {
      const int64_t point = std::min(done, self.head_.x.end - kPoints);
      Vector square[kLanes];
      UNROLL
      for (int i = 0; i < kLanes; ++i) {
        square[i] =
            L::fma(factor, self.vectors_[2 * int64_t{self.places_[point + i / kParts]} + (i % kParts ^ flip)],
                   L::literal(0));
      }
      transpose<T>(square);
      T* row = numbers + point * kParts;
      UNROLL
      for (int i = 0; i < kLanes; ++i, row += self.apart_) {
        if (i < self.count_) L::store(square[transposed_row<T>(i)], row);
      }
    }
  }

  template <int kWrites, class Visit>
  HWY_INLINE void visit_columns(const Visit& visit) const {
    const int64_t step = frames_.step;
    const int64_t other = frames_.gap == 1 ? kLanes : frames_.gap;
    T* numbers = head_.at(head_.x.first);
    for (int64_t point = head_.x.first; point < head_.x.end; ++point, numbers += step) {
      const T* ahead = numbers + kPointsAhead * step + kLanes - 1;
      __builtin_prefetch(ahead - (kLanes - 1), kWrites, 2);
      __builtin_prefetch(ahead, kWrites, 2);
      __builtin_prefetch(ahead + other, kWrites, 2);
      visit(numbers, part_of(point, 0), part_of(point, 1));
    }
  }

  /// Pairs each number that is in its row with its lane.
  template <class Visit>
  HWY_INLINE void visit_numbers(const Visit& visit) const {
    const int64_t step = frames_.step;
    for (int64_t lane = 0; lane < count_; ++lane) {
      const FrameLine<T> line(frames_, first_ + lane, frames_.end);
      for (int64_t part = 0; part < parts_; ++part) {
        T* lanes = reinterpret_cast<T*>(vectors_ + (part ^ int64_t{frames_.exchanged})) + lane;
        T* numbers = line.at(0) + part * frames_.gap;
        const PointSpan present = part == 0 ? line.x : line.y;
        for (int64_t i = present.first; i < present.end; ++i)
          visit(lanes[2 * kLanes * places_[i]], numbers[i * step]);
      }
    }
  }

  /// The processor does not foresee a column.
  static constexpr int64_t kPointsAhead = 12;

  const Frames& frames_;
  int64_t first_;
  int64_t count_;
  Vector* vectors_;
  const uint32_t* places_;
  FrameLine<T> head_;
  int64_t apart_;
  int64_t parts_;
  Layout layout_ = Layout::scattered;
};

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
