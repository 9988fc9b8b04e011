#include <algorithm>
#include <mutex>
#include <vector>

#include "core/dtypes.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/arrays/exact_sum/term_adders.hpp"
#include "ops/arrays/reduce/kernels.hpp"
#include "ops/arrays/tiles/transfer.hpp"
#include "ops/arrays/tuning.hpp"

namespace isokern::detail::tiles {
namespace {

template <class T>
class ExactLines {
 public:
  ExactLines(const Device& device, const ArrayOperands& operands)
      : operands_(operands),
        length_(operands.along.count()),
        size_(operands.lines.count() * length_),
        threads_(threads_for(device, size_, tuning::exact_sum::kGrainTerms)),
        grid_(operands.lines, wish()) {}

  void run() const {
    if (grid_.count() < 4 * threads_ && length_ * grid_.largest().lines() > tuning::exact_sum::kGrainTerms) {
      for (int64_t index = 0; index < grid_.count(); ++index) sum_panel(threads_, grid_[index]);
      return;
    }
    share_tasks(threads_, grid_.count(), [&](WorkQueue& queue) {
      while (const auto index = queue.next()) sum_panel(1, grid_[*index]);
    });
  }

 private:
  using Sums = std::vector<ExactSum<T>>;

  PanelWish wish() const {
    const int axis = nearest_axis(operands_.lines, kInput);
    const bool interleaved =
        distance(operands_.lines.axes[axis], kInput) < tuning::exact_sum::kNeighbouringLines;
    return {axis,
            std::clamp(tuning::exact_sum::kTileTerms / length_,
                       interleaved ? tuning::exact_sum::kNeighbouringLines : 1, tuning::exact_sum::kMostSums),
            length_, false};
  }

  void sum_panel(int threads, const Panel& panel) const {
    const int64_t task_length =
        std::min(tuning::exact_sum::kTaskTerms / panel.lines(), ceil_div(length_, threads));
    const TermAdder<T> add = std::get<TermAdder<T>>(best_term_adders());
    Sums sums;
    std::mutex mutex;
    share_tasks(threads, ceil_div(length_, task_length), [&](WorkQueue& queue) {
      TileReader reader(operands_.input, operands_.input_dtype, operands_.dtype, operands_.along, size_);
      while (const auto task = queue.next()) {
        Sums parts(panel.lines());
        const int64_t end = std::min((*task + 1) * task_length, length_);
        for (int64_t first = *task * task_length, count = 0; first < end; first += count) {
          count = std::min(tuning::exact_sum::kTileTerms / panel.lines(), end - first);
          const Tile tile = reader.read(panel, first, count, Layout::rows);
          for (int64_t line = 0; line < panel.lines(); ++line)
            add(parts[line], tile.line<T>(line / tile.lanes, line % tile.lanes), count);
        }
        const std::scoped_lock lock(mutex);
        for (size_t line = 0; line < sums.size(); ++line) parts[line].merge(sums[line]);
        sums = std::move(parts);
      }
    });
    if (operands_.state != nullptr) return static_cast<ExactSum<T>*>(operands_.state)->merge(sums[0]);
    TileWriter writer(operands_.output, operands_.dtype, operands_.output_dtype, 0, operands_.lines.count());
    std::ranges::transform(sums, static_cast<T*>(writer.open(panel, 0, 1, Layout::flat_columns).data),
                           &ExactSum<T>::rounded);
    writer.commit();
  }

  const ArrayOperands& operands_;
  int64_t length_;
  int64_t size_;
  int threads_;
  PanelGrid grid_;
};

void sum_exactly(const Device& device, const ArrayOperands& operands) {
  visit_float(operands.dtype, [&]<class T>(T) { ExactLines<T>(device, operands).run(); });
}

}  // namespace
}  // namespace isokern::detail::tiles

namespace isokern::detail {

ExactSumKernels ExactSumKernels::cpu() { return {tiles::sum_exactly}; }

}  // namespace isokern::detail
