#include "isokern/copula/vine.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/checked_range.hpp"
#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "isokern/reduce.hpp"
#include "ops/copula/fit/fit.hpp"
#include "ops/copula/operands.hpp"
#include "ops/copula/vine/program.hpp"
#include "parallel/pipeline.hpp"

namespace isokern::copula {
namespace {

using namespace detail;

/// A program in a device's memory.
class Runner {
 public:
  Runner(const VineModel& model, VineTask task, const Clip& clip, const Device& device)
      : program_(compile(model, task)),
        device_(device),
        clip_(clip),
        variables_(model.variables()),
        constants_(uploaded<double>(device, program_.constants)),
        steps_(uploaded<VineStep>(device, program_.steps)),
        results_(uploaded<uint32_t>(device, program_.results)) {}

  /// Calls `work` for chunks of rows that are short enough to be interrupted.
  void for_each_chunk(int64_t rows, std::span<const Column> columns,
                      FunctionRef<void(const Chunk&)> work) const {
    const int64_t steps = std::max<int64_t>(std::ssize(program_.steps), variables_);
    const int64_t most = device_.is_gpu() ? std::min((int64_t{1} << 33) / steps, kMostJobNumbers / variables_)
                                          : std::max<int64_t>((1 << 24) / steps, 512);
    run_pipeline(device_, rows, columns, work, most);
  }

  void run(int64_t rows, void* source, void* destination) const {
    kernels_for<CopulaKernels>(device_).vine(device_,
                                             {.clip = clip_,
                                              .constants = constants_.get(),
                                              .steps = reinterpret_cast<dialect::Quad*>(steps_.get()),
                                              .results = program_.results.empty() ? nullptr : results_.get(),
                                              .step_count = std::ssize(program_.steps),
                                              .slots = program_.slots,
                                              .variables = variables_,
                                              .rows = rows,
                                              .source = static_cast<double*>(source),
                                              .destination = static_cast<double*>(destination)});
  }

