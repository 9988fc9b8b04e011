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

int64_t threads_of(const jit::Batch& batch) { return batch.group_threads(128); }

void submit(jit::Batch& batch, const char* file, const char* kernel, DType dtype, bool is_basic,
            int64_t count, const jit::Arguments& arguments) {
  jit::KernelName name{
      file, kernel, {{"THREADS", threads_of(batch)}, {"F64", is_f64_on(batch.context(), dtype)}}};
  if (is_basic) name.constants.emplace_back("BASIC_FAMILIES", 1);
  batch.add(name, ceil_div(count, threads_of(batch)), arguments);
  batch.submit();
}

void submit_pair(const Device& device, const char* kernel, const PairJob& job, const jit::Arguments& copula) {
  jit::Batch batch(device);
  submit(batch, "ops/copula/kernels/pair.cl", kernel, job.dtype,
         job.op.family <= JOE_FAMILY && job.op.task != GIVE_CDF, job.count,
         copula + arguments_of(job.clip, job.dtype) +
             jit::Arguments{{"firsts", job.first},
                            {"seconds", job.second},
                            {"log_pdfs", job.log_pdf},
                            {"hfunc1s", job.hfunc1},
                            {"hfunc2s", job.hfunc2},
                            {"count", job.count}});
}

void launch_pair(const Device& device, const PairJob& job) {
  submit_pair(device, job.op.task == GIVE_CDF ? "any_cdf" : "any_pair", job,
              {{"constants", job.constants}, jit::Argument::record("pair_op", job.op)});
}

void launch_gaussian(const Device& device, const PairJob& job, std::span<const double> constants) {
  submit_pair(device, "gaussian_pair", job,
              {real_argument("rho_anchor", constants[RHO_ANCHOR], job.dtype),
               real_argument("rho_gap", constants[RHO_GAP], job.dtype),
               real_argument("rho_inverse_spread", constants[INVERSE_SPREAD], job.dtype),
               real_argument("rho_log_scale", constants[LOG_SCALE], job.dtype)});
}

void launch_batch(const Device& device, const BatchJob& job) {
  jit::Batch batch(device);
  const int64_t groups_per_item = ceil_div(job.padded_rows, threads_of(batch));
  submit(batch, "ops/copula/kernels/batch.cl", job.is_discrete ? "discrete_batch" : "pair_batch",
         DType::float64, job.is_basic(), std::ssize(job.items) * groups_per_item * threads_of(batch),
         arguments_of(job.clip, DType::float64) + jit::Arguments{{"constants", job.constants},
                                                                 {"items", job.words},
                                                                 {"firsts", job.firsts},
                                                                 {"seconds", job.seconds},
                                                                 {"outputs", job.outputs},
                                                                 {"padded_rows", job.padded_rows},
                                                                 {"groups_per_item", groups_per_item}});
}

void launch_vine(const Device& device, const VineJob& job) {
  jit::Batch batch(device);
  const int64_t lanes = job.lanes(chunk_bytes(device, true));
  jit::Arguments arguments = {{"constants", job.constants},
                              {"steps", job.steps},
                              {"step_count", job.step_count},
                              {"slots", batch.scratch(job.slots * lanes * 8)},
                              {"source", job.source},
                              {"destination", job.destination},
                              {"results", job.results},
                              {"gives_log_pdf", job.results == nullptr},
                              {"variables", job.variables},
                              {"rows", job.rows},
                              {"lanes", lanes}};
  const bool is_discrete = job.left_columns != nullptr;
  if (is_discrete)
    arguments =
        arguments + jit::Arguments{{"left_columns", job.left_columns}, {"source_width", job.source_width}};
  submit(batch, "ops/copula/kernels/vine.cl", is_discrete ? "discrete_vine_rows" : "vine_rows",
         DType::float64, job.is_basic, lanes, arguments_of(job.clip, DType::float64) + arguments);
}

}  // namespace

CopulaKernels CopulaKernels::jit() { return {launch_pair, launch_gaussian, launch_batch, launch_vine}; }

}  // namespace isokern::detail
