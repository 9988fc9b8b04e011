// Transforms with a line in each lane. Included once for each SIMD target.
#if defined(ISOKERN_FFT_LANE_LINES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_FFT_LANE_LINES_INL
#undef ISOKERN_FFT_LANE_LINES_INL
#else
#define ISOKERN_FFT_LANE_LINES_INL
#endif

#include "ops/dsp/fft/lane_frames-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

/// Any radices fill the vectors, and windows and the bins of real signals cost a few instructions a point.
template <class T>
class LaneLines {
  using L = Lanes<T>;
  using Point = Columns<T>;

 public:
  LaneLines(const FftJob& job, void* memory)
      : job_(job),
        tables_(tables_of(job)),
        from_(job.from),
        to_(job.to),
        points_(std::min(job.from.end, tables_.length)),
        has_mirrors_(to_.real_length > 0 && to_.real_length % 2 == 0),
        columns_(static_cast<Point*>(memory)) {
    from_.end = from_.real_length > 0 ? from_.real_length / 2 + 1 : points_;
    to_.end = to_.real_length > 0 ? to_.real_length / 2 + 1 : std::min(to_.end, tables_.length);
    if (from_.real_length > 0) from_.exchanged = false;
    if (has_mirrors_) to_.exchanged = false;
  }

  static int64_t bytes(const FftJob& job) {
    return ceil_div((job.spectrum != nullptr ? 2 : 1) * tables_of(job).footprint * sizeof(Point), 128) * 128;
  }

  /// At most a vector's worth.
  void run(int64_t first, int64_t count) const {
    const uint32_t* inputs = tables_.input_places.data();
    const uint32_t* bins = tables_.bin_places.data();
    const int64_t length = tables_.length;
    Point* result = job_.spectrum != nullptr ? columns_ + tables_.footprint : columns_;
    const LaneFrames<T> from(from_, first, count, columns_, inputs);
    const LaneFrames<T> to(to_, first, count, result, bins);
    Lookahead ahead = look_ahead(from.memory(1), to.memory(0));
    from.read();
    if (from_.window != nullptr) apply_window(inputs);
    if (from_.real_length > 0) pack_bins(inputs);
    multiply(columns_, inputs, from_.factors, points_);
    for (int64_t i = points_; i < length; ++i) columns_[inputs[i]] = L().complex_zero();
    finish_block<T>(tables_, 0, columns_, 0, length, ahead);
    if (job_.spectrum != nullptr) {
      for (int64_t k = 0; k < length; ++k)
        put(result[inputs[k]],
            L().exchanged(L().times(taken(columns_[bins[k]]), broadcast(job_.spectrum, k))));
      finish_block<T>(tables_, 0, result, 0, length, ahead);
    }
    multiply(result, bins, to_.factors, has_mirrors_ ? to_.end - 1 : to_.end);
    if (has_mirrors_) unpack_bins(result, bins);
    if (to_.real_length > 0) (to_.exchanged ? result[0].x : result[0].y) = L::literal(0);
    to.write(has_mirrors_ ? 1 : static_cast<T>(job_.scale));
  }

 private:
  static const CpuTables& tables_of(const FftJob& job) {
    return *static_cast<const CpuTables&>(*job.tables).for_lanes;
  }

  static Point broadcast(const void* factors, int64_t index) {
    const T* parts = static_cast<const T*>(factors) + 2 * index;
    return {hn::Set(typename L::Tag(), parts[0]), hn::Set(typename L::Tag(), parts[1])};
  }

  // The compiler would copy a whole Point in small pieces.
  static HWY_INLINE Point taken(const Point& z) { return {z.x, z.y}; }
  static HWY_INLINE void put(Point& place, Point z) { place = {z.x, z.y}; }

  /// The passes fetch the next lines and the place for these, if those will stay in the cache.
  static Lookahead look_ahead(std::span<const char> source, std::span<const char> destination) {
    constexpr size_t kMostBytes = 256 << 10;
    const size_t bytes = std::max(source.size(), destination.size());
    if (bytes == 0 || bytes > kMostBytes) return {};
    return {(source.empty() ? destination : source).data(),
            (destination.empty() ? source : destination).data(), static_cast<int64_t>(bytes)};
  }

  static void multiply(Point* columns, const uint32_t* places, const void* factors, int64_t count) {
    if (factors == nullptr) return;
    for (int64_t i = 0; i < count; ++i)
      put(columns[places[i]], L().times(taken(columns[places[i]]), broadcast(factors, i)));
  }

  void apply_window(const uint32_t* places) const {
    const auto* weights = static_cast<const T*>(from_.window);
    const int64_t halving = from_.gap != 0 ? 1 : 0;
    auto* numbers = reinterpret_cast<typename L::real*>(columns_);
    const int64_t count = from_.window_length;
    for (int64_t i = 0; i < count; ++i)
      numbers[2 * int64_t{places[i >> halving]} + (i & halving)] *= hn::Set(typename L::Tag(), weights[i]);
    if (count % 2 == 1) columns_[places[points_ - 1]].y = L::literal(0);
  }

  /// From the bins of a real signal to the points of its inverse transform, with their parts exchanged.
  void pack_bins(const uint32_t* places) const {
    Point* columns = columns_;
    const int64_t points = points_;
    const void* roots = from_.real_roots;
    columns[0].y = L::literal(0);
    if (from_.real_length % 2 == 1) {
      for (int64_t k = 0; 2 * k < points; ++k) {
        const Point bin = taken(columns[places[k]]);
        put(columns[places[points - k]], {L::literal(0) - bin.y, bin.x});
        put(columns[places[k]], L().exchanged(bin));
      }
      return;
    }
    columns[places[points]].y = L::literal(0);
    for (int64_t k = 0; 2 * k <= points; ++k) {
      const Point low = taken(columns[places[k]]);
      const Point high = taken(columns[places[points - k]]);
      put(columns[places[k]], L().exchanged(L().packed_bin(low, high, broadcast(roots, k))));
      put(columns[places[points - k]],
          L().exchanged(L().packed_bin(high, low, broadcast(roots, points - k))));
    }
  }

  /// Scales the points first. No bin is then -0, so scaling it by 1 changes nothing.
  void unpack_bins(Point* columns, const uint32_t* places) const {
    const int64_t points = to_.end - 1;
    const void* roots = to_.real_roots;
    const auto scale = L::literal(job_.scale);
    const bool exchanged = job_.to.exchanged;
    const auto finished = [&](int64_t k) HWY_ATTR {
      const auto* parts = &columns[places[k]].x;
      return L().scaled({parts[exchanged], parts[!exchanged]}, scale);
    };
    put(columns[places[points]], taken(columns[0]));
    for (int64_t k = 0; 2 * k <= points; ++k) {
      const Point low = finished(k);
      const Point high = finished(points - k);
      put(columns[places[k]], L().real_bin(low, high, broadcast(roots, k)));
      put(columns[places[points - k]], L().real_bin(high, low, broadcast(roots, points - k)));
    }
    columns[places[points]].y = L::literal(0);
  }

  const FftJob& job_;
  const CpuTables& tables_;
  Frames from_;  ///< These two describe what is in memory.
  Frames to_;
  int64_t points_;  ///< Those that a transform is given.
  bool has_mirrors_;
  Point* columns_;
};

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
