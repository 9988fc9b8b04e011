// Transforms too short to fill vectors by themselves. Included once for each SIMD target.
#if defined(ISOKERN_FFT_SHORT_LINES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_FFT_SHORT_LINES_INL
#undef ISOKERN_FFT_SHORT_LINES_INL
#else
#define ISOKERN_FFT_SHORT_LINES_INL
#endif

#include "ops/dsp/fft/cpu_line.hpp"
#include "ops/dsp/fft/passes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

/// Each lane has a line of its own.
template <class T>
class ShortLines {
  using L = Lanes<T>;
  static constexpr int64_t kLanes = L::kCount;

 public:
  explicit ShortLines(const FftJob& job) : job_(job), tables_(static_cast<const CpuTables&>(*job.tables)) {}

  void run(int64_t first, int64_t end) {
    const int64_t length = tables_.length;
    const auto scale = L::literal(job_.scale);
    for (; first < end; first += kLanes) {
      const int64_t count = std::min(kLanes, end - first);
      Columns<T>* columns = columns_[0];
      std::fill_n(columns, tables_.footprint, L().complex_zero());
      visit_parts(job_.from, first, count, tables_.input_places.data(), columns,
                  [](T& lane, const T& part) { lane = part; });
      multiply(job_.from, tables_.input_places.data(), columns);
      finish_block<T>(tables_, 0, columns, 0, length, nothing_);
      if (job_.spectrum != nullptr) {
        columns = columns_[1];
        for (int64_t k = 0; k < length; ++k) {
          columns[tables_.input_places[k]] =
              L().exchanged(L().times(columns_[0][tables_.bin_places[k]], broadcast(job_.spectrum, k)));
        }
        finish_block<T>(tables_, 0, columns, 0, length, nothing_);
      }
      multiply(job_.to, tables_.bin_places.data(), columns);
      for (const uint32_t place : tables_.bin_places) columns[place] = L().scaled(columns[place], scale);
      visit_parts(job_.to, first, count, tables_.bin_places.data(), columns,
                  [](const T& lane, T& part) { part = lane; });
    }
  }

 private:
  static Columns<T> broadcast(const void* factors, int64_t index) {
    const T* parts = static_cast<const T*>(factors) + 2 * index;
    return {L::literal(parts[0]), L::literal(parts[1])};
  }

  void multiply(const Frames& frames, const uint32_t* places, Columns<T>* columns) const {
    if (frames.factors == nullptr) return;
    for (int64_t i = 0; i < std::min(frames.end, tables_.length); ++i)
      columns[places[i]] = L().times(columns[places[i]], broadcast(frames.factors, i));
  }

  /// Pairs each number of `count` lines that is in its row with its lane.
  template <class Visit>
  void visit_parts(const Frames& frames, int64_t first, int64_t count, const uint32_t* places,
                   Columns<T>* columns, const Visit& visit) const {
    // Lines that each have a row differ only in where that is.
    const int64_t alike = frames.per_row == 1 ? count : 1;
    const int64_t pitch = frames.pitch;
    for (int64_t lane = 0; lane < count; lane += alike) {
      const FrameLine<T> line(frames, first + lane, tables_.length);
      for (const bool imaginary : {false, true}) {
        T* all_lanes = reinterpret_cast<T*>(columns) + lane + (imaginary != frames.exchanged ? kLanes : 0);
        const PointSpan present = imaginary ? line.y : line.x;
        for (int64_t i = present.first; i < present.end; ++i) {
          T* lanes = all_lanes + places[i] * 2 * kLanes;
          T* parts = line.at(i) + (imaginary ? frames.gap : 0);
          UNROLL
          for (int64_t k = 0; k < kLanes; ++k) {
            if (k < alike) visit(lanes[k], parts[k * pitch]);
          }
        }
      }
    }
  }

  const FftJob& job_;
  const CpuTables& tables_;
  Lookahead nothing_;
  Columns<T> columns_[2][2 * CpuTables::kLongestShort];
};

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
