#include <algorithm>
#include <bit>
#include <optional>
#include <span>
#include <vector>

#include "backends/jit/batch.hpp"
#include "backends/jit/memory.hpp"
#include "core/placement.hpp"
#include "isokern/reduce.hpp"
#include "ops/events/grid/kernels.hpp"
#include "ops/events/jit_events.hpp"
#include "ops/events/tuning.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kCellBytes = sizeof(int64_t);

jit::Arguments grid_arguments(const Binning& binning) {
  const auto& [first, last] = binning.accepted;
  return rule_arguments(binning) +
         jit::Arguments{
             {"accepted_first", first},      {"accepted_width", static_cast<uint64_t>(last) - first},
             {"accepts_any", first <= last}, {"origin", binning.origin},
             {"span", binning.span},         {"inverse_span", binning.inverse_span}};
}

/// The rows to leave out at the start so that the rest can be read four at a time, if there is such a count.
std::optional<int64_t> rows_before_fours(const EventColumns& events) {
  const auto phase = [](const auto* column) {
    return reinterpret_cast<uintptr_t>(column) / sizeof(*column) % 4;
  };
  if (phase(events.x) != phase(events.p) || phase(events.y) != phase(events.p) ||
      phase(events.t) % 2 != phase(events.p) % 2)
    return {};
  return (4 - phase(events.p)) % 4;
}

/// How tiles.cl cuts a grid on one device.
struct Tiling {
  static constexpr int kMostChannels = 256;

  int64_t tile_cells;
  int tile_bits;
  int64_t tiles;
  int64_t record_words;
  int64_t per_thread;
  int64_t sort_threads;
  int64_t sum_threads;

  /// None if the events or the grid do not suit the method.
  static std::optional<Tiling> plan(const jit::Batch& batch, const Binning& binning, int64_t events) {
    if (binning.rule != Rule::count && binning.rule != Rule::voxel) return {};
    const int64_t fewest =
        std::min<int64_t>(tuning::grid::kFewestSortedEvents, batch.context().launch_bytes() / kCellBytes);
    if (events < std::max(fewest, 2 * binning.channels * binning.pixels())) return {};
    if (!binning.is_narrow() || binning.accepted.is_empty() || binning.channels > kMostChannels) return {};
    Tiling tiling{};
    // Drivers keep a little for themselves.
    tiling.tile_cells = std::min<int64_t>(batch.context().limits().shared_bytes, 48 << 10) / 4 - 256;
    tiling.tile_bits = std::min(highest_bit(tiling.tile_cells / binning.channels), 12);
    tiling.tiles = ceil_div(binning.pixels(), 1 << tiling.tile_bits);
    if (tiling.tiles > kMostTiles) return {};
    tiling.record_words = binning.span < int64_t{1} << (31 - tiling.tile_bits) ? 1 : 2;
    const bool is_wgsl = batch.context().runtime().language() == jit::Language::wgsl;
    tiling.per_thread =
        (is_wgsl ? tuning::grid::kWebgpuSortedWords : tuning::grid::kOpenclSortedWords) / tiling.record_words;
    tiling.sort_threads =
        batch.group_threads((tiling.tile_cells - 3 * kMostTiles) / (tiling.per_thread * tiling.record_words));
    tiling.sum_threads =
        batch.group_threads(is_wgsl ? tuning::grid::kWebgpuSumThreads : tuning::grid::kOpenclSumThreads);
    return tiling;
  }

  int64_t batch_events() const { return sort_threads * per_thread; }

  jit::KernelName kernel(const char* function, int64_t threads, Rule rule) const {
    return {"ops/events/grid/tiles.cl", function,
            with_rule(rule, {{"THREADS", threads},
                             {"WIDE_RECORDS", record_words == 2},
                             {"BATCH", batch_events()},
                             {"PER_THREAD", per_thread},
                             {"TURNS", per_thread / 4},
                             {"WORKSPACE", batch_events() * record_words},
                             {"MOST_TILES", kMostTiles},
                             {"TILE_CELLS", tile_cells},
                             {"LANES", std::min<int64_t>(16, threads)}})};
  }
};

