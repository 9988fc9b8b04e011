#include "ops/copula/vine/loaded_program.hpp"

#include <algorithm>
#include <utility>

#include "ops/copula/operands.hpp"
#include "ops/copula/tuning.hpp"
#include "ops/fuse/inner.hpp"

namespace isokern::detail {
namespace {

/// Of the seed, the first row, and the numbers of rows and columns.
TracedList uniforms_of_rows(std::span<const Traced> given) {
  const Traced rows = (given[1] + arange(given[2])).expand_dims(1);
  return {detail::apply("vine_uniform", {given[0], rows, arange(given[3])})};
}

}  // namespace

LoadedProgram::LoadedProgram(VineProgram program, int variables, const Clip& clip, const Device& device,
                             std::vector<uint32_t> left_columns, int64_t source_width)
    : program_(std::move(program)),
      left_columns_(std::move(left_columns)),
      device_(device),
      clip_(clip),
      variables_(variables),
      source_width_(std::max(source_width, variables_)),
      constants_(uploaded<double>(device, program_.constants)),
      steps_(uploaded<VineStep>(device, program_.steps)),
      results_(uploaded<uint32_t>(device, program_.results)),
      left_columns_there_(left_columns_.empty() ? nullptr : uploaded<uint32_t>(device, left_columns_)) {}

void LoadedProgram::for_each_chunk(int64_t rows, std::span<const Column> columns,
                                   FunctionRef<void(const Chunk&)> work) const {
  const int64_t steps = std::max<int64_t>(std::ssize(program_.steps), variables_) *
                        (left_columns_.empty() ? 1 : tuning::kPairsPerDiscrete);
  const int64_t most = device_.is_gpu()
                           ? std::min(tuning::kGpuStepsPerChunk / steps, kMostJobNumbers / source_width_)
                           : std::max<int64_t>(tuning::kCpuStepsPerChunk / steps, 512);
  run_pipeline(device_, rows, columns, work, most);
}

void LoadedProgram::run(int64_t rows, void* source, void* destination) const {
  const bool is_discrete = !left_columns_.empty();
  const auto is_basic = [](const VineStep& step) { return step.op.family <= JOE_FAMILY; };
  kernels_for<CopulaKernels>(device_).vine(
      device_, {.clip = clip_,
                .constants = constants_.get(),
                .steps = reinterpret_cast<dialect::Quad*>(steps_.get()),
                .results = program_.results.empty() ? nullptr : results_.get(),
                .step_count = std::ssize(program_.steps),
                .slots = is_discrete ? 2 * program_.slots : program_.slots,
                .variables = variables_,
                .rows = rows,
                .source = static_cast<double*>(source),
                .destination = static_cast<double*>(destination),
                .is_basic = !is_discrete && std::ranges::all_of(program_.steps, is_basic),
                .left_columns = left_columns_there_.get(),
                .source_width = source_width_});
}

void write_uniforms(uint64_t seed, int64_t start, const Array& uniforms) {
  run_inner(uniforms_of_rows, {seed, start, uniforms.shape()[0], uniforms.shape()[1]}, {uniforms});
}

}  // namespace isokern::detail
