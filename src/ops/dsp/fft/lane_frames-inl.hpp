// Moves lines between any frames and the lanes of vectors. Included once for each SIMD target.
#if defined(ISOKERN_FFT_LANE_FRAMES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_FFT_LANE_FRAMES_INL
#undef ISOKERN_FFT_LANE_FRAMES_INL
#else
#define ISOKERN_FFT_LANE_FRAMES_INL
#endif

#include "ops/arrays/vector_ops-inl.hpp"
#include "ops/dsp/fft/cpu_line.hpp"
#include "ops/dsp/fft/passes-inl.hpp"
#include "ops/dsp/tuning.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

/// Up to a vector's worth of neighbouring lines, and where each of their points lies among the vectors.
template <class T>
class LaneFrames {
  using L = Lanes<T>;
  using Vector = typename L::real;
  static constexpr int64_t kLanes = L::kCount;
  static constexpr int64_t kBytes = sizeof(T);

 public:
  /// `spare` is as large as the columns.
  LaneFrames(const Frames& frames, Columns<T>* columns, const uint32_t* places, Columns<T>* spare)
      : frames_(frames),
        vectors_(reinterpret_cast<Vector*>(columns)),
        places_(places),
        spare_(reinterpret_cast<T*>(spare)),
        head_(frames, 0, frames.end),
        apart_(frames.per_row == 1 ? frames.pitch : frames.hop + frames.skip),
        parts_(frames.gap != 0 ? 2 : 1) {}

  HWY_INLINE void seek(PointSpan lines) {
    first_ = lines.first;
    head_.seek(first_);
    if (count_ == lines.end - lines.first && frames_.per_row == 1) return;
    count_ = lines.end - lines.first;
    layout_ = layout();
  }

  /// The memory of the lines that are so many vectors on, where that is known and has few gaps.
  HWY_INLINE Fetch memory(int64_t vectors_on) const {
    const T* numbers = head_.at(head_.x.first) + vectors_on * kLanes * apart_;
    if (layout_ == Layout::rows && apart_ <= 2 * parts_ * frames_.end)
      return Fetch::of_row(numbers, kLanes * apart_);
    if (layout_ != Layout::columns) return {};
    // The lines before have brought in the start of each point.
    return {reinterpret_cast<const char*>(numbers + kLanes - 1), frames_.step * kBytes,
            (frames_.gap == 1 ? kLanes : frames_.gap) * kBytes, head_.x.end - head_.x.first};
  }

  /// What is not in a row becomes zero.
  HWY_NOINLINE void read() const {
    PointSpan filled{0, 0};
    if (parts_ == 2 && layout_ != Layout::scattered && layout_ != Layout::ragged_columns)
      filled = moved_points();
    for (const PointSpan rest : {PointSpan{0, filled.first}, PointSpan{filled.end, frames_.end}}) {
      for (int64_t point = rest.first; point < rest.end; ++point)
        part_of(point, 0) = part_of(point, 1) = L::literal(0);
    }
    const auto* weights = static_cast<const T*>(frames_.window);
    if (layout_ == Layout::rows || layout_ == Layout::ragged_rows) {
      T* rows[kLanes];
      find_rows(rows, [&](T* copy, const T* numbers, PointSpan present) {
        std::fill(copy, copy + present.first, T{});
        std::copy(numbers + present.first, numbers + present.end, copy + present.first);
        std::fill(copy + present.end, copy + parts_ * frames_.end, T{});
      });
      const T* fitting =
          frames_.window_length == parts_ * frames_.end ? std::exchange(weights, nullptr) : nullptr;
      parts_ == 2 ? read_rows<2>(rows, fitting) : read_rows<1>(rows, fitting);
    } else if (layout_ == Layout::scattered) {
      visit_numbers([](T& lane, const T& number) { lane = number; });
    } else {
      read_columns();
    }
    if (weights != nullptr) apply_window(weights);
  }

  HWY_NOINLINE void write(T scale) const {
    if (layout_ == Layout::scattered)
      return visit_numbers([scale](const T& lane, T& number)
                               HWY_ATTR { number = dialect::fused(scale, lane, T{}); });
    const Vector factor = hn::Set(typename L::Tag(), scale);
    if (layout_ == Layout::columns || layout_ == Layout::ragged_columns) return write_columns(factor);
    T* rows[kLanes];
    find_rows(rows, [](T*, const T*, PointSpan) {});
    parts_ == 2 ? write_rows<2>(rows, factor) : write_rows<1>(rows, factor);
    if (layout_ == Layout::rows) return;
    find_rows(rows, [](const T* copy, T* numbers, PointSpan present) {
      std::copy(copy + present.first, copy + present.end, numbers + present.first);
    });
  }

