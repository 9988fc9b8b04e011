#include <algorithm>

#include "isokern/detail/memory.hpp"
#include "isokern/detail/threads.hpp"
#include "math/cpu_targets.hpp"
#include "ops/dsp/fft/cpu_tables.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/dsp/fft/cpu.cpp"
#include <hwy/foreach_target.h>  // Compiles this file once for each target, so it precedes highway.h.
#include <hwy/highway.h>

#include "ops/dsp/fft/lane_lines-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace isokern::detail::HWY_NAMESPACE {
namespace {

using Span = PointSpan;

/// Transforms a line at a time in buffers of its own, with `threads` on each.
template <class T>
class Worker {
  using L = Lanes<T>;
  static constexpr int64_t kLanes = L::kCount;

 public:
  Worker(const FftJob& job, void* memory, int threads)
      : job_(job),
        tables_(static_cast<const CpuTables&>(*job.tables)),
        threads_(threads),
        groups_(ceil_div(tables_.radix, kLanes)),
        columns_(static_cast<Columns<T>*>(memory)) {
    planes_.x = reinterpret_cast<T*>(columns_ + groups_ * tables_.footprint);
    planes_.y = planes_.x + plane_length(tables_);
    // Vectors read past a line, and subnormals there would slow them.
    for (T* plane : {planes_.x, planes_.y}) std::fill_n(plane + tables_.length, kLanes, T{});
  }

  static int64_t bytes(const CpuTables& tables) {
    const int64_t columns = ceil_div(tables.radix, kLanes) * tables.footprint * sizeof(Columns<T>);
    return ceil_div(columns + 2 * plane_length(tables) * sizeof(T), 128) * 128;
  }

