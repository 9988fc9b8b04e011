// Transforms a line at a time. Included once for each SIMD target.
#if defined(ISOKERN_FFT_SINGLE_LINES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_FFT_SINGLE_LINES_INL
#undef ISOKERN_FFT_SINGLE_LINES_INL
#else
#define ISOKERN_FFT_SINGLE_LINES_INL
#endif

#include <cstring>

#include "isokern/detail/threads.hpp"
#include "ops/dsp/fft/plane_frames-inl.hpp"
#include "ops/dsp/tuning.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

/// Works in buffers of its own, with `threads` on each line.
template <class T>
class SingleLines {
  using L = Lanes<T>;
  using Span = PointSpan;
  using Moves = PlaneFrames<T>;
  static constexpr int64_t kLanes = L::kCount;

 public:
  SingleLines(const FftJob& job, void* memory, int threads)
      : job_(job),
        tables_(static_cast<const CpuTables&>(*job.tables)),
        threads_(threads),
        groups_(ceil_div(tables_.radix, kLanes)),
        columns_(static_cast<Columns<T>*>(memory)),
        frames_(job),
        from_(frames_.from, 0, frames_.from.end),
        to_(frames_.to, 0, frames_.to.end) {
    planes_.x = reinterpret_cast<T*>(columns_ + groups_ * tables_.footprint);
    planes_.y = planes_.x + plane_length(tables_);
    // Vectors read past a line, and subnormals there would slow them.
    planes_.store(tables_.length, L().complex_zero());
  }

  static int64_t bytes(const CpuTables& tables) {
    return ceil_div(tables.radix, kLanes) * tables.footprint * sizeof(Columns<T>) +
           2 * plane_length(tables) * sizeof(T);
  }

  void run(int64_t index) {
    from_.seek(index);
    to_.seek(index);
    look_ahead(index);
    transform(read());
    if (job_.spectrum != nullptr) {
      const T* spectrum = static_cast<const T*>(job_.spectrum) + 2 * from_.row * job_.spectrum_pitch;
      share(tables_.column_length, [&](Span part) { order_bins(part, spectrum); });
      transform({planes_.y, planes_.x});
    }
    write();
  }

 private:
  /// The planes are an odd number of cache lines apart, so that they use different sets.
  static int64_t plane_length(const CpuTables& tables) {
    return (ceil_div(tables.length + kLanes, CpuTables::kWidest) | 1) * CpuTables::kWidest;
  }

  /// Cuts `count` into a part for each thread, of whole vectors.
  template <class Body>
  HWY_INLINE void share(int64_t count, const Body& body) const {
    if (threads_ == 1) return body(Span{0, count});
    const int64_t part = ceil_div(count, threads_ * CpuTables::kWidest) * CpuTables::kWidest;
    for_each_task(threads_, ceil_div(count, part),
                  [&](int64_t task, int) { body(Span{task * part, std::min((task + 1) * part, count)}); });
  }

  /// The passes fetch this line's destination and the next one's source, if those will stay in the cache.
  void look_ahead(int64_t index) {
    constexpr int64_t kLongest = tuning::fft::kPrefetchedLineBytes / (2 * sizeof(T));
    if (tables_.length > kLongest || index + 1 == job_.lines || to_.frames.step > 2) return;
    FrameLine<T> next = from_;
    next.seek(index + 1);
    ahead_ = {Fetch::of_row<T>(next.at(0), std::max(next.x.end * 2, to_.x.end * 2)),
              Fetch::of_row<T>(to_.at(to_.wanted.first), 0)};
  }

  static bool is_packed(const FrameLine<T>& line) {
    return line.x == line.wanted && line.frames.step == 2 && line.frames.gap == 1;
  }

  Planes<T> read() const {
    const Frames& frames = from_.frames;
    if (frames.real_length > 0) {
      read_bins();
      return planes_;
    }
    if (from_.is_plain && frames.end == tables_.length && tables_.column_length % kLanes == 0 &&
        (frames.step == 1 ? frames.gap > 1 : is_packed(from_))) {
      const Planes<T> line{from_.at(0), from_.at(0) + frames.gap};
      return frames.exchanged ? Planes<T>{line.y, line.x} : line;
    }
    share(tables_.length, [&](Span part) { Moves(from_, planes_).read(part); });
    return planes_;
  }