 private:
  enum class Layout : uint8_t {
    rows,            ///< A line's numbers are side by side.
    ragged_rows,     ///< The same, but the lines are unevenly apart or cut.
    columns,         ///< The lines are side by side.
    ragged_columns,  ///< The same in runs that are shorter than a vector.
    scattered,
  };

  Layout layout() const {
    FrameLine<T> tail = head_;
    tail.seek(first_ + count_ - 1);
    const bool are_even = frames_.per_row == 1 || tail.row == head_.row;
    const bool are_alike = (are_even || frames_.hop == 0) && tail.x == head_.x &&
                           (parts_ == 1 || (head_.y == head_.x && tail.y == head_.x));
    const auto fills_square = [&](PointSpan points) {
      return frames_.gap <= 1 && frames_.step == parts_ && kLanes >= parts_ &&
             (points.end - points.first) * parts_ >= kLanes;
    };
    if (are_even && are_alike && fills_square(head_.x)) return Layout::rows;
    if (are_alike && count_ > 2 && apart_ == (frames_.gap == 1 ? 2 : 1))
      return are_even && count_ == kLanes ? Layout::columns : Layout::ragged_columns;
    return fills_square(head_.wanted) ? Layout::ragged_rows : Layout::scattered;
  }

  PointSpan moved_points() const { return layout_ == Layout::ragged_rows ? head_.wanted : head_.x; }

  Vector& part_of(int64_t point, int64_t part) const {
    return vectors_[2 * int64_t{places_[point]} + (part ^ int64_t{frames_.exchanged})];
  }

  void apply_window(const T* weights) const {
    const int64_t count = frames_.window_length;
    for (int64_t i = 0; i < count; ++i)
      part_of(i >> (parts_ - 1), i & (parts_ - 1)) *= hn::Set(typename L::Tag(), weights[i]);
    if (count % 2 == 1) part_of(frames_.end - 1, 1) = L::literal(0);
  }

  /// A line that is cut gets a spare row, for which this calls `use_spare(row, line, numbers that it has)`.
  /// Lanes that have no line repeat the last one.
  template <class UseSpare>
  HWY_INLINE void find_rows(T** rows, const UseSpare& use_spare) const {
    if (layout_ == Layout::rows) {
      T* row = head_.at(0);
      UNROLL
      for (int i = 0; i < kLanes; ++i, row += i < count_ ? apart_ : 0) rows[i] = row;
      return;
    }
    const PointSpan wanted{parts_ * frames_.lowest, parts_ * frames_.end};
    FrameLine<T> line = head_;
    T* spare = spare_;
    for (int64_t i = 0; i < count_; ++i) {
      line.seek(first_ + i);
      rows[i] = line.at(0);
      const PointSpan present = wanted.within({-line.position, frames_.length - line.position});
      if (present == wanted) continue;
      use_spare(spare, rows[i], present);
      rows[i] = std::exchange(spare, spare + wanted.end);
    }
    std::fill(rows + count_, rows + kLanes, rows[count_ - 1]);
  }

  // Rows go in squares of numbers, of which the last may overlap its neighbour. Vectors may alias anything,
  // so these two keep what they need in variables.

  template <int kParts>
  HWY_NOINLINE void read_rows(const T* const* rows, const T* weights) const {
    constexpr int64_t kPoints = std::max<int64_t>(kLanes / kParts, 1);
    const auto [first, end] = moved_points();
    Vector* const parts[] = {vectors_ + frames_.exchanged, vectors_ + !frames_.exchanged};
    const uint32_t* places = places_;
    for (int64_t done = first; done < end; done += kPoints) {
      const int64_t point = std::min(done, end - kPoints);
      Vector square[kLanes];
      load_transposed(rows, point * kParts, square);
      if (weights != nullptr) {
        UNROLL
        for (int i = 0; i < kLanes; ++i)
          square[transposed_row<T>(i)] *= hn::Set(typename L::Tag(), weights[point * kParts + i]);
      }
      UNROLL
      for (int i = 0; i < kLanes; ++i)
        parts[i % kParts][2 * int64_t{places[point + i / kParts]}] = square[transposed_row<T>(i)];
    }
  }

  template <int kParts>
  HWY_NOINLINE void write_rows(T* const* rows, Vector factor) const {
    constexpr int64_t kPoints = std::max<int64_t>(kLanes / kParts, 1);
    const auto [first, end] = moved_points();
    const Vector* const parts[] = {vectors_ + frames_.exchanged, vectors_ + !frames_.exchanged};
    const uint32_t* places = places_;
    const int64_t count = count_;
    for (int64_t done = first; done < end; done += kPoints) {
      const int64_t point = std::min(done, end - kPoints);
      Vector square[kLanes];
      UNROLL
      for (int i = 0; i < kLanes; ++i)
        square[i] = L::fma(factor, parts[i % kParts][2 * int64_t{places[point + i / kParts]}], L::literal(0));
      store_transposed(square, rows, point * kParts, count);
    }
  }

