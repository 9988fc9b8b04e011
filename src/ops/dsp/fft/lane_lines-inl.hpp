// Transforms with a line in each lane. Included once for each SIMD target.
#if defined(ISOKERN_FFT_LANE_LINES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_FFT_LANE_LINES_INL
#undef ISOKERN_FFT_LANE_LINES_INL
#else
#define ISOKERN_FFT_LANE_LINES_INL
#endif

#include "ops/dsp/fft/lane_frames-inl.hpp"
#include "ops/dsp/tuning.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

/// Any radices fill the vectors, and windows and the bins of real signals cost a few instructions a point.
template <class T>
class LaneLines {
  using L = Lanes<T>;
  using Point = Columns<T>;

 public:
  LaneLines(const FftJob& job, const LineVectors& vectors, void* memory)
      : job_(job),
        tables_(tables_of(job)),
        vectors_(vectors),
        frames_(job),
        columns_(static_cast<Point*>(memory)),
        result_(job.spectrum != nullptr ? columns_ + tables_.footprint : columns_),
        reader_(from_, columns_, tables_.input_places.data(), columns_ + tables_.footprint),
        writer_(to_, result_, tables_.bin_places.data(),
                job.spectrum != nullptr ? columns_ : columns_ + tables_.footprint) {}

  /// Two sets of columns. The one that is not in use holds the lines that are cut.
  static int64_t bytes(const FftJob& job) { return 2 * tables_of(job).footprint * sizeof(Point); }

  void run(int64_t vector) {
    const uint32_t* inputs = tables_.input_places.data();
    const uint32_t* bins = tables_.bin_places.data();
    const int64_t length = tables_.length;
    Point* result = result_;
    reader_.seek(vectors_.lines(vector));
    writer_.seek(vectors_.lines(vector));
    Lookahead ahead = look_ahead(reader_.memory(1), writer_.memory(0));
    reader_.read();
    if (from_.real_length > 0) pack_bins(inputs);
    multiply(columns_, inputs, from_.factors, frames_.points);
    for (int64_t i = frames_.points; i < length; ++i) columns_[inputs[i]] = L().complex_zero();
    finish_block<T>(tables_, 0, columns_, 0, length, ahead);
    if (job_.spectrum != nullptr) {
      for (int64_t k = 0; k < length; ++k)
        put(result[inputs[k]],
            L().exchanged(L().times(taken(columns_[bins[k]]), broadcast(job_.spectrum, k))));
      finish_block<T>(tables_, 0, result, 0, length, ahead);
    }
    multiply(result, bins, to_.factors, frames_.has_mirrors ? to_.end - 1 : to_.end);
    if (frames_.has_mirrors) unpack_bins(result, bins);
    if (to_.real_length > 0) (to_.exchanged ? result[0].x : result[0].y) = L::literal(0);
    writer_.write(frames_.has_mirrors ? 1 : static_cast<T>(job_.scale));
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
  static Lookahead look_ahead(Fetch source, Fetch destination) {
    constexpr int64_t kMostSteps = tuning::fft::kPrefetchedLanesBytes / sizeof(Point);
    const int64_t steps = std::max(source.steps, destination.steps);
    Lookahead ahead{source.steps > 0 ? source : destination, destination.steps > 0 ? destination : source};
    ahead.source.steps = steps > kMostSteps ? 0 : steps;
    return ahead;
  }

  static void multiply(Point* columns, const uint32_t* places, const void* factors, int64_t count) {
    if (factors == nullptr) return;
    for (int64_t i = 0; i < count; ++i)
      put(columns[places[i]], L().times(taken(columns[places[i]]), broadcast(factors, i)));
  }

  /// From the bins of a real signal to the points of its inverse transform, with their parts exchanged.
  void pack_bins(const uint32_t* places) const {
    Point* columns = columns_;
    const int64_t points = frames_.points;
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
  const LineVectors& vectors_;
  StoredFrames frames_;
  const Frames& from_ = frames_.from;
  const Frames& to_ = frames_.to;
  Point* columns_;
  Point* result_;
  LaneFrames<T> reader_;
  LaneFrames<T> writer_;
};

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
