#pragma once

#include "isokern/events/frames.hpp"
#include "ops/events/plans.hpp"

namespace isokern::detail {

/// Making one waits for the device, if the frames are cut by time.
class FramesPlan {
 public:
  /// Unless it `is_batch`, there is one item and the result has no axis for it.
  FramesPlan(const events::Batch& items, bool is_batch, const events::FrameOptions& options);

  /// Into `out` or a new array.
  Array run(const events::FrameOptions& options) const;
  void run(const events::FrameOptions& options, const Array& output) const;

  ArraySpec result;

 private:
  events::Batch frames_;
  RepresentationPlan counts_;
};

}  // namespace isokern::detail
