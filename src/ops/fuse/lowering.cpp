#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "codegen/register.hpp"
#include "isokern/error.hpp"
#include "ops/fuse/kernel.hpp"
#include "ops/fuse/program.hpp"
#include "ops/graph/casts.hpp"

namespace isokern::detail {
namespace {

using codegen::Id;
using codegen::Opcode;

codegen::Fold fold_of(Op op) {
  if (op == Op::sum) return codegen::Fold::sum;
  return op == Op::min ? codegen::Fold::minimum : codegen::Fold::maximum;
}

/// Writes a kernel's code. A view of a computed value becomes that view of each array that it is computed
/// from, so a node is written once for each path of views that leads to it.
class Lowering {
 public:
  Lowering(const FusedProgram& program, FusedKernel& kernel)
      : program_(program),
        graph_(program.graph()),
        kernel_(kernel),
        rows_(kernel.closing == Closing::rows ? &program.rows().value() : nullptr),
        step_(rows_ != nullptr ? 0 : program.step_of(kernel.stored[0])),
        wanted_(graph_.size()) {}

  codegen::Code code() {
    for (const NodeId id : kernel_.stored) want(rows_ != nullptr ? id : program_.value_of(id), kNoViews);
    for (NodeId id = graph_.size() - 1; id >= 0; --id) pass_on_wants(id);
    if (program_.can_fault() && has_open_ended_loop())
      has_faulted_ = Test::emit(Opcode::variable, Test(false).id()).id();
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (graph_[id].loops != 0) continue;
      for (const Path path : wanted_[id]) write(id, path);
    }
    for (const NodeId id : kernel_.stored) {
      const NodeId value = rows_ != nullptr ? id : program_.value_of(id);
      const DType dtype = rows_ != nullptr ? graph_[id].dtype() : program_.written_dtype(id);
      builder_.output(dtype, cast_value<InKernel>(written(value, kNoViews), graph_[value].dtype(), dtype));
    }
    expect_at_most(kernel_.inputs.size() + kernel_.tables.size() + kernel_.stored.size(),
                   codegen::kMostArrays, "arrays and views of them in one loop");
    expect_at_most(kernel_.parameters.size(), codegen::kMostParameters, "numbers from outside in one loop");
    return builder_.finish();
  }

 private:
  using Test = math::Register<bool>;
  /// A place in `paths_`.
  using Path = int;
  static constexpr Path kNoViews = 0;

  struct Link {
    NodeId view;
    Path later;

    auto operator<=>(const Link&) const = default;
  };

  void expect_at_most(size_t count, size_t most, std::string_view things) const {
    if (count <= most) return;
    throw InvalidArgument(
        graph_.blame(kernel_.stored.back(),
                     fmt::format("a kernel may have at most {} {}; split the function", most, things)));
  }

  /// A number is the same in every view.
  Path path_to(NodeId id, Path path) const {
    return graph_[id].rank == 0 && graph_[id].loops == 0 ? kNoViews : path;
  }

  Path through(NodeId view, Path later) {
    const auto [entry, is_new] = path_numbers_.try_emplace({view, later}, static_cast<Path>(paths_.size()));
    if (is_new) paths_.push_back({view, later});
    return entry->second;
  }

  void want(NodeId id, Path path) {
    path = path_to(id, path);
    if (!values_.try_emplace({id, path}).second) return;
    wanted_[id].push_back(path);
    expect_at_most(values_.size(), FusedKernel::kMostInstructions, "instructions");
  }

  /// Whether it is a reduction in a kernel of rows, or a view that only adds or drops a reduced axis.
  bool belongs_to_row(NodeId id) const {
    return rows_ != nullptr && rows_->is_per_row(id) &&
           (graph_[id].is_view() || graph_[id].kind == NodeKind::reduce);
  }

  Id row_value(NodeId id) {
    const Node& node = graph_[id];
    const Id operand = written(node.operands[0], kNoViews);
    if (node.is_view()) return operand;
    const Arithmetic arithmetic = program_.arithmetic_of(id);
    const Id total = builder_.emit({.opcode = Opcode::fold_row,
                                    .type = arithmetic.working,
                                    .a = cast_value<InKernel>(operand, arithmetic.input, arithmetic.working),
                                    .immediate = static_cast<uint64_t>(fold_of(node.op))});
    return cast_value<InKernel>(total, arithmetic.working, node.dtype());
  }

  void pass_on_wants(NodeId id) {
    if (!wanted_[id].empty() && belongs_to_row(id)) return want(graph_[id].operands[0], kNoViews);
    if (graph_[id].is_on_host || program_.is_source(id, step_)) return;
    for (const Path path : wanted_[id]) {
      for (const NodeId operand : program_.computed_from(id))
        want(operand, graph_[id].is_view() ? through(id, path) : path);
    }
  }

  Id& written(NodeId id, Path path) { return values_.at({id, path_to(id, path)}); }

  void write(NodeId id, Path path) {
    written(id, path) = value_of(id, path);
    expect_at_most(builder_.size(), FusedKernel::kMostInstructions, "instructions");
  }

