// Moves one line between any frames and a pair of planes. Included once for each SIMD target.
#if defined(ISOKERN_FFT_PLANE_FRAMES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef ISOKERN_FFT_PLANE_FRAMES_INL
#undef ISOKERN_FFT_PLANE_FRAMES_INL
#else
#define ISOKERN_FFT_PLANE_FRAMES_INL
#endif

#include "ops/dsp/fft/cpu_line.hpp"
#include "ops/dsp/fft/passes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {

/// Each function takes a part of the line, so that threads can share it.
template <class T>
class PlaneFrames {
  using L = Lanes<T>;
  using Span = PointSpan;
  static constexpr int64_t kLanes = L::kCount;

 public:
  PlaneFrames(const FrameLine<T>& line, Planes<T> planes)
      : line_(line),
        frames_(line.frames),
        planes_(planes),
        parts_(frames_.exchanged ? Planes<T>{planes.y, planes.x} : planes) {}

  /// What is not in the row becomes zero.
  HWY_NOINLINE void read(Span part) const {
    const Planes<T> to = parts_;
    const T* numbers = line_.at(0);
    const int64_t step = frames_.step;
    const int64_t gap = frames_.gap;
    const Span paired = visit_pairs(
        part, [=](int64_t i) HWY_ATTR { to.store(i, L::load_pairs(numbers + 2 * i)); },
        [=](int64_t i) {
          to.x[i] = numbers[i * step];
          to.y[i] = numbers[i * step + gap];
        });
    for (const Span rest : {Span{part.first, paired.first}, Span{paired.end, part.end}}) {
      if (rest.first == rest.end) continue;
      read_plane(rest, rest.within(line_.x), 0, to.x);
      read_plane(rest, rest.within(line_.y), frames_.gap, to.y);
    }
    if (frames_.window != nullptr) apply_window(part.within(line_.wanted));
    multiply(planes_, part.within(line_.wanted), frames_.factors);
  }

  HWY_NOINLINE void write(Span part, T scale) const {
    const Planes<T> from = parts_;
    T* numbers = line_.at(0);
    const auto factor = hn::Set(typename L::Tag(), scale);
    const int64_t step = frames_.step;
    const int64_t gap = frames_.gap;
    const Span paired = visit_pairs(
        part, [=](int64_t i) HWY_ATTR { L::store_pairs(L().scaled(from.load(i), factor), numbers + 2 * i); },
        [=](int64_t i) HWY_ATTR {
          numbers[i * step] = dialect::fused(scale, from.x[i], T{});
          numbers[i * step + gap] = dialect::fused(scale, from.y[i], T{});
        });
    for (const Span rest : {Span{part.first, paired.first}, Span{paired.end, part.end}}) {
      if (rest.first == rest.end) continue;
      write_plane(rest.within(line_.x), from.x, 0, scale);
      write_plane(rest.within(line_.y), from.y, frames_.gap, scale);
    }
  }

  static HWY_NOINLINE void multiply(Planes<T> planes, Span part, const void* given) {
    if (given == nullptr) return;
    const auto* factors = static_cast<const T*>(given);
    int64_t i = part.first;
    for (; i + kLanes <= part.end; i += kLanes)
      planes.store(i, L().times(planes.load(i), L::load_pairs(factors + 2 * i)));
    for (; i < part.end; ++i) {
      const auto z = Scalars<T>().times({planes.x[i], planes.y[i]}, {factors[2 * i], factors[2 * i + 1]});
      planes.x[i] = z.x;
      planes.y[i] = z.y;
    }
  }

 private:
  /// Visits the points whose parts are both there and interleaved, and returns them. Packed ones go by whole
  /// vectors, of which the last may overlap its neighbour.
  template <class VisitVector, class VisitPoint>
  HWY_INLINE Span visit_pairs(Span part, const VisitVector& visit_vector,
                              const VisitPoint& visit_point) const {
    if (frames_.step == 1) return {part.first, part.first};
    const Span both = part.within(line_.x).within(line_.y);
    if (frames_.step == 2 && frames_.gap == 1 && both.end - both.first >= kLanes) {
      for (int64_t i = both.first; i < both.end; i += kLanes) visit_vector(std::min(i, both.end - kLanes));
    } else {
      for (int64_t i = both.first; i < both.end; ++i) visit_point(i);
    }
    return both;
  }

  void read_plane(Span part, Span present, int64_t offset, T* plane) const {
    std::fill(plane + part.first, plane + present.first, T{});
    const T* from = line_.at(present.first) + offset;
    const int64_t step = frames_.step;
    for (int64_t i = 0; i < present.end - present.first; ++i) plane[present.first + i] = from[i * step];
    std::fill(plane + present.end, plane + part.end, T{});
  }

