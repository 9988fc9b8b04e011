#include "io/events/excerpt.hpp"

#include <fmt/format.h>

#include <span>

#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

/// Leaves spans that rise and do not touch.
Selection merged(Selection selection) {
  std::erase_if(selection.spans, [](Span span) { return span.is_empty(); });
  std::ranges::sort(selection.spans, {}, &Span::first);
  std::vector<Span> apart;
  for (const Span span : selection.spans) {
    if (apart.empty() || (span.first > apart.back().last && span.first - 1 > apart.back().last))
      apart.push_back(span);
    apart.back().include(span);
  }
  return {selection.axis, std::move(apart)};
}

/// One of the spans, or the gap between two.
struct Stretch {
  Span span;
  bool is_wanted = false;
};

Stretch stretch_around(std::span<const Span> spans, int64_t value) {
  const auto next = std::ranges::lower_bound(spans, value, {}, &Span::last);
  if (next != spans.end() && next->first <= value) return {*next, true};
  return {{next == spans.begin() ? INT64_MIN : next[-1].last + 1,
           next == spans.end() ? INT64_MAX : next->first - 1}};
}

std::vector<Run> runs_holding(const Selection& selection, const EventIndex& index) {
  std::vector<Run> runs;
  if (selection.spans.empty()) return runs;
  const bool is_by_time = selection.axis == Selection::Axis::time;
  const auto reach = [&](const EventIndex::Block& block) {
    return is_by_time ? block.reach : index.rows_of(block);
  };
  for (auto block = index.blocks.begin(); block != index.blocks.end();) {
    // Skips the blocks that end before any span that is still to come.
    const auto next = std::ranges::lower_bound(selection.spans, reach(*block).first, {}, &Span::last);
    if (next == selection.spans.end()) break;
    if (reach(*block).last < next->first) {
      block = std::partition_point(block, index.blocks.end(),
                                   [&](const auto& later) { return reach(later).last < next->first; });
      continue;
    }
    const Span rows = index.rows_of(*block);
    const Span held = is_by_time ? block->times : rows;
    const Stretch stretch = stretch_around(selection.spans, held.first);
    const bool is_uniform = held.last <= stretch.span.last;
    if (!is_uniform || stretch.is_wanted) {
      if (runs.empty() || runs.back().rows.last + 1 != rows.first || runs.back().is_all_wanted != is_uniform)
        runs.push_back({block->start, rows, is_uniform});
      runs.back().rows.include(rows);
    }
    ++block;
  }
  return runs;
}

/// Filters the buffer from `first` on, where it holds the file's rows from `first_row` on.
void keep_selected(EventBuffer& buffer, int64_t first, int64_t first_row, const Selection& selection) {
  const EventSink rows = buffer.rows();
  const bool is_by_time = selection.axis == Selection::Axis::time;
  int64_t kept = first;
  Stretch stretch;
  for (int64_t row = first, end = buffer.size(); row < end; ++row) {
    const int64_t value = is_by_time ? rows.t[row] : first_row + row - first;
    if (value < stretch.span.first || value > stretch.span.last)
      stretch = stretch_around(selection.spans, value);
    if (stretch.is_wanted) rows.put(kept++, rows.t[row], rows.x[row], rows.y[row], rows.p[row]);
  }
  buffer.truncate(kept);
}

}  // namespace

Selection Selection::between(std::optional<int64_t> start, std::optional<int64_t> end) {
  if (end == INT64_MIN) return {Axis::time, {}};
  return {Axis::time, {{start.value_or(INT64_MIN), end ? *end - 1 : INT64_MAX}}};
}

void check_range_order(std::optional<int64_t> start, std::optional<int64_t> end) {
  if (start && end && *start > *end)
    throw InvalidArgument(fmt::format("read: t_start {} is after t_end {}", *start, *end));
}

void refuse_missed_range(const InputFile& file, std::optional<int64_t> start, std::optional<int64_t> end,
                         Span times) {
  const bool is_late = start && *start > times.last;
  const bool is_early = end && *end <= times.first && start != times.first;
  if (times.is_empty() || (!is_late && !is_early)) return;
  throw InvalidArgument(fmt::format(
      "the range {} misses {}, whose events are from {} to {} us; give times on the file's clock",
      !end ? fmt::format("from {} us on", *start)
           : (start ? fmt::format("from {} to {} us", *start, *end) : fmt::format("before {} us", *end)),
      file.name(), times.first, times.last));
}

Excerpt::Excerpt(const InputFile& file, Selection selection, const EventIndex& index) {
  Plan plan{&file, merged(std::move(selection))};
  plan.runs = runs_holding(plan.selection, index);
  adopt(std::move(plan));
}

Excerpt::Excerpt(const InputFile& file, Selection selection, std::vector<Run> runs) {
  adopt({&file, merged(std::move(selection)), std::move(runs)});
}

void Excerpt::adopt(Plan plan) {
  for (const Run& run : plan.runs) {
    plan.rows += run.size();
    plan.rows_to_filter += run.is_all_wanted ? 0 : run.size();
  }
  plan_ = std::make_shared<Plan>(std::move(plan));
}

int64_t Excerpt::events_left() const {
  // In a shuffled file every row is filtered, and few may be kept.
  constexpr int64_t kMostExpectedOfFilter = 1 << 20;
  return std::min(plan_->rows - rows_done_, plan_->rows - plan_->rows_to_filter + kMostExpectedOfFilter);
}

bool Excerpt::decode(Decoder& decoder, EventBuffer& buffer) {
  if (run_ == plan_->runs.size()) return false;
  InterruptScope::poll();
  const Run& run = plan_->runs[run_];
  if (rows_done_in_run_ == 0) decoder.resume(run.start, run.size());
  const int64_t first = buffer.size();
  while (buffer.size() == first) {
    if (!decoder.decode(buffer)) plan_->file->refuse("was changed while it was read");
  }
  const int64_t count = std::min(buffer.size() - first, run.size() - rows_done_in_run_);
  buffer.truncate(first + count);
  if (!run.is_all_wanted) keep_selected(buffer, first, run.rows.first + rows_done_in_run_, plan_->selection);
  rows_done_ += count;
  rows_done_in_run_ += count;
  if (rows_done_in_run_ == run.size()) {
    rows_done_in_run_ = 0;
    ++run_;
  }
  return true;
}

}  // namespace isokern::detail
