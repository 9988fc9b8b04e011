#include "isokern/events/representations.hpp"

#include <array>

#include "core/text.hpp"
#include "ops/events/plans.hpp"
#include "ops/events/rendering.hpp"

namespace isokern::events {
namespace {

using detail::RepresentationPlan;

template <class Options>
Array render(RepresentationPlan (*make_plan)(const detail::EventsSpec&, const Options&), const Input& input,
             const Options& options) {
  const RepresentationPlan plan = make_plan(detail::spec_of(input), options);
  return detail::Rendering(plan.grid_spec, input, options.device).run(plan.result, options.out);
}

}  // namespace

OutOfRange parse_out_of_range(std::string_view name) {
  constexpr std::array<std::string_view, 2> kNames = {"error", "drop"};
  return detail::parse_choice<OutOfRange>("out_of_range", name, kNames);
}

Convention parse_convention(std::string_view name) {
  constexpr std::array<std::string_view, 3> kNames = {"eventcv", "e2vid", "tonic"};
  return detail::parse_choice<Convention>("convention", name, kNames);
}

Array count(const Input& input, const CountOptions& options) {
  return render(RepresentationPlan::count, input, options);
}

Array polarity(const Input& input, const CountOptions& options) {
  return render(RepresentationPlan::polarity, input, options);
}

Array voxel_grid(const Input& input, const VoxelOptions& options) {
  return render(RepresentationPlan::voxel_grid, input, options);
}

Array count_mask(const Input& input, const CountMaskOptions& options) {
  return render(RepresentationPlan::count_mask, input, options);
}

Array stacked_histogram(const Input& input, const HistogramOptions& options) {
  return render(RepresentationPlan::stacked_histogram, input, options);
}

Array time_surface(const Input& input, const SurfaceOptions& options) {
  return render(RepresentationPlan::time_surface, input, options);
}

Array averaged_time_surface(const Input& input, const SurfaceOptions& options) {
  return render(RepresentationPlan::averaged_time_surface, input, options);
}

}  // namespace isokern::events
