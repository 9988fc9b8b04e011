#include "isokern/fuse.hpp"

#include <algorithm>
#include <utility>

#include "core/placement.hpp"
#include "ops/fuse/plan.hpp"
#include "ops/fuse/trace.hpp"

namespace isokern {
namespace detail {

class Traces {
 public:
  struct Entry {
    FusedProgram program;
    std::vector<Array> captured;
  };

  const Entry& find(Tracer function, std::span<const Argument> arguments) {
    const auto matches = [&](const Entry& known) {
      const std::span<const Signature> all = known.program.graph().arguments();
      return std::ranges::equal(arguments, all.first(all.size() - known.captured.size()), {}, signature_of);
    };
    return entries_.find_or_add(matches, [&] {
      Trace trace;
      Graph::Nodes nodes;
      for (const Argument& argument : arguments)
        nodes.push_back(trace.graph.argument(signature_of(argument)));
      nodes = trace.nodes_of(function(trace.values_of(nodes)));
      return Entry{FusedProgram(std::move(trace.graph), nodes), std::move(trace.captured)};
    });
  }

 private:
  GrowingList<Entry> entries_;
};

std::shared_ptr<Traces> make_traces() { return std::make_shared<Traces>(); }

std::vector<Array> call_fused(Traces& traces, Tracer trace, std::span<const Argument> arguments,
                              const FuseOptions& options) {
  const auto& [program, captured] = traces.find(trace, arguments);
  std::vector<Argument> with_captured;
  if (!captured.empty()) {
    with_captured.assign(arguments.begin(), arguments.end());
    with_captured.insert(with_captured.end(), captured.begin(), captured.end());
    arguments = with_captured;
  }
  const FusedPlan plan(program, arguments);
  if (!options.out.empty()) {
    plan.run_into(options.device, options.out);
    return options.out;
  }
  const bool has_arrays = std::ranges::any_of(arguments, &Argument::array);
  const Device home = has_arrays || !options.device ? plan.home() : memory_of(*options.device);
  std::vector<Array> results;
  for (const NodeId id : program.results())
    results.push_back(Array::empty(plan.shape_of(id), program.graph()[id].dtype(), home));
  plan.run(options.device, results);
  return results;
}

Array call_function(std::string_view function, std::initializer_list<Argument> arguments,
                    const FuseOptions& options) {
  static auto* const traces = new Traces[all_functions().size()];
  const auto trace = [&](std::span<const Traced> values) {
    Trace& current = Trace::current();
    return TracedList{current.value_of(current.graph.apply(function, current.nodes_of(values)))};
  };
  return call_fused(traces[&function_named(function) - all_functions().data()], trace, arguments, options)[0];
}

}  // namespace detail

Array arange(int64_t count, const FuseOptions& options) {
  static const auto& counted = *new auto(fuse([](const Traced& end) { return arange(end); }));
  return counted.with(options)(count);
}

}  // namespace isokern
