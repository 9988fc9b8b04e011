#include <fmt/format.h>

#include "backends/jit/batch.hpp"
#include "isokern/error.hpp"
#include "ops/events/simulator/kernels.hpp"

namespace isokern::detail {
namespace {

jit::Arguments arguments_of(const dialect::PixelModel& model) {
  return {
      {"frame", model.frame},
      {"light", model.light},
      {"state", model.state},
      {"thresholds", model.thresholds},
      {"steps", model.steps},
      {"counts", model.counts},
      {"times", model.times},
      {"sources", model.sources},
      {"pixels", model.pixels},
      {"step_count", model.step_count},
      {"gap", model.gap},
      {"refractory", model.refractory},
      {"angular_cutoff", model.angular_cutoff},
      {"leak", model.leak},
      {"shot", model.shot},
      {"seed_low", model.seed_low},
      {"seed_high", model.seed_high},
      {"frame_index", model.frame_index},
      {"total", model.total},
      {"emits", model.emits},
      {"brightest", model.brightest},
      {"darkest", model.darkest},
      {"digit_counts", model.digit_counts},
      {"sorted_times", model.sorted_times},
      {"sorted_sources", model.sorted_sources},
      {"runs", model.runs},
      {"run_length", model.run_length},
      {"digit_shift", model.digit_shift},
      {"digit_mask", model.digit_mask},
      {"t_words", model.t_words},
      {"x_words", model.x_words},
      {"y_words", model.y_words},
      {"p_words", model.p_words},
      {"width", model.width},
      {"start_low", model.start_low},
      {"start_high", model.start_high},
  };
}

void run_on_gpu(const Device& device, Stage stage, const dialect::PixelModel& model, int64_t indices) {
  jit::Batch batch(device);
  if (device.kind() == DeviceKind::opencl && !batch.context().limits().divides_exactly) {
    throw Unsupported(
        fmt::format("{} does not round float32 quotients correctly, so it would simulate other events; use "
                    "another device",
                    device.name()));
  }
  const int64_t threads = batch.group_threads(128);
  batch.add({"ops/events/simulator/stages.cl",
             "run_stage",
             {{"THREADS", threads},
              {"MEASURE", stage == Stage::measure},
              {"SETTLE", stage == Stage::settle},
              {"EXPOSE", stage == Stage::expose},
              {"COUNT_DIGITS", stage == Stage::count_digits},
              {"MOVE_BY_DIGIT", stage == Stage::move_by_digit}}},
            ceil_div(indices, threads), arguments_of(model) + jit::Arguments{{"indices", indices}});
  batch.submit();
}

}  // namespace

SimulatorKernels SimulatorKernels::jit() { return {run_on_gpu}; }

}  // namespace isokern::detail
