#pragma once

#include <optional>

#include "isokern/detail/function_ref.hpp"
#include "isokern/events/representations.hpp"
#include "ops/events/grid/accumulate.hpp"
#include "ops/events/plans.hpp"

namespace isokern::detail {

/// Takes over from a representation once that has checked its options, so that every representation can be
/// computed in parts. The spec has not been laid over the events' window.
struct RenderHook {
  FunctionRef<Array(const GridSpec& grid_spec, const Device& device, const std::optional<Array>& out)> run;
};

/// What all representations do alike: the choice of device and method, and the output.
class Rendering {
 public:
  /// It refers to `grid_spec`.
  Rendering(const GridSpec& grid_spec, const events::Input& input, const std::optional<Device>& device);

  /// Fills a contiguous array of the plan's description.
  void run(const Array& output) const;
  /// The same into `out` or a new array, unless the input has a hook.
  Array run(const ArraySpec& result, const std::optional<Array>& out) const;

  static EventsSpec spec_of(const events::Input& input);

  /// Events whose representation is left to `hook`.
  static events::Input with_hook(const events::Events& events, const RenderHook& hook) {
    events::Input input(events);
    input.hook_ = &hook;
    return input;
  }

 private:
  events::Window window_of(int64_t item) const {
    return items_ ? items_->window_of(item) : source_->window();
  }
  GridSpec grid_spec_for(int64_t item) const {
    return (is_batch_ ? grid_spec_.for_item(item) : grid_spec_).over(window_of(item));
  }
  void warn_if_missed(const TimeRange& times) const;

  /// Each `target` is contiguous and of shape (items, channels, height, width).
  void write_sums(const Accumulated& sums, const Device& device, const Array& target) const;
  void render_alone(const events::Batch& items, int64_t item, const Device& device,
                    const Array& target) const;
  void render_on_cpu(const events::Batch& items, const Array& target) const;
  void render_on_gpu(const events::Batch& items, const Array& target) const;
  void render_group(const events::Batch& all, int64_t first, int64_t end, const Array& target) const;

  const GridSpec& grid_spec_;
  events::Source* source_;
  const RenderHook* hook_;
  events::Input::OnWarning on_warning_;
  /// Events in memory are a batch of one.
  std::optional<events::Batch> items_;
  bool is_batch_;
  Device home_;
  Device device_;
};

}  // namespace isokern::detail