  // Ragged columns are put together in the place of each point, as memory would hold whole ones.

  HWY_NOINLINE void read_columns() const {
    const int64_t gap = layout_ == Layout::columns || frames_.gap == 1 ? frames_.gap : kLanes;
    const bool are_pairs = frames_.gap == 1;
    if (layout_ == Layout::ragged_columns) {
      visit_runs([](T* place, const T* numbers, int64_t count)
                     HWY_ATTR { copy_first(numbers, place, count); });
    }
    visit_columns<0>([=](const T* numbers, Vector& x, Vector& y) HWY_ATTR {
      const Columns<T> z =
          are_pairs ? L::load_pairs(numbers)
                    : Columns<T>{L::load(numbers), gap != 0 ? L::load(numbers + gap) : L::literal(0)};
      x = z.x;
      y = z.y;
    });
  }

  HWY_NOINLINE void write_columns(Vector factor) const {
    const int64_t gap = layout_ == Layout::columns || frames_.gap == 1 ? frames_.gap : kLanes;
    const bool are_pairs = frames_.gap == 1;
    visit_columns<1>([=](T* numbers, const Vector& x, const Vector& y) HWY_ATTR {
      const Columns<T> z = L().scaled({x, y}, factor);
      if (are_pairs) return L::store_pairs(z, numbers);
      L::store(z.x, numbers);
      if (gap != 0) L::store(z.y, numbers + gap);
    });
    if (layout_ == Layout::ragged_columns) {
      visit_runs([](const T* place, T* numbers, int64_t count)
                     HWY_ATTR { copy_first(place, numbers, count); });
    }
  }

  static HWY_INLINE void copy_first(const T* from, T* to, int64_t count) {
    tiles::HWY_NAMESPACE::store_first(tiles::HWY_NAMESPACE::load_first(from, count), to, count);
  }

  /// Pairs the numbers of each point of each run, at most a vector's worth, with their place.
  template <class Visit>
  HWY_INLINE void visit_runs(const Visit& visit) const {
    const bool are_pairs = frames_.gap == 1;
    const int64_t step = frames_.step;
    const int64_t other = are_pairs ? kLanes : frames_.gap;
    const auto [first, end] = head_.x;
    const uint32_t* places = places_;
    FrameLine<T> line = head_;
    for (int64_t lane = 0, run = 0; lane < count_; lane += run) {
      line.seek(first_ + lane);
      run = count_ - lane;
      if (frames_.per_row != 1)
        run = std::min(run, (line.row + 1) * frames_.per_row - (frames_.first_line + first_ + lane));
      const int64_t low = are_pairs ? std::min(2 * run, kLanes) : run;
      const int64_t high = parts_ * run - low;
      T* lanes = reinterpret_cast<T*>(vectors_) + apart_ * lane;
      T* numbers = line.at(first);
      for (int64_t point = first; point < end; ++point, numbers += step) {
        __builtin_prefetch(numbers + tuning::fft::kPointsAhead * step, 0, 2);
        __builtin_prefetch(numbers + tuning::fft::kPointsAhead * step + other, 0, 2);
        T* place = lanes + 2 * kLanes * places[point];
        visit(place, numbers, low);
        if (high > 0) visit(place + kLanes, numbers + other, high);
      }
    }
  }

  template <int kWrites, class Visit>
  HWY_INLINE void visit_columns(const Visit& visit) const {
    const int64_t step = frames_.step;
    const int64_t other = frames_.gap == 1 ? kLanes : frames_.gap;
    const auto [first, end] = head_.x;
    Vector* const vectors = vectors_;
    const uint32_t* places = places_;
    const bool exchanged = frames_.exchanged;
    const bool is_whole = layout_ == Layout::columns;
    T* numbers = head_.at(first);
    for (int64_t point = first; point < end; ++point, numbers += step) {
      if (is_whole && point + tuning::fft::kPointsAhead < end) {
        const T* ahead = numbers + tuning::fft::kPointsAhead * step + kLanes - 1;
        __builtin_prefetch(ahead - (kLanes - 1), kWrites, 2);
        __builtin_prefetch(ahead, kWrites, 2);
        __builtin_prefetch(ahead + other, kWrites, 2);
      }
      Vector* place = vectors + 2 * int64_t{places[point]};
      visit(is_whole ? numbers : reinterpret_cast<T*>(place), place[exchanged], place[!exchanged]);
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

  const Frames& frames_;
  int64_t first_ = 0;
  int64_t count_ = 0;
  Vector* vectors_;
  const uint32_t* places_;
  T* spare_;
  FrameLine<T> head_;
  int64_t apart_;
  int64_t parts_;
  Layout layout_ = Layout::scattered;
};

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
