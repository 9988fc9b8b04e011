#include <cmath>

#include "backends/jit/batch.hpp"
#include "backends/jit/precision.hpp"
#include "ops/copula/kernels/kernels.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::detail {
namespace {

jit::Argument real_argument(std::string_view name, double value, DType dtype) {
  return dtype == DType::float64 ? jit::Argument(name, value)
                                 : jit::Argument(name, static_cast<float>(value));
}

jit::Arguments arguments_of(const Clip& clip, DType dtype) {
  return {real_argument("least", clip.least, dtype),
          real_argument("least_complement", clip.least_complement, dtype),
          real_argument("not_a_number", NAN, dtype)};
}

void submit(jit::Batch& batch, const char* file, const char* kernel, DType dtype, int64_t count,
            const jit::Arguments& arguments) {
  const int64_t threads = batch.group_threads(128);
  batch.add({file, kernel, {{"THREADS", threads}, {"F64", is_f64_on(batch.context(), dtype)}}},
            ceil_div(count, threads), arguments);
  batch.submit();
}

void submit_pair(const Device& device, const char* kernel, const PairJob& job, const jit::Arguments& law) {
  jit::Batch batch(device);
  submit(batch, "ops/copula/kernels/pair.cl", kernel, job.dtype, job.count,
         law + arguments_of(job.clip, job.dtype) +
             jit::Arguments{{"firsts", job.first},
                            {"seconds", job.second},
                            {"log_pdfs", job.log_pdf},
                            {"hfunc1s", job.hfunc1},
                            {"hfunc2s", job.hfunc2},
                            {"count", job.count}});
}

void launch_pair(const Device& device, const PairJob& job) {
  submit_pair(device, "any_pair", job,
              {{"constants", job.constants}, jit::Argument::record("pair_rule", job.rule)});
}

void launch_gaussian(const Device& device, const PairJob& job, std::span<const double> constants) {
  submit_pair(device, "gaussian_pair", job,
              {real_argument("rho_anchor", constants[RHO_ANCHOR], job.dtype),
               real_argument("rho_gap", constants[RHO_GAP], job.dtype),
               real_argument("rho_inverse_spread", constants[INVERSE_SPREAD], job.dtype),
               real_argument("rho_log_scale", constants[LOG_SCALE], job.dtype)});
}

void launch_vine(const Device& device, const VineJob& job) {
  jit::Batch batch(device);
  const int64_t lanes = job.lanes(chunk_bytes(device, true));
  submit(
      batch, "ops/copula/kernels/vine.cl", "vine_rows", DType::float64, lanes,
      arguments_of(job.clip, DType::float64) + jit::Arguments{{"constants", job.constants},
                                                              {"steps", job.steps},
                                                              {"step_count", job.step_count},
                                                              {"slots", batch.scratch(job.slots * lanes * 8)},
                                                              {"source", job.source},
                                                              {"destination", job.destination},
                                                              {"results", job.results},
                                                              {"gives_log_pdf", job.results == nullptr},
                                                              {"variables", job.variables},
                                                              {"rows", job.rows},
                                                              {"lanes", lanes}});
}

}  // namespace

CopulaKernels CopulaKernels::jit() { return {launch_pair, launch_gaussian, launch_vine}; }

}  // namespace isokern::detail