  void run(int64_t index) {
    const FrameLine<T> from(job_.from, index, tables_.length);
    const FrameLine<T> to(job_.to, index, tables_.length);
    look_ahead(index, to);
    transform(read(from));
    if (job_.spectrum != nullptr) {
      const T* spectrum = static_cast<const T*>(job_.spectrum) + 2 * from.row * job_.spectrum_pitch;
      share(tables_.column_length, [&](Span part) { order_bins(part, spectrum); });
      transform({planes_.y, planes_.x});
    }
    if (to.is_plain && tables_.radix % kLanes == 0 && to.wanted.first % tables_.radix == 0) {
      const Span wanted{to.wanted.first / tables_.radix, tables_.column_length};
      return share(wanted.end, [&](Span part) { write_bins(part.within(wanted), to); });
    }
    share(tables_.column_length, [&](Span part) { order_bins(part, nullptr); });
    share(tables_.length, [&](Span part) { write_planes(part, to); });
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
  void look_ahead(int64_t index, const FrameLine<T>& to) {
    constexpr int64_t kLongest = (128 << 10) / (2 * sizeof(T));
    if (tables_.length > kLongest || index + 1 == job_.lines) return;
    const FrameLine<T> next(job_.from, index + 1, tables_.length);
    ahead_ = {reinterpret_cast<const char*>(next.at(0)),
              reinterpret_cast<const char*>(to.at(to.wanted.first)),
              2 * std::max(next.x.end, to.x.end) * static_cast<int64_t>(sizeof(T))};
  }

  Planes<T> read(const FrameLine<T>& line) const {
    const Frames& frames = line.frames;
    if (line.is_plain && frames.step == 1 && !frames.exchanged && tables_.column_length % kLanes == 0)
      return {line.at(0), line.at(0) + frames.gap};
    share(tables_.length, [&](Span part) { read_planes(part, line); });
    return planes_;
  }

  /// The first of the points in both planes that whole vectors of pairs cover, and their end.
  static Span paired_span(Span part, const FrameLine<T>& line) {
    const Span both = part.within(line.x).within(line.y);
    return {both.first, both.first + (line.frames.step == 2 ? (both.end - both.first) / kLanes * kLanes : 0)};
  }

  HWY_NOINLINE void read_planes(Span part, const FrameLine<T>& line) const {
    const Frames& frames = line.frames;
    const Planes<T> to = frames.exchanged ? Planes<T>{planes_.y, planes_.x} : planes_;
    const Span paired = paired_span(part, line);
    for (int64_t i = paired.first; i < paired.end; i += kLanes) {
      const auto z = L::load_pairs(line.at(i));
      L::store(z.x, to.x + i);
      L::store(z.y, to.y + i);
    }
    for (const Span rest : {Span{part.first, paired.first}, Span{paired.end, part.end}}) {
      if (rest.first == rest.end) continue;
      read_plane(rest, rest.within(line.x), line, 0, to.x);
      read_plane(rest, rest.within(line.y), line, frames.gap, to.y);
    }
    if (frames.factors != nullptr) multiply(part.within(line.wanted), static_cast<const T*>(frames.factors));
  }

  static void read_plane(Span part, Span present, const FrameLine<T>& line, int64_t offset, T* plane) {
    std::fill(plane + part.first, plane + present.first, T{});
    const T* from = line.at(present.first) + offset;
    const int64_t step = line.frames.step;
    for (int64_t i = 0; i < present.end - present.first; ++i) plane[present.first + i] = from[i * step];
    std::fill(plane + present.end, plane + part.end, T{});
  }

  void multiply(Span part, const T* factors) const {
    const Planes<T> planes = planes_;
    for (int64_t i = part.first; i < part.end; ++i) {
      const auto z = Scalars<T>().times({planes.x[i], planes.y[i]}, {factors[2 * i], factors[2 * i + 1]});
      planes.x[i] = z.x;
      planes.y[i] = z.y;
    }
  }

  void transform(Planes<T> line) {
    const int64_t length = tables_.column_length;
    share(length, [&](Span part) { run_first_pass(tables_, line, columns_, part.first, part.end); });
    if (threads_ == 1) {
      for (int64_t group = 0; group < groups_; ++group)
        finish_block<T>(tables_, 0, columns_of(group), 0, length, ahead_);
      return;
    }
    const int64_t left = tables_.passes[0].left;
    share(left, [&](Span part) {
      Lookahead nothing;
      for (int64_t group = 0; group < groups_; ++group)
        run_later_pass<T>(tables_, 0, columns_of(group), {0, length, part.first, part.end}, nothing);
    });
    const int64_t blocks = length / left;
    for_each_task(threads_, groups_ * blocks, [&](int64_t task, int) {
      Lookahead nothing;
      finish_block<T>(tables_, 1, columns_of(task / blocks), task % blocks * left, (task % blocks + 1) * left,
                      nothing);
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
        L::store(z.x, planes.x + bin);
        L::store(z.y, planes.y + bin);
      }
    }
  }

  HWY_NOINLINE void order_last_bins(Span bins, const Columns<T>& column, const T* spectrum) const {
    const auto* lanes = reinterpret_cast<const T*>(&column);
    std::copy_n(lanes, bins.end - bins.first, planes_.x + bins.first);
    std::copy_n(lanes + kLanes, bins.end - bins.first, planes_.y + bins.first);
    if (spectrum != nullptr) multiply(bins, spectrum);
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

  HWY_NOINLINE void write_planes(Span part, const FrameLine<T>& line) const {
    const Frames& frames = line.frames;
    if (frames.factors != nullptr) multiply(part.within(line.wanted), static_cast<const T*>(frames.factors));
    const Planes<T> from = frames.exchanged ? Planes<T>{planes_.y, planes_.x} : planes_;
    const Span paired = paired_span(part, line);
    const auto scale = L::literal(job_.scale);
    for (int64_t i = paired.first; i < paired.end; i += kLanes)
      L::store_pairs(L().scaled({L::load(from.x + i), L::load(from.y + i)}, scale), line.at(i));
    for (const Span rest : {Span{part.first, paired.first}, Span{paired.end, part.end}}) {
      if (rest.first == rest.end) continue;
      write_plane(rest.within(line.x), from.x, line, 0);
      write_plane(rest.within(line.y), from.y, line, frames.gap);
    }
  }

  void write_plane(Span part, const T* plane, const FrameLine<T>& line, int64_t offset) const {
    const auto scale = static_cast<T>(job_.scale);
    const int64_t step = line.frames.step;
    T* to = line.at(part.first) + offset;
    for (int64_t i = 0; i < part.end - part.first; ++i)
      to[i * step] = dialect::fused(scale, plane[part.first + i], T{});
  }

  const FftJob& job_;
  const CpuTables& tables_;
  int threads_;
  int64_t groups_;  ///< The vectors that hold a point of every column.
  Columns<T>* columns_;
  Planes<T> planes_{};
  Lookahead ahead_;
};

template <class T>
void transform_in_lanes(const FftJob& job, int threads) {
  constexpr int64_t kLanes = Lanes<T>::kCount;
  // A vector's lines should be of one row, unless that leaves most lanes empty.
  int64_t per_row = std::max(job.from.per_row, job.to.per_row);
  if (2 * per_row < kLanes || job.lines % per_row != 0) per_row = job.lines;
  const int64_t row_vectors = ceil_div(per_row, kLanes);
  const int64_t vectors = job.lines / per_row * row_vectors;
  // Neighbouring columns share cache lines, so a thread takes many.
  constexpr int64_t kTasksPerThread = 4;
  const int64_t per_task = ceil_div(vectors, kTasksPerThread * threads);
  const int64_t tasks = ceil_div(vectors, per_task);
  const int workers = static_cast<int>(std::min<int64_t>(threads, tasks));
  const int64_t bytes = LaneLines<T>::bytes(job);
  const auto memory = scratch<char>(Device(), workers * bytes);
  for_each_task(workers, tasks, [&](int64_t task, int rank) {
    const LaneLines<T> lines(job, memory.get() + rank * bytes);
    for (int64_t vector = task * per_task; vector < std::min((task + 1) * per_task, vectors); ++vector) {
      const int64_t first = vector % row_vectors * kLanes;
      lines.run(vector / row_vectors * per_row + first, std::min(kLanes, per_row - first));
    }
  });
}

template <class T>
void transform_as(const Device& device, const FftJob& job) {
  const auto& tables = static_cast<const CpuTables&>(*job.tables);
  const int threads = threads_for(device, job.lines * tables.length, kFftGrain);
  if (runs_in_lanes(job, Lanes<T>::kCount, threads)) return transform_in_lanes<T>(job, threads);
  const bool shares_lines = tables.length >= 4 * kFftGrain && 2 * job.lines <= threads;
  const int64_t lines_per_task = ceil_div(kFftGrain, tables.length);
  const int64_t tasks = ceil_div(job.lines, lines_per_task);
  const int workers = shares_lines ? 1 : static_cast<int>(std::min<int64_t>(threads, tasks));
  const int64_t bytes = Worker<T>::bytes(tables);
  const auto memory = scratch<char>(Device(), workers * bytes);
  const auto run_task = [&](int64_t task, int rank) {
    Worker<T> worker(job, memory.get() + rank * bytes, shares_lines ? threads : 1);
    for (int64_t line = task * lines_per_task; line < std::min((task + 1) * lines_per_task, job.lines);
         ++line)
      worker.run(line);
  };
  if (!shares_lines) return for_each_task(workers, tasks, run_task);
  for (int64_t task = 0; task < tasks; ++task) run_task(task, 0);
}

}  // namespace

void transform_lines(const Device& device, const FftJob& job) {
  if (job.tables->dtype == DType::complex64) return transform_as<float>(device, job);
  transform_as<double>(device, job);
}

}  // namespace isokern::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isokern::detail {

HWY_EXPORT(transform_lines);

FftKernels FftKernels::cpu() {
  return {
      [](const Device&) { return TableHome{}; }, prepare_cpu_tables,
      [](const Device& device, const FftJob& job) { HWY_DYNAMIC_DISPATCH(transform_lines)(device, job); }};
}

}  // namespace isokern::detail
#endif
