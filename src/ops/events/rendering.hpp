#pragma once

#include <optional>

#include "isokern/detail/function_ref.hpp"
#include "isokern/events/representations.hpp"
#include "ops/events/recipe.hpp"

namespace isokern::detail {

/// Takes over from a representation once that has checked its options, so that every representation can be
/// computed in parts.
struct Diversion {
  FunctionRef<Array(const Recipe& recipe, const Device& device, const std::optional<Array>& out)> run;
};

/// What all representations do alike: the checks, the choice of device and method, and the output.
class Rendering {
 public:
  Rendering(Recipe recipe, const events::Input& input, const std::optional<Device>& device);

  Array run(const std::optional<Array>& out) const;

  /// Events whose representation is left to `diversion`.
  static events::Input diverted(const events::Events& events, const Diversion& diversion) {
    events::Input input(events);
    input.diversion_ = &diversion;
    return input;
  }

  /// The length of the input's time windows, if it is such.
  static std::optional<int64_t> span_of(const events::Input& input) {
    return input.batch_ ? input.batch_->span_us() : std::nullopt;
  }

 private:
  Recipe recipe_for(int64_t item) const { return is_batch_ ? recipe_.for_item(item) : recipe_; }

  /// Each `target` is contiguous and of shape (items, channels, height, width).
  void render_on_cpu(const events::Batch& items, const Array& target) const;
  void render_on_gpu(const events::Batch& items, const Array& target) const;
  void render_group(const events::Batch& items, int64_t first, const Array& target) const;

  Recipe recipe_;
  events::Source* source_;
  const Diversion* diversion_;
  /// Events in memory are a batch of one.
  std::optional<events::Batch> items_;
  bool is_batch_;
  Device home_;
  Device device_;
};

}  // namespace isokern::detail