  void write() const {
    const Frames& frames = to_.frames;
    if (to_.is_plain && frames.end == tables_.length && frames.real_length == 0 &&
        tables_.radix % kLanes == 0 && to_.wanted.first % tables_.radix == 0 &&
        (frames.step == 1 || is_packed(to_))) {
      const Span wanted{to_.wanted.first / tables_.radix, tables_.column_length};
      return share(wanted.end, [&](Span part) { write_bins(part.within(wanted), to_); });
    }
    const Span points{frames.lowest, frames_.has_mirrors ? frames.end - 1 : frames.end};
    share(std::min(ceil_div(points.end, tables_.radix), tables_.column_length), [&](Span part) {
      order_bins(part, nullptr);
      Moves::multiply(planes_, points.within({part.first * tables_.radix, part.end * tables_.radix}),
                      frames.factors);
    });
    if (frames_.has_mirrors) return write_mirrored_bins(points.end);
    if (frames.real_length > 0) (frames.exchanged ? planes_.x : planes_.y)[0] = 0;
    share(frames.end, [&](Span part) { Moves(to_, planes_).write(part, static_cast<T>(job_.scale)); });
  }

  // Bins that are not packed go by way of the columns' memory, which is free meanwhile.

  /// From the bins of a real signal to the points of its inverse transform, with their parts exchanged.
  HWY_NOINLINE void read_bins() const {
    const Frames& frames = from_.frames;
    const T* bins = is_packed(from_) ? from_.at(0) : packed_copy();
    const int64_t points = frames_.points;
    const Planes<T> planes = planes_;
    if (frames.real_length % 2 == 0) {
      const RealBins<T> real(frames);
      share(real.middle().first, [&](Span part) { real.pack(part, bins, planes); });
      real.pack(real.middle(), bins, planes);
    } else {
      for (int64_t k = 1; k < frames.end; ++k) {
        planes.y[k] = planes.y[points - k] = bins[2 * k];
        planes.x[k] = bins[2 * k + 1];
        planes.x[points - k] = 0 - bins[2 * k + 1];
      }
      planes.x[0] = 0;
      planes.y[0] = bins[0];
    }
    Moves::multiply(planes, {0, points}, frames.factors);
    for (T* plane : {planes.x, planes.y}) std::fill(plane + points, plane + tables_.length, T{});
  }

  const T* packed_copy() const {
    T* bins = reinterpret_cast<T*>(columns_);
    const T* numbers = from_.at(0);
    const int64_t step = from_.frames.step;
    const int64_t gap = from_.frames.gap;
    const int64_t given = from_.x.end;
    for (int64_t k = 0; k < given; ++k) {
      bins[2 * k] = numbers[k * step];
      bins[2 * k + 1] = gap != 0 ? numbers[k * step + gap] : 0;
    }
    std::fill(bins + 2 * given, bins + 2 * from_.frames.end, T{});
    return bins;
  }

  HWY_NOINLINE void write_mirrored_bins(int64_t points) const {
    const Planes<T> planes = job_.to.exchanged ? Planes<T>{planes_.y, planes_.x} : planes_;
    for (T* plane : {planes.x, planes.y}) plane[points] = plane[0];
    T* numbers = to_.at(0);
    T* bins = is_packed(to_) ? numbers : reinterpret_cast<T*>(columns_);
    const RealBins<T> real(to_.frames);
    const auto scale = static_cast<T>(job_.scale);
    share(real.middle().first, [&](Span part) { real.unpack(part, planes, scale, bins); });
    real.unpack(real.middle(), planes, scale, bins);
    const int64_t step = to_.frames.step;
    for (int64_t k = 0; bins != numbers && k <= points; ++k)
      std::memcpy(numbers + k * step, bins + 2 * k, 2 * sizeof(T));
  }