  Id value_of(NodeId id, Path path) {
    const Node& node = graph_[id];
    const DType type = codegen::loaded_type(node.dtype());
    if (node.kind == NodeKind::constant)
      return builder_.emit({.type = type, .immediate = static_cast<uint64_t>(node.number)});
    if (node.is_on_host) {
      kernel_.parameters.push_back(id);
      return builder_.parameter(type);
    }
    if (belongs_to_row(id)) return row_value(id);
    if (program_.is_source(id, step_)) return input(id, path);
    if (node.is_view()) return written(node.operands[0], through(id, path));
    if (node.kind == NodeKind::loop) return write_loop(id, path);

    std::array<Id, Function::kMostOperands> operands{};
    std::ranges::transform(program_.computed_from(id), operands.begin(),
                           [&](NodeId operand) { return written(operand, path); });
    const DType last = graph_[node.operands.back()].dtype();
    switch (node.kind) {
      case NodeKind::apply: return node.function->form(last).emit(operands.data());
      case NodeKind::cast: return cast_value<InKernel>(operands[0], last, node.dtype());
      case NodeKind::bit_cast: return bit_cast_value<InKernel>(operands[0], last, node.dtype());
      case NodeKind::bounded: return bounded(id, operands[0], operands[1]);
      case NodeKind::gather:
        return builder_.emit(
            {.opcode = Opcode::gather, .type = type, .a = operands[0], .immediate = table(node)});
      default: return builder_.emit({Opcode::read, type, variables_[operands[0] + node.number]});
    }
  }

  Id input(NodeId source, Path path) {
    FusedKernel::Input& input = kernel_.inputs.emplace_back(FusedKernel::Input{source, {}});
    for (; path != kNoViews; path = paths_[path].later) input.views.push_back(paths_[path].view);
    return builder_.input(graph_.counts(source) ? std::nullopt : std::optional(graph_[source].dtype()));
  }

  uint64_t table(const Node& gather) {
    const auto found = std::ranges::find(kernel_.tables, gather.operands[0]);
    if (found != kernel_.tables.end()) return found - kernel_.tables.begin();
    kernel_.tables.push_back(gather.operands[0]);
    return builder_.table(gather.dtype());
  }

  bool has_open_ended_loop() const {
    return std::ranges::any_of(program_.live(), [&](NodeId id) {
      return graph_[id].kind == NodeKind::loop && !graph_[id].is_counted && !wanted_[id].empty();
    });
  }

  Id bounded(NodeId id, Id given, Id size) {
    using Index = math::Register<int64_t>;
    const Index index = Index::named(given);
    const Index extent = Index::named(size);
    const Index from_front = where(index < 0, index + extent, index);
    const auto is_outside = math::convert<uint64_t>(from_front) >= math::convert<uint64_t>(extent);
    Index::Test::emit(Opcode::fault, is_outside.id(), given, codegen::kNoId, id);
    if (has_faulted_ != codegen::kNoId)
      Test::emit(Opcode::assign, has_faulted_, (Test::emit(Opcode::read, has_faulted_) || is_outside).id());
    return where(is_outside, Index(0), from_front).id();
  }

  /// Returns the place of its variables in `variables_`.
  Id write_loop(NodeId id, Path path) {
    const Node& loop = graph_[id];
    const auto first = static_cast<Id>(variables_.size());
    const auto type_of = [&](NodeId value) { return codegen::loaded_type(graph_[value].dtype()); };
    for (const NodeId value : loop.carried()) {
      variables_.push_back(
          builder_.emit({Opcode::variable, type_of(value), written(graph_[value].operands[0], path)}));
    }
    builder_.emit({Opcode::loop});
    for (Id next = first; const NodeId value : loop.carried())
      written(value, path) = builder_.emit({Opcode::read, type_of(value), variables_[next++]});

    NodeId member = loop.carried().back() + 1;
    const auto write_until = [&](NodeId end) {
      for (; member < end; ++member) {
        if (std::bit_width(graph_[member].loops) == loop.number + 1 && values_.contains({member, path}))
          write(member, path);
      }
    };
    write_until(loop.operands[0] + 1);
    Test goes_on = Test::named(written(loop.operands[0], path));
    if (has_faulted_ != codegen::kNoId && !loop.is_counted)
      goes_on = goes_on && !Test::emit(Opcode::read, has_faulted_);
    Test::emit(Opcode::break_unless, goes_on.id());
    write_until(id);
    for (Id next = first; const NodeId value : loop.next())
      builder_.emit({Opcode::assign, type_of(value), variables_[next++], written(value, path)});
    builder_.emit({Opcode::end_loop});
    return first;
  }

  const FusedProgram& program_;
  const Graph& graph_;
  FusedKernel& kernel_;
  const RowStructure* rows_;
  int step_;
  codegen::CodeBuilder builder_;
  std::vector<std::vector<Path>> wanted_;
  std::vector<Link> paths_{1};
  std::map<Link, Path> path_numbers_;
  std::map<std::pair<NodeId, Path>, Id> values_;
  std::vector<Id> variables_;
  /// A variable that ends the element's loops, since one that runs past a table might never end.
  Id has_faulted_ = codegen::kNoId;
};

}  // namespace

FusedKernel::FusedKernel(const FusedProgram& program, std::span<const NodeId> nodes, Closing how)
    : stored(nodes.begin(), nodes.end()), closing(how) {
  code = Lowering(program, *this).code();
  for (size_t k = 0; k < stored.size(); ++k) {
    if (how == Closing::folds) code.outputs[k].fold = fold_of(program.graph()[stored[k]].op);
    if (how == Closing::rows) code.outputs[k].is_per_row = program.rows().value().is_per_row(stored[k]);
  }
}

}  // namespace isokern::detail
