#include "ops/arrays/tiles/box_copy.hpp"

#include "isokern/detail/portability.hpp"
#include "ops/arrays/tuning.hpp"

namespace isokern::detail::tiles {

BoxCopier::BoxCopier(const Options& options)
    : convert_(options.from == options.to ? nullptr
                                          : find_converter(options.from, options.to, options.clamps)),
      from_bytes_(itemsize(options.from)),
      to_bytes_(itemsize(options.to)),
      far_{options.loads, options.array_size * (options.loads ? from_bytes_ : to_bytes_)} {}

void BoxCopier::copy(Box box, const char* from, char* to) {
  box = merged(box);
  if (!converts()) return move_box(box, to_bytes_, from, to, far_);
  const moves::Axis& run = box.axes[0];
  if (run.input == 1 && run.output == 1 &&
      (box.rank == 1 || run.extent >= tuning::lines::kShortestConvertedRunElements)) {
    return for_each_point(box, 1, [&](const moves::Offsets& at) {
      convert_(from + at.input * from_bytes_, to + at.output * to_bytes_, run.extent);
    });
  }
  Box gather = box;
  Box scatter = box;
  int64_t count = 1;
  for (int k = 0; k < box.rank; count *= box.axes[k++].extent)
    gather.axes[k].output = scatter.axes[k].input = count;
  scatter = merged(scatter);
  const bool scatters = scatter.rank > 1 || scatter.axes[0].output != 1;
  char* converted = staging_.reserve(count * (to_bytes_ + from_bytes_) + 64);
  char* gathered = converted + ceil_div(count * to_bytes_, 64) * 64;
  move_box(merged(gather), from_bytes_, from, gathered, far_);
  convert_(gathered, scatters ? converted : to, count);
  if (scatters) move_box(scatter, to_bytes_, converted, to, far_);
}

}  // namespace isokern::detail::tiles