  void transform(Planes<T> line) {
    const int64_t length = tables_.column_length;
    share(length, [&](Span part) { run_first_pass(tables_, line, columns_, part.first, part.end); });
    if (threads_ == 1) {
      for (int64_t group = 0; group < groups_; ++group)
        finish_block<T>(tables_, 0, columns_of(group), 0, length, ahead_);
      return;
    }
    size_t pass = 0;
    int64_t left = length;
    for (; groups_ * (length / left) < threads_ && left >= tuning::fft::kShortestSharedPoints; ++pass) {
      left = tables_.passes[pass].left;
      share(left, [&](Span part) {
        Lookahead nothing;
        for (int64_t group = 0; group < groups_; ++group)
          run_later_pass<T>(tables_, pass, columns_of(group), {0, length, part.first, part.end}, nothing);
      });
    }
    const int64_t blocks = length / left;
    for_each_task(threads_, groups_ * blocks, [&](int64_t task, int) {
      Lookahead nothing;
      finish_block<T>(tables_, pass, columns_of(task / blocks), task % blocks * left,
                      (task % blocks + 1) * left, nothing);
    });
  }

  Columns<T>* columns_of(int64_t group) const { return columns_ + group * tables_.footprint; }

  /// Puts the bins of some points of the columns into the planes, times the spectrum if there is one.
  HWY_NOINLINE void order_bins(Span part, const T* spectrum) const {
    const int64_t radix = tables_.radix;
    const int64_t footprint = tables_.footprint;
    const int64_t end = part.end * radix;
    const uint32_t* places = tables_.bin_places.data();
    const Planes<T> planes = planes_;
    for (int64_t point = part.first; point < part.end; ++point) {
      const Columns<T>* column = columns_ + places[point];
      // Lanes past the radix are overwritten by the next point.
      for (int64_t bin = point * radix; bin < (point + 1) * radix; bin += kLanes, column += footprint) {
        if (bin + kLanes > end) {
          order_last_bins({bin, std::min(bin + kLanes, (point + 1) * radix)}, *column, spectrum);
          continue;
        }
        Columns<T> z = {column->x, column->y};
        if (spectrum != nullptr) z = L().times(z, L::load_pairs(spectrum + 2 * bin));
        planes.store(bin, z);
      }
    }
  }

  HWY_NOINLINE void order_last_bins(Span bins, const Columns<T>& column, const T* spectrum) const {
    const auto* lanes = reinterpret_cast<const T*>(&column);
    std::copy_n(lanes, bins.end - bins.first, planes_.x + bins.first);
    std::copy_n(lanes + kLanes, bins.end - bins.first, planes_.y + bins.first);
    Moves::multiply(planes_, bins, spectrum);
  }

  /// Straight from the columns to a plain line.
  HWY_NOINLINE void write_bins(Span part, const FrameLine<T>& line) const {
    const auto scale = L::literal(job_.scale);
    const int64_t footprint = tables_.footprint;
    const int64_t groups = groups_;
    const uint32_t* places = tables_.bin_places.data();
    const bool exchanged = line.frames.exchanged;
    const int64_t step = line.frames.step;
    const int64_t gap = line.frames.gap;
    T* to = line.at(part.first * tables_.radix);
    for (int64_t point = part.first; point < part.end; ++point) {
      const Columns<T>* column = columns_ + places[point];
      for (int64_t group = 0; group < groups; ++group, column += footprint, to += step * kLanes) {
        const auto* parts = &column->x;
        const Columns<T> z = L().scaled({parts[exchanged], parts[!exchanged]}, scale);
        if (step == 2) {
          L::store_pairs(z, to);
        } else {
          L::store(z.x, to);
          L::store(z.y, to + gap);
        }
      }
    }
  }

  const FftJob& job_;
  const CpuTables& tables_;
  int threads_;
  int64_t groups_;  ///< The vectors that hold a point of every column.
  Columns<T>* columns_;
  StoredFrames frames_;
  FrameLine<T> from_;
  FrameLine<T> to_;
  Planes<T> planes_{};
  Lookahead ahead_;
};

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