class JitGrid final : public Grid {
 public:
  JitGrid(const Device& device, const Binning& binning)
      : context_(jit::Context::of(device)), binning_(binning), summary_(zeros(sizeof(SummaryKeys))) {
    const int64_t cells = binning.channels * binning.pixels();
    const int64_t most = context_->launch_bytes() / kCellBytes;
    // A mean's further planes are cut like the first ones.
    for (int64_t base = 0; base < binning.planes() * binning.pixels(); base += cells) {
      for (int64_t first = 0; first < cells; first += most) {
        const int64_t count = std::min(most, cells - first);
        parts_.push_back({base + first, count, zeros(count * kCellBytes)});
      }
    }
  }

  void add(const EventColumns& events) override {
    for (int64_t first = 0; first < events.count; first += tuning::grid::kMostSortedEvents) {
      const EventColumns part =
          events.slice(first, std::min(tuning::grid::kMostSortedEvents, events.count - first));
      jit::Batch batch(*context_);
      const auto tiling = parts_.size() == 1 ? Tiling::plan(batch, binning_, part.count) : std::nullopt;
      const auto head = rows_before_fours(part);
      if (tiling && head) {
        const int64_t body = (part.count - *head) / 4 * 4;
        scatter(batch, part.slice(0, *head));
        sort_and_sum(batch, part.slice(*head, body), *tiling);
        scatter(batch, part.slice(*head + body, part.count - *head - body));
      } else {
        scatter(batch, part);
      }
      batch.submit();
    }
  }

  Summary summary() override {
    SummaryKeys keys{};
    jit::copy_bytes(*context_, &keys, summary_.get(), sizeof(keys));
    return keys.decoded();
  }

  void write(void* output, bool /*is_past_cache*/) override {
    jit::Batch batch(*context_);
    const int64_t cell_bytes = itemsize(binning_.dtype);
    const size_t outputs = parts_.size() * binning_.channels / binning_.planes();
    for (size_t k = 0; k < outputs; ++k) {
      const Part& part = parts_[k];
      char* first = static_cast<char*>(output) + part.first * cell_bytes;
      // The kernel writes whole words, which bytes may share with their neighbours.
      void* written = cell_bytes == 1 ? batch.scratch(part.count) : first;
      batch.add(scatter_kernel(batch, "write_grid", binning_.rule),
                ceil_div(part.count, batch.group_threads()),
                arguments_for(part) +
                    jit::Arguments{{"finished_cells", part.cells.get()},
                                   {"event_cells", parts_[(k + outputs) % parts_.size()].cells.get()},
                                   {"output", written}});
      batch.submit();
      if (written != first) jit::copy_bytes(*context_, first, written, part.count);
    }
  }

  void read(int64_t* cells) override {
    for (const Part& part : parts_)
      jit::copy_bytes(*context_, cells + part.first, part.cells.get(), part.count * kCellBytes);
    // A cell's first word has a sign of its own.
    for (int64_t& cell : std::span(cells, binning_.planes() * binning_.pixels()))
      cell = static_cast<int64_t>((cell & ~uint64_t{UINT32_MAX}) + static_cast<int32_t>(cell));
  }

 private:
  /// As many cells as a launch can see.
  struct Part {
    int64_t first;
    int64_t count;
    std::shared_ptr<void> cells;
  };

  /// One from each group.
  struct Summaries {
    int64_t count;
    void* words;

    Summaries(jit::Batch& batch, int64_t groups)
        : count(groups), words(batch.scratch(groups * kSummaryWords * 4)) {}
  };

  std::shared_ptr<void> zeros(int64_t bytes) const {
    auto memory = context_->allocate(bytes);
    jit::clear_bytes(*context_, memory.get(), bytes);
    return memory;
  }

  static jit::KernelName scatter_kernel(const jit::Batch& batch, const char* function, Rule rule) {
    const int64_t threads = batch.group_threads();
    return {"ops/events/grid/scatter.cl", function,
            with_rule(rule, {{"THREADS", threads},
                             {"BATCH", threads * tuning::grid::kScatteredPerThread},
                             {"WORKSPACE", threads * kSummaryWords}})};
  }