 private:
  VineProgram program_;
  Device device_;
  Clip clip_;
  int64_t variables_;
  std::shared_ptr<double> constants_;
  std::shared_ptr<VineStep> steps_;
  std::shared_ptr<uint32_t> results_;
};

int64_t rows_of(std::string_view operation, const VineModel& model, const Array& table) {
  if (table.rank() == 2 && table.shape()[1] == model.variables()) return table.shape()[0];
  throw InvalidArgument(fmt::format("{}: the vine needs a table of rows with {} columns, not the shape {}",
                                    operation, model.variables(), format_shape(table.shape())));
}

/// On one thread, an edge takes about as long as six numbers take to cross the bus.
Device device_for(const VineModel& model, int64_t rows, const std::optional<Device>& requested,
                  const Device& home) {
  constexpr int64_t kLeastWork = 1 << 19;
  int64_t edges = 0;
  for (const auto& tree : model.trees) edges += std::ssize(tree);
  const bool repays = 6 * edges > int64_t{model.variables()} * threads() && rows >= kLeastWork / edges;
  return wide_device(requested, home, repays ? std::min(rows, kMostJobNumbers) * model.variables() * 8 : 0);
}

Array applied(std::string_view operation, const VineModel& model, VineTask task, const Array& table,
              const VineOptions& options) {
  const int64_t rows = rows_of(operation, model, table);
  const Clip clip = clip_of(operation, options.clip_eps);
  const Device device = device_for(model, rows, options.device, table.device());
  const bool is_density = task == VineTask::log_pdf;
  Output output(operation, options.out, is_density ? Shape{rows} : table.shape(), DType::float64,
                table.device());
  output.expect_in_place_or_apart(table);
  const Array source = real_numbers(operation, table);
  const Column columns[] = {input_column(source, 0, model.variables()),
                            output_column(output.target(), 0, is_density ? 1 : model.variables())};
  const Runner runner(model, task, clip, device);
  runner.for_each_chunk(rows, columns, [&](const Chunk& chunk) {
    runner.run(chunk.count, chunk.columns[0], chunk.columns[1]);
  });
  return std::move(output).finish();
}

VineModel named(VineModel model, std::vector<std::string> names) {
  expect_valid_names(names, model.variables());
  model.names = std::move(names);
  return model;
}

}  // namespace

Vine::Vine(VineModel model) : model_(std::make_shared<const VineModel>(std::move(model))) {}

Vine::Vine(int variables, const std::vector<Edge>& edges, std::vector<std::string> names)
    : Vine(named(model_of(variables, edges), std::move(names))) {}

Vine Vine::fit(const Array& u, const VineFitOptions& options) {
  if (u.rank() != 2) {
    throw InvalidArgument(
        fmt::format("fit: needs a table of rows and columns, not the shape {}", format_shape(u.shape())));
  }
  expect_variable_count(u.shape()[1]);
  const auto variables = static_cast<int>(u.shape()[1]);
  expect_valid_names(options.names, variables);
  const int truncation =
      checked_range("fit", "truncation", options.truncation.value_or(variables), 0, INT32_MAX);
  const Selection selection{options.families,
                            {},
                            options.criterion,
                            clip_of("fit", options.clip_eps),
                            wide_device(options.device, u.device())};
  const auto label = [&](int64_t column) {
    return options.names.empty() ? fmt::format("column {}", column)
                                 : "column " + detail::quoted(options.names[column]);
  };
  const auto progress = [&](double share) {
    if (options.on_progress) options.on_progress(share);
  };
  const std::vector<Edge> edges =
      fit_edges(selection, columns_of("fit", u), std::min(truncation, variables - 1),
                {label, options.on_warning, progress});
  VineModel model = named(model_of(variables, edges), options.names);
  const Array total =
      Vine(model).log_likelihood(u, {.clip_eps = options.clip_eps, .device = selection.device});
  model.fitted = {u.shape()[0], model.parameter_count(), total.item<double>()};
  return Vine(std::move(model));
}

Vine Vine::from_json(std::string_view text) { return Vine(parse_model(text)); }
std::string Vine::to_json() const { return format_model(*model_); }

int Vine::variables() const { return model_->variables(); }
int Vine::trees() const { return static_cast<int>(model_->trees.size()); }
const std::vector<std::string>& Vine::names() const { return model_->names; }
const std::vector<int>& Vine::order() const { return model_->order; }
const std::optional<FitSummary>& Vine::fitted() const { return model_->fitted; }

std::vector<Edge> Vine::edges() const {
  std::vector<Edge> edges;
  for (int tree = 0; tree < trees(); ++tree) {
    for (int column = 0; column < variables() - 1 - tree; ++column)
      edges.push_back(model_->edge(tree, column));
  }
  return edges;
}

Vine Vine::truncated(int trees) const {
  if (checked_range("truncated", "the number of trees", trees, 0, INT32_MAX) >= this->trees()) return *this;
  return Vine(
      VineModel{model_->order, {model_->trees.begin(), model_->trees.begin() + trees}, model_->names, {}});
}

Array Vine::log_pdf(const Array& u, const VineOptions& options) const {
  return applied("log_pdf", *model_, VineTask::log_pdf, u, options);
}

Array Vine::log_likelihood(const Array& u, const VineOptions& options) const {
  constexpr std::string_view kName = "log_likelihood";
  const int64_t rows = rows_of(kName, *model_, u);
  const Device device = device_for(*model_, rows, options.device, u.device());
  Output output(kName, options.out, {}, DType::float64, u.device());
  const Array terms = Array::empty({rows}, DType::float64, memory_of(device));
  applied(kName, *model_, VineTask::log_pdf, u, {options.clip_eps, device, terms});
  sum(terms, {.device = device, .out = output.target()});
  return std::move(output).finish();
}

Array Vine::rosenblatt(const Array& u, const VineOptions& options) const {
  return applied("rosenblatt", *model_, VineTask::rosenblatt, u, options);
}

Array Vine::inverse_rosenblatt(const Array& w, const VineOptions& options) const {
  return applied("inverse_rosenblatt", *model_, VineTask::inverse_rosenblatt, w, options);
}

Array Vine::sample(int64_t count, const SampleOptions& options) const {
  checked_range<int64_t>("sample", "the number of samples", count, 0, INT64_MAX);
  checked_range<int64_t>("sample", "start", options.start, 0, INT64_MAX - count);
  const Clip clip = clip_of("sample", options.clip_eps);
  const Device device =
      device_for(*model_, count, options.device, options.out ? options.out->device() : Device());
  Output output("sample", options.out, {count, variables()}, DType::float64, Device());
  const Column columns[] = {output_column(output.target(), 0, variables())};
  const Runner runner(*model_, VineTask::inverse_rosenblatt, clip, device);
  runner.for_each_chunk(count, columns, [&](const Chunk& chunk) {
    kernels_for<CopulaKernels>(device).draw(
        device, {options.seed, static_cast<uint64_t>(options.start + chunk.first), variables(), chunk.count,
                 static_cast<double*>(chunk.columns[0])});
    runner.run(chunk.count, chunk.columns[0], chunk.columns[0]);
  });
  return std::move(output).finish();
}

}  // namespace isokern::copula
