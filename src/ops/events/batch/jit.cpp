#include <algorithm>
#include <array>
#include <cstring>

#include "backends/jit/memory.hpp"
#include "ops/events/batch/kernels.hpp"
#include "ops/events/jit_events.hpp"

namespace isokern::detail {
namespace {

constexpr int64_t kPerThread = 8;

static_assert(sizeof(ItemPlan) == 64);

BatchLimits limits_of(const Device& device) {
  const jit::Batch batch(device);
  // Drivers keep a little for themselves.
  const int64_t shared_words = std::min<int64_t>(batch.context().limits().shared_bytes, 48 << 10) / 4 - 256;
  const int64_t sort_threads = batch.group_threads((shared_words - 3 * kMostTiles) / (2 * kPerThread));
  const bool is_wgsl = batch.context().runtime().language() == jit::Language::wgsl;
  return {sort_threads * kPerThread, kMostTiles, shared_words, batch.group_threads(is_wgsl ? 1024 : 512)};
}

jit::KernelName kernel(const char* function, int64_t threads, Rule rule, const BatchLimits& limits) {
  return {"ops/events/batch/batch.cl", function,
          with_rule(rule, {{"THREADS", threads},
                           {"WIDE_RECORDS", 1},
                           {"BATCH", limits.piece_events},
                           {"PER_THREAD", kPerThread},
                           {"WORKSPACE", 2 * limits.piece_events},
                           {"MOST_TILES", kMostTiles},
                           {"SHARED_WORDS", limits.shared_words}})};
}

jit::Arguments shared_arguments(const Binning& binning, const BatchLayout& layout,
                                const SortedBatch& sorted) {
  return rule_arguments(binning) + jit::Arguments{{"records", sorted.records.get()},
                                                  {"starts", sorted.starts.get()},
                                                  {"tiles", layout.tiles},
                                                  {"batches", layout.pieces()},
                                                  {"slab_pixels", layout.slab_pixels},
                                                  {"slabs_per_tile", layout.slabs_per_tile}};
}

using SurveyWords = std::array<uint32_t, kSurveyWords>;

/// The last word counts rows back from `end_row`.
Survey survey_from(const SurveyWords& words, int64_t end_row) {
  SurveyKeys keys{};
  std::memcpy(&keys, words.data(), 2 * sizeof(uint64_t));
  Survey survey = keys.decoded();
  if (words.back() != 0) survey.first_off_sensor = end_row - words.back();
  return survey;
}

SortedBatch sort_items(const Device& device, const Binning& binning, const BatchLayout& layout,
                       std::span<const EventColumns> items) {
  jit::Batch batch(device);
  const BatchLimits limits = limits_of(device);
  const int64_t count = layout.pieces();
  SortedBatch sorted{batch.context().allocate(count * limits.piece_events * 8),
                     batch.context().allocate((layout.tiles + 1) * count * 4),
                     std::vector<Survey>(items.size())};
  if (count == 0) return sorted;

  const EventColumns& base = *std::ranges::min_element(items, {}, &EventColumns::first_index);
  std::vector<std::array<uint32_t, 2>> pieces;
  for (const EventColumns& item : items) {
    for (int64_t row = 0; row < item.count; row += limits.piece_events) {
      pieces.push_back({static_cast<uint32_t>(item.first_index - base.first_index + row),
                        static_cast<uint32_t>(std::min(limits.piece_events, item.count - row))});
    }
  }
  void* table = batch.scratch(count * 8);
  void* surveys = batch.scratch(count * int64_t{sizeof(SurveyWords)});
  jit::copy_bytes(batch.context(), table, pieces.data(), count * 8);
  batch.add(kernel("sort_pieces", limits.piece_events / kPerThread, Rule::count, limits), count,
            shared_arguments(binning, layout, sorted) + jit::Arguments{{"times", base.t},
                                                                       {"xs", base.x},
                                                                       {"ys", base.y},
                                                                       {"polarities", base.p},
                                                                       {"pieces", table},
                                                                       {"surveys", surveys},
                                                                       {"count", limits.piece_events}});
  batch.submit();

  std::vector<SurveyWords> found(count);
  jit::copy_bytes(batch.context(), found.data(), surveys, count * int64_t{sizeof(SurveyWords)});
  for (int item = 0; item < layout.items(); ++item) {
    const int first = layout.first_pieces[item];
    for (int piece = first; piece < layout.first_pieces[item + 1]; ++piece)
      sorted.surveys[item].include(survey_from(found[piece], (piece - first + 1) * limits.piece_events));
  }
  return sorted;
}

void write_items(const Device& device, const Binning& binning, const BatchLayout& layout,
                 const SortedBatch& sorted, const ItemPlan* plans, void* output, int64_t pitch) {
  jit::Batch batch(device);
  const BatchLimits limits = limits_of(device);
  batch.add(kernel("render_slabs", limits.sum_threads, binning.rule, limits),
            int64_t{layout.items()} * layout.tiles * layout.slabs_per_tile,
            shared_arguments(binning, layout, sorted) +
                jit::Arguments{{"plans", plans},
                               {"output", output},
                               {"pitch", pitch},
                               {"lanes", layout.lanes},
                               {"high_words", binning.planes() * layout.slab_pixels},
                               {"slab_words", slab_words(binning, layout.slab_pixels)}});
  batch.submit();
}

}  // namespace

BatchKernels BatchKernels::jit() { return {limits_of, sort_items, write_items, false}; }

}  // namespace isokern::detail
