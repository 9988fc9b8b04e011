#include "ops/dsp/fft/stages.hpp"
#include "ops/dsp/jit_signals.hpp"
#include "ops/dsp/pieces.hpp"

namespace isokern::detail {
namespace {

using Kernel = StageLaunch::Kernel;

/// WGSL's compilers inline before they drop dead branches, and would take long over the merged passes.
bool merges_passes(jit::Context& context) { return context.runtime().language() != jit::Language::wgsl; }

TableHome home_of(const Device& device) {
  const jit::Batch batch(device);
  return {&batch.context(), threads_with_shared(batch, kTileBytesPerThread + kLineTableBytes)};
}

std::shared_ptr<const FftTables> prepare_for(const Device& device, int64_t length, DType dtype) {
  expect_launchable(device, length * itemsize(dtype));
  return prepare_stages(device, length, dtype,
                        {.group_threads = home_of(device).group_threads,
                         .merges_passes = merges_passes(*jit::Context::of(device))});
}

/// Whether it convolves pairs of blocks of a real signal from start to end, with no factors on either side.
bool filters(const StageLaunch& launch) {
  const auto is_plain = [](const dialect::Framing& framing) {
    return framing.in_pairs == 0 && framing.step == 1 && framing.gap != 0 && framing.has_factors == 0 &&
           framing.real_length == 0;
  };
  return launch.kernel == Kernel::whole && launch.spectrum != nullptr && is_plain(launch.input) &&
         is_plain(launch.output) && launch.input.exchanged == 0;
}

jit::KernelName name_of(jit::Context& context, const StageLaunch& next, DType dtype) {
  jit::Constants constants = {{"THREADS", next.group_threads},
                              {"F64", is_f64_on(context, dtype, Divides::no)},
                              {"CAPACITY", next.group_threads * kTileBytesPerThread / itemsize(dtype)}};
  if (next.kernel == Kernel::in_shared) {
    constants.emplace_back("MERGES_PASSES", merges_passes(context));
    return {"ops/dsp/fft/in_shared.cl", "transform_in_shared", constants};
  }
  const bool is_whole = next.kernel == Kernel::whole;
  constants.insert(constants.end(),
                   {{"WHOLE", is_whole},
                    {"UNPACKS", next.output.real_length != 0 && next.output.real_length % 2 == 0},
                    {"FUSED", next.spectrum != nullptr},
                    {"FILTERS", filters(next)},
                    {"LANES", next.stage.length / 16},
                    {"LAST_RADIX", last_radix(next.stage.length)},
                    {"BUTTERFLIES", 16 / last_radix(next.stage.length)}});
  return {"ops/dsp/fft/in_registers.cl",
          is_whole && next.spectrum == nullptr ? "transform_whole" : "transform_in_registers", constants};
}

void transform_lines(const Device& device, const FftJob& job) {
  const DType dtype = job.tables->dtype;
  jit::Batch batch(device);
  const auto scratch = run_stages(device, job, [&](const StageLaunch& next) {
    batch.add(name_of(batch.context(), next, dtype), next.groups,
              {{next.input.in_pairs != 0 ? "source_pairs" : "source", next.source},
               {next.output.in_pairs != 0 ? "destination_pairs" : "destination", next.destination},
               {"source_factors", next.source_factors},
               {"source_marks", next.source_marks},
               {"destination_factors", next.destination_factors},
               {"twiddles", next.twiddles},
               {"schedule", next.schedule},
               {"window", next.window},
               {"real_roots", next.real_roots},
               {"spectrum", next.spectrum},
               {"turns", next.turns()},
               jit::Argument::record("input", next.input),
               jit::Argument::record("output", next.output),
               jit::Argument::record("stage", next.stage),
               jit::Argument::record("loads", next.loads),
               jit::Argument::record("stores", next.stores),
               dtype == DType::complex64 ? jit::Argument("scale", static_cast<float>(next.scale))
                                         : jit::Argument("scale", next.scale)});
  });
  batch.submit();
}

}  // namespace

FftKernels FftKernels::jit() { return {home_of, prepare_for, transform_lines}; }

}  // namespace isokern::detail