  void write_plane(Span part, const T* plane, int64_t offset, T scale) const {
    const int64_t step = frames_.step;
    T* to = line_.at(part.first) + offset;
    for (int64_t i = 0; i < part.end - part.first; ++i)
      to[i * step] = dialect::fused(scale, plane[part.first + i], T{});
  }

  void apply_window(Span part) const {
    const auto* weights = static_cast<const T*>(frames_.window);
    const Planes<T> planes = planes_;
    if (frames_.gap == 0) {
      for (int64_t i = part.first; i < part.end; ++i) planes.x[i] *= weights[i];
      return;
    }
    const int64_t count = frames_.window_length;
    int64_t i = part.first;
    for (; i + kLanes <= std::min(part.end, count / 2); i += kLanes) {
      const Columns<T> z = planes.load(i);
      const Columns<T> weight = L::load_pairs(weights + 2 * i);
      planes.store(i, {z.x * weight.x, z.y * weight.y});
    }
    for (; i < part.end; ++i) {
      planes.x[i] *= weights[2 * i];
      planes.y[i] = 2 * i + 1 < count ? planes.y[i] * weights[2 * i + 1] : 0;
    }
  }

  const FrameLine<T>& line_;
  const Frames& frames_;
  Planes<T> planes_;
  Planes<T> parts_;  ///< The planes, in the order of the parts in memory.
};

/// Goes between the packed bins of a real signal of an even length, and the planes of its `points`, of which
/// there are at least a vector's worth. A step takes a vector of each from the front, and their mirrors.
template <class T>
class RealBins {
  using L = Lanes<T>;
  static constexpr int64_t kLanes = L::kCount;

 public:
  explicit RealBins(const Frames& frames)
      : points_(frames.real_length / 2), roots_(static_cast<const T*>(frames.real_roots)) {}

  /// The steps from 0 to here overlap no other. Those up to middle().end do.
  PointSpan middle() const { return {(points_ + 1) / 2 / kLanes * kLanes, points_ / 2 + 1}; }

  /// The points come out with their parts exchanged.
  HWY_NOINLINE void pack(PointSpan part, const T* bins, Planes<T> planes) const {
    const RealBins self = *this;
    self.for_each_step(part, [=](int64_t k, int64_t mirror) HWY_ATTR {
      Columns<T> low = L::load_pairs(bins + 2 * k);
      Columns<T> high = reversed(L::load_pairs(bins + 2 * mirror));
      if (k == 0) make_real(low, high);
      planes.store(k, L().exchanged(L().packed_bin(low, high, self.roots(k))));
      planes.store(mirror, reversed(L().exchanged(L().packed_bin(high, low, reversed(self.roots(mirror))))));
    });
  }

  /// The planes end with their first point again. Scaling comes first, and so no bin is -0.
  HWY_NOINLINE void unpack(PointSpan part, Planes<T> planes, T scale, T* bins) const {
    const RealBins self = *this;
    const auto factor = hn::Set(typename L::Tag(), scale);
    self.for_each_step(part, [=](int64_t k, int64_t mirror) HWY_ATTR {
      const Columns<T> low = L().scaled(planes.load(k), factor);
      const Columns<T> high = reversed(L().scaled(planes.load(mirror), factor));
      Columns<T> front = L().real_bin(low, high, self.roots(k));
      Columns<T> back = L().real_bin(high, low, reversed(self.roots(mirror)));
      if (k == 0) make_real(front, back);
      L::store_pairs(front, bins + 2 * k);
      L::store_pairs(reversed(back), bins + 2 * mirror);
    });
  }

 private:
  template <class Step>
  HWY_INLINE void for_each_step(PointSpan part, const Step& step) const {
    for (int64_t done = part.first; done < part.end; done += kLanes) {
      // A step in the middle must not reach the last bin, which is special.
      const int64_t k = std::min(done, points_ - kLanes);
      step(k, points_ - k - (kLanes - 1));
    }
  }

  HWY_INLINE Columns<T> roots(int64_t k) const { return L::load_pairs(roots_ + 2 * k); }

  static HWY_INLINE Columns<T> reversed(Columns<T> z) {
    return {hn::Reverse(typename L::Tag(), z.x), hn::Reverse(typename L::Tag(), z.y)};
  }

  static HWY_INLINE void make_real(Columns<T>& first, Columns<T>& last) {
    const auto lane = hn::FirstN(typename L::Tag(), 1);
    first.y = hn::IfThenZeroElse(lane, first.y);
    last.y = hn::IfThenZeroElse(lane, last.y);
  }

  int64_t points_;
  const T* roots_;
};

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
