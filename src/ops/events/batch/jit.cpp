#include <algorithm>
#include <array>
#include <cstring>

#include "backends/jit/memory.hpp"
#include "ops/events/batch/kernels.hpp"
#include "ops/events/jit_events.hpp"
#include "ops/events/tuning.hpp"

namespace isokern::detail {
namespace {

static_assert(sizeof(ItemPlan) == 64 && sizeof(ItemOrder) == 64);

BatchLimits limits_of(const Device& device) {
  const jit::Batch batch(device);
  // Drivers keep a little for themselves.
  const int64_t shared_words = std::min<int64_t>(batch.context().limits().shared_bytes, 48 << 10) / 4 - 256;
  const int64_t sort_threads =
      batch.group_threads((shared_words - 3 * kMostTiles) / (2 * tuning::batch::kJitEventsPerThread));
  const bool is_wgsl = batch.context().runtime().language() == jit::Language::wgsl;
  return {sort_threads * tuning::batch::kJitEventsPerThread, kMostTiles, shared_words,
          batch.group_threads(is_wgsl ? tuning::grid::kWebgpuSumThreads : tuning::grid::kOpenclSumThreads)};
}

jit::KernelName kernel(const char* function, int64_t threads, Rule rule, const BatchLimits& limits) {
  return {"ops/events/batch/batch.cl", function,
          with_rule(rule, {{"THREADS", threads},
                           {"WIDE_RECORDS", 1},
                           {"BATCH", limits.piece_events},
                           {"PER_THREAD", tuning::batch::kJitEventsPerThread},
                           {"WORKSPACE", 2 * limits.piece_events},
                           {"MOST_TILES", kMostTiles},
                           {"SHARED_WORDS", limits.shared_words}})};
}

using SummaryWords = std::array<uint32_t, kSummaryWords>;

class Findings final : public PendingSummaries {
 public:
  Findings(jit::Context& context, int items)
      : context_(context.shared_from_this()), items_(items), words_(context.allocate(bytes())) {}

  void* words() const { return words_.get(); }

  std::vector<Summary> wait() override {
    std::vector<SummaryWords> found(items_);
    jit::copy_bytes(*context_, found.data(), words(), bytes());
    std::vector<Summary> summaries;
    summaries.reserve(items_);
    for (const SummaryWords& item : found) {
      SummaryKeys keys{};
      std::memcpy(&keys, item.data(), 2 * sizeof(uint64_t));
      summaries.push_back(keys.decoded());
      if (item.back() != 0) summaries.back().first_off_sensor = UINT32_MAX - item.back();
    }
    return summaries;
  }

 private:
  int64_t bytes() const { return items_ * int64_t{sizeof(SummaryWords)}; }

  std::shared_ptr<jit::Context> context_;
  int items_;
  std::shared_ptr<void> words_;
};

template <class Row>
void* upload_table(jit::Batch& batch, const std::vector<Row>& rows) {
  const int64_t bytes = std::ssize(rows) * int64_t{sizeof(Row)};
  void* table = batch.scratch(bytes);
  jit::copy_bytes(batch.context(), table, rows.data(), bytes);
  return table;
}

/// Where sort_pieces finds its events.
jit::Arguments piece_arguments(jit::Batch& batch, std::span<const EventColumns> items, int64_t piece_events) {
  const EventColumns& base = *std::ranges::min_element(items, {}, &EventColumns::first_index);
  std::vector<std::array<uint32_t, 2>> pieces;
  for (const EventColumns& item : items) {
    for (int64_t row = 0; row < item.count; row += piece_events) {
      pieces.push_back({static_cast<uint32_t>(item.first_index - base.first_index + row),
                        static_cast<uint32_t>(std::min(piece_events, item.count - row))});
    }
  }
  return {{"times", base.t},
          {"xs", base.x},
          {"ys", base.y},
          {"polarities", base.p},
          {"pieces", upload_table(batch, pieces)},
          {"count", piece_events}};
}

std::unique_ptr<PendingSummaries> render_items(const Device& device, const BatchWork& work) {
  jit::Batch batch(device);
  const Binning& binning = work.binning;
  const BatchLayout& layout = work.layout;
  const BatchLimits limits = limits_of(device);
  const int64_t pieces = layout.pieces();
  std::vector<ItemOrder> orders(layout.items());
  for (int item = 0; item < layout.items(); ++item) orders[item] = work.order_of(item);
  auto findings = std::make_unique<Findings>(batch.context(), layout.items());
  void* summaries = batch.scratch(pieces * int64_t{sizeof(SummaryWords)});
  void* plans = batch.scratch(layout.items() * int64_t{sizeof(ItemPlan)});
  const jit::Arguments sorted =
      rule_arguments(binning) + jit::Arguments{{"records", batch.scratch(pieces * limits.piece_events * 8)},
                                               {"starts", batch.scratch((layout.tiles + 1) * pieces * 4)},
                                               {"tiles", layout.tiles},
                                               {"batches", pieces},
                                               {"slab_pixels", layout.slab_pixels},
                                               {"slabs_per_tile", layout.slabs_per_tile}};
  const int64_t sort_threads = limits.piece_events / tuning::batch::kJitEventsPerThread;
  if (pieces > 0) {
    batch.add(kernel("sort_pieces", sort_threads, Rule::count, limits), pieces,
              sorted + piece_arguments(batch, work.items, limits.piece_events) +
                  jit::Arguments{{"summaries", summaries}});
  }
  batch.add(kernel("plan_items", sort_threads, Rule::count, limits), layout.items(),
            {{"orders", upload_table(batch, orders)},
             {"summaries", summaries},
             {"plans", plans},
             {"findings", findings->words()}});
  batch.add(kernel("render_slabs", limits.sum_threads, binning.rule, limits),
            int64_t{layout.items()} * layout.tiles * layout.slabs_per_tile,
            sorted + jit::Arguments{{"plans", plans},
                                    {"output", work.output},
                                    {"pitch", work.pitch},
                                    {"lanes", layout.lanes},
                                    {"high_words", binning.planes() * layout.slab_pixels},
                                    {"slab_words", slab_words(binning, layout.slab_pixels)}});
  batch.submit();
  return findings;
}

}  // namespace

BatchKernels BatchKernels::jit() { return {limits_of, render_items, false}; }

}  // namespace isokern::detail
