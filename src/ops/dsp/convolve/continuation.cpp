#include "ops/dsp/convolve/continuation.hpp"

#include <algorithm>

#include "core/backend.hpp"
#include "isokern/detail/portability.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail {

Continuation::Continuation(std::unique_ptr<Stencil> stencil)
    : stencil_(std::move(stencil)), stream_(Stream::current(stencil_->device)) {}

int64_t Continuation::completed_by(int64_t count) const {
  const StencilGeometry& geometry = stencil_->geometry;
  const int64_t periods = floor_div(samples_ + count - geometry.reach_end, geometry.in_step) + 1;
  return std::max<int64_t>(periods, 0) * geometry.out_step - outputs_;
}

int64_t Continuation::first_needed(int64_t period) const {
  return std::max<int64_t>(period * stencil_->geometry.in_step + stencil_->geometry.reach_first, 0);
}

// The state is made, used and freed on one stream, whichever the caller's is. A borrowed one may be gone once
// the caller has moved on, so a new stream then takes its place for good.
void Continuation::run_on_own_stream(FunctionRef<void()> work) {
  const Stream callers = Stream::current(stencil_->device);
  if (Queue& earlier = Queue::of(stream_); earlier.is_borrowed()) {
    const Stream next = &earlier == &Queue::of(callers) ? callers : Stream(stencil_->device);
    earlier.hand_over(Queue::of(next));
    stream_ = next;
  }
  if (callers.native_handle() == stream_.native_handle()) return work();
  stream_.wait_for(callers);
  {
    const StreamScope scope(stream_);
    work();
  }
  callers.wait_for(stream_);
}

Stretch Continuation::joined(const Array& chunk, int64_t first, int64_t end) const {
  const Array rows = Array::empty({chunk.shape()[0], end - first}, chunk.dtype(), chunk.device());
  const int64_t seam = std::max(first, samples_);
  if (first < seam)
    copy(rows.slice(0, seam - first, -1), tail_.rows.slice(first - tail_.first, seam - tail_.first, -1));
  copy(rows.slice(seam - first, end - first, -1), chunk.slice(seam - samples_, end - samples_, -1));
  return {rows, first};
}

void Continuation::run(const Array& chunk, const Array& out) {
  const StencilGeometry& geometry = stencil_->geometry;
  const int64_t end = samples_ + chunk.shape()[1];
  // The periods from this one on lie within the chunk. If they are many, they are spared a copy.
  const int64_t inner = ceil_div(samples_ - geometry.reach_first, geometry.in_step);
  const int64_t seam_end = (inner - 1) * geometry.in_step + geometry.reach_end;
  const int64_t at_seam = inner * geometry.out_step - outputs_;
  if (end - std::max(seam_end, samples_) < tuning::dsp::kLeastUncopiedSamples || at_seam < 0 ||
      at_seam > out.shape()[1])
    return apply(*stencil_, joined(chunk, tail_.first, end), {out, outputs_});
  const Stretch seam = joined(chunk, tail_.first, std::max(seam_end, samples_));
  for (int64_t row = 0; row < chunk.shape()[0]; ++row) {
    const Array line = out.slice(row, row + 1);
    apply(*stencil_, {seam.rows.slice(row, row + 1), seam.first}, {line.slice(0, at_seam, -1), outputs_},
          row);
    apply(*stencil_, {chunk.slice(row, row + 1), samples_},
          {line.slice(at_seam, out.shape()[1], -1), outputs_ + at_seam}, row);
  }
}

void Continuation::advance(const Array& chunk, const Array& out) {
  const int64_t end = samples_ + chunk.shape()[1];
  const int64_t outputs = outputs_ + out.shape()[1];
  run_on_own_stream([&] {
    if (out.size() > 0) run(chunk, out);
    tail_ = joined(chunk, std::min(first_needed(outputs / stencil_->geometry.out_step), end), end);
  });
  samples_ = end;
  outputs_ = outputs;
}

void Continuation::finish(const Array& out) {
  run_on_own_stream([&] { apply(*stencil_, tail_, {out, outputs_}); });
  outputs_ += out.shape()[1];
}

}  // namespace isokern::detail
