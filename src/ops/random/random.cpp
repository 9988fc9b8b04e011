#include "isokern/random.hpp"

#include <algorithm>
#include <utility>

#include "core/checked_range.hpp"
#include "core/layout.hpp"
#include "core/placement.hpp"
#include "ops/fuse/plan.hpp"
#include "ops/fuse/trace.hpp"
#include "ops/random/draws.hpp"
#include "ops/random/plan.hpp"
#include "ops/random/tuning.hpp"
#include "parallel/pipeline.hpp"

namespace isokern {
namespace detail {
namespace {

struct DrawForm {
  enum Kind : uint8_t { at, of_shape, by_column };

  Distribution distribution;
  Kind kind;
  /// So many extents come before the operands.
  int rank = 0;
  int phase = 0;

  bool operator==(const DrawForm&) const = default;
};

const FusedProgram& draw_program(const DrawForm& form, std::span<const Argument> arguments) {
  struct Entry {
    DrawForm form;
    FusedProgram program;
  };
  static auto& entries = *new GrowingList<Entry>();
  const auto matches = [&](const Entry& known) {
    return known.form == form &&
           std::ranges::equal(arguments, known.program.graph().arguments(), {}, signature_of);
  };
  const auto make = [&] {
    Graph graph;
    Graph::Nodes shape;
    Graph::Nodes nodes;
    for (const Argument& argument : arguments)
      (std::ssize(shape) < form.rank ? shape : nodes).push_back(graph.argument(signature_of(argument)));
    switch (form.kind) {
      case DrawForm::at: nodes = {draws_at(graph, form.distribution, nodes)}; break;
      case DrawForm::of_shape: nodes = {draws_of_shape(graph, form.distribution, shape, nodes)}; break;
      case DrawForm::by_column:
        nodes = draws_by_column(graph, form.distribution, shape[0], form.phase, nodes);
    }
    return Entry{form, FusedProgram(std::move(graph), nodes)};
  };
  return entries.find_or_add(matches, make).program;
}

Array drawn(Variate variate, const Shape& shape, const random::Options& options,
            std::initializer_list<Argument> own = {}) {
  const DType dtype = options.dtype.value_or(options.out ? options.out->dtype() : default_dtype(variate));
  std::vector<Argument> operands{options.seed, options.start};
  operands.insert(operands.end(), own);
  const RandomPlan plan({variate, dtype}, shape, std::move(operands));
  const Array result =
      options.out ? *options.out
                  : Array::empty(shape, dtype, options.device ? memory_of(*options.device) : Device());
  plan.run_into(options.device, result);
  return result;
}

}  // namespace

RandomPlan::RandomPlan(Distribution distribution, const Shape& shape, std::vector<Argument> operands)
    : result{shape, distribution.dtype},
      size_(checked_size(shape, result.dtype)),
      distribution_(distribution),
      operands_(std::move(operands)) {
  const bool has_points = distribution.variate >= Variate::sobol;
  const Shape whole = has_points ? shape : Shape{size_};
  const std::vector<Argument> arguments = arguments_for(whole, 0);
  // A plan checks the numbers.
  const FusedPlan checked(
      draw_program({distribution, DrawForm::of_shape, static_cast<int>(whole.size())}, arguments), arguments);
  item_ = Shape(whole.begin() + 1, whole.end());
}

std::vector<Argument> RandomPlan::arguments_for(const Shape& shape, int64_t first) const {
  std::vector<Argument> arguments(shape.begin(), shape.end());
  arguments.insert(arguments.end(), operands_.begin(), operands_.end());
  if (first != 0) arguments[shape.size() + 1] = start() + first;
  return arguments;
}

void RandomPlan::run_into(const std::optional<Device>& requested, const Array& out) const {
  const std::optional<Array> given = out;
  Output output(variate_name(distribution_.variate), given, result, out.device());
  run(requested, output.target());
  std::move(output).finish();
}

void RandomPlan::run(const std::optional<Device>& requested, const Array& output) const {
  const Work work{output.size_bytes(),
                  tuning::random::kDrawNsPerByte * static_cast<double>(output.size_bytes())};
  const DType working = is_half(result.dtype) ? DType::float32 : result.dtype;
  const Divides divides = distribution_.variate == Variate::normal ? Divides::yes : Divides::no;
  const Device device =
      choose_device(requested, output.device(),
                    is_float(working) ? math_demand(working, divides, work) : Demand{.work = work});
  if (output.size() == 0) return;

  const int64_t item_size = item_.empty() ? 1 : item_[0];
  const int64_t places = draws_per_block(distribution_);
  const Column columns[] = {output_column(output, 0, item_size)};
  run_pipeline(device, output.size() / item_size, columns, [&](const Chunk& chunk) {
    Shape shape = item_;
    shape.insert(shape.begin(), chunk.count);
    const Array part = Array::wrap(chunk.columns[0], shape, result.dtype, memory_of(device));
    if (places == 1 || chunk.count < (device.is_gpu() ? tuning::random::kLeastSharedGpuElements
                                                      : tuning::random::kLeastSharedCpuElements))
      return fill_by_element(device, part, chunk.first);
    // On CUDA, storing a row of four at once is worth more than taking it from one block.
    const bool follows_memory = device.kind() == DeviceKind::cuda && places == 4;
    const uint64_t position = follows_memory
                                  ? reinterpret_cast<uintptr_t>(part.raw_data()) / itemsize(result.dtype)
                                  : start() + chunk.first;
    const auto begin = static_cast<int64_t>(-position % places);
    const int64_t end = chunk.count - (chunk.count - begin) % places;
    fill_by_column(device, part.slice(begin, end), chunk.first + begin);
    if (begin > 0) fill_by_element(device, part.slice(0, begin), chunk.first);
    if (end < chunk.count) fill_by_element(device, part.slice(end, chunk.count), chunk.first + end);
  });
}

void RandomPlan::fill_by_element(const Device& device, const Array& part, int64_t first) const {
  const std::vector<Argument> arguments = arguments_for(part.shape(), first);
  FusedPlan(draw_program({distribution_, DrawForm::of_shape, part.rank()}, arguments), arguments)
      .run_on(device, {&part, 1});
}

void RandomPlan::fill_by_column(const Device& device, const Array& part, int64_t first) const {
  const int places = draws_per_block(distribution_);
  const auto phase = static_cast<int>((start() + first) % places);
  std::vector<Array> views;
  views.reserve(places);
  for (int place = 0; place < places; ++place) views.push_back(part.slice(place, part.size(), 0, places));
  const std::vector<Argument> arguments = arguments_for(views[0].shape(), first);
  FusedPlan(draw_program({distribution_, DrawForm::by_column, 1, phase}, arguments), arguments)
      .run_on(device, views);
}

Traced trace_draws(Distribution distribution, std::initializer_list<Use> operands) {
  Trace& trace = Trace::current();
  return trace.value_of(draws_at(trace.graph, distribution, trace.nodes_of(operands)));
}

Traced trace_draws(Distribution distribution, std::initializer_list<Use> shape,
                   std::initializer_list<Use> operands) {
  Trace& trace = Trace::current();
  const Graph::Nodes extents = trace.nodes_of(shape);
  return trace.value_of(draws_of_shape(trace.graph, distribution, extents, trace.nodes_of(operands)));
}

Array draw_at(Distribution distribution, std::initializer_list<Argument> operands,
              const FuseOptions& options) {
  const FusedProgram& program = draw_program({distribution, DrawForm::at}, operands);
  const FusedPlan plan(program, operands);
  if (!options.out.empty()) {
    plan.run_into(options.device, options.out);
    return options.out[0];
  }
  const Array result = Array::empty(plan.shape_of(program.results()[0]), distribution.dtype, plan.home());
  plan.run(options.device, {&result, 1});
  return result;
}

}  // namespace detail

namespace random {

using detail::drawn;
using detail::Variate;

Array bits(const Shape& shape, const Options& options) { return drawn(Variate::bits, shape, options); }

Array uniform(const Shape& shape, const Options& options) { return drawn(Variate::uniform, shape, options); }

Array normal(const Shape& shape, const Options& options) { return drawn(Variate::normal, shape, options); }

Array integers(const Shape& shape, int64_t low, int64_t high, const Options& options) {
  return drawn(Variate::integers, shape, options, {low, high});
}

Array permutation(int64_t count, const Options& options) {
  detail::checked_range<int64_t>("permutation", "n", count, 0, INT64_MAX);
  detail::checked_range<int64_t>("permutation", "start", options.start, 0, count);
  return drawn(Variate::permutation, {count - options.start}, options, {count});
}

Array sobol(const Shape& shape, const Options& options) { return drawn(Variate::sobol, shape, options); }

}  // namespace random
}  // namespace isokern