  jit::Arguments arguments_for(const Part& part) const {
    return grid_arguments(binning_) + jit::Arguments{{"cells", part.cells.get()},
                                                     {"first_cell", part.first},
                                                     {"cell_count", part.count}};
  }

  void gather(jit::Batch& batch, const EventColumns& events, const Summaries& summaries) const {
    batch.add(scatter_kernel(batch, "gather_summaries", Rule::count), 1,
              {{"summaries", summaries.words},
               {"summary_count", summaries.count},
               {"total_summary", summary_.get()},
               {"key_of_end", INT64_MAX - events.first_index - events.count}});
  }

  void scatter(jit::Batch& batch, const EventColumns& events) const {
    if (events.count == 0) return;
    const Summaries summaries(
        batch, ceil_div(events.count, batch.group_threads() * tuning::grid::kScatteredPerThread));
    for (const Part& part : parts_) {
      batch.add(scatter_kernel(batch, "scatter", binning_.rule), summaries.count,
                arguments_for(part) + jit::Arguments{{"times", events.t},
                                                     {"xs", events.x},
                                                     {"ys", events.y},
                                                     {"polarities", events.p},
                                                     {"count", events.count},
                                                     {"summaries", summaries.words}});
    }
    gather(batch, events, summaries);
  }

  void sort_and_sum(jit::Batch& batch, const EventColumns& events, const Tiling& tiling) const {
    const int64_t batches = ceil_div(events.count, tiling.batch_events());
    const int units =
        context_->info().compute_units > 0 ? context_->info().compute_units : tuning::grid::kGuessedUnits;
    const int64_t slices =
        std::clamp<int64_t>(tuning::grid::kSumGroupsPerUnit * units / tiling.tiles, 1, batches);
    const int coarse_bits = std::max(highest_bit(binning_.span * binning_.steps | 1) - 15, 0);
    const Summaries summaries(batch, batches);
    const jit::Arguments arguments =
        arguments_for(parts_[0]) +
        jit::Arguments{{"time_pairs", events.t},
                       {"x_fours", events.x},
                       {"y_fours", events.y},
                       {"polarity_fours", events.p},
                       {"count", events.count},
                       {"coarse_bits", coarse_bits},
                       {"coarse_inverse", (int64_t{1} << (23 + coarse_bits)) / binning_.span},
                       {"summaries", summaries.words},
                       {"records", batch.scratch(batches * tiling.batch_events() * tiling.record_words * 4)},
                       {"starts", batch.scratch((tiling.tiles + 1) * batches * 4)},
                       {"tile_bits", tiling.tile_bits},
                       {"tiles", tiling.tiles},
                       {"batches", batches},
                       {"slices", slices}};
    batch.add(tiling.kernel("sort_by_tile", tiling.sort_threads, Rule::count), batches, arguments);
    batch.add(tiling.kernel("sum_tiles", tiling.sum_threads, binning_.rule), tiling.tiles * slices,
              arguments);
    gather(batch, events, summaries);
  }

  std::shared_ptr<jit::Context> context_;
  Binning binning_;
  std::shared_ptr<void> summary_;
  std::vector<Part> parts_;
};

std::unique_ptr<Grid> make_grid(const Device& device, const Binning& binning, int64_t /*most_events*/) {
  return std::make_unique<JitGrid>(device, binning);
}

TimeRange range_of(const Device& device, const int64_t* times, int64_t count) {
  const Array all = Array::wrap(const_cast<int64_t*>(times), {count}, DType::int64, device);
  // The times may lie on another device than the one that the caller is told has worked.
  const std::optional<Device> working = last_device();
  const Array first = isokern::min(all, {.device = device});
  const Array last = isokern::max(all, {.device = device});
  choose_device(working, device, {});
  return {first.item<int64_t>(), last.item<int64_t>()};
}

}  // namespace

GridKernels GridKernels::jit() { return {make_grid, range_of}; }

}  // namespace isokern::detail
