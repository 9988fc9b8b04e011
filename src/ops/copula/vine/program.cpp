#include "ops/copula/vine/program.hpp"

#include <algorithm>
#include <numeric>

namespace isokern::detail {
namespace {

/// Writes steps in which every number has a name of its own. The variables' names are their indices.
class ProgramBuilder {
 public:
  ProgramBuilder(const VineModel& model, VineProgram& program)
      : model_(model),
        program_(program),
        names_(model.variables()),
        own_(model.trees.size() + 1, std::vector<uint32_t>(model.variables())),
        partner_(own_) {}

  uint32_t names() const { return names_; }

  void write_forward(uint32_t task) {
    std::ranges::copy(model_.order, own_[0].begin());
    for (int tree = 0; tree < std::ssize(model_.trees); ++tree) {
      for (int column = 0; column < std::ssize(model_.trees[tree]); ++column) add_forward(task, tree, column);
    }
    if ((task & GIVE_LOG_PDF) != 0) return;
    program_.results.resize(model_.variables());
    for (int column = 0; column < model_.variables(); ++column)
      program_.results[model_.order[column]] = own_[height_of(column)][column];
  }

  void write_inverse(int given) {
    program_.results.resize(model_.variables());
    for (int column = model_.variables() - 1; column >= model_.variables() - given; --column) {
      own_[0][column] = program_.results[model_.order[column]] = model_.order[column];
      for (int tree = 0; tree < height_of(column); ++tree)
        add_forward(GIVE_HFUNC1 | GIVE_HFUNC2, tree, column);
    }
    for (int column = model_.variables() - 1 - given; column >= 0; --column) {
      own_[height_of(column)][column] = model_.order[column];
      for (int tree = height_of(column) - 1; tree >= 0; --tree) {
        const dialect::PairOp op = op_of(tree, column);
        const uint32_t second = second_of(tree, column);
        own_[tree][column] = add(op, GIVE_HFUNC2 | INVERTED, own_[tree + 1][column], second).hfunc2;
        partner_[tree + 1][column] = add(op, GIVE_HFUNC1, own_[tree][column], second).hfunc1;
      }
      program_.results[model_.order[column]] = own_[0][column];
    }
  }

 private:
  void add_forward(uint32_t task, int tree, int column) {
    const VineStep step = add(op_of(tree, column), task, own_[tree][column], second_of(tree, column));
    own_[tree + 1][column] = step.hfunc2;
    partner_[tree + 1][column] = step.hfunc1;
  }

  int height_of(int column) const {
    return std::min<int>(model_.trees.size(), model_.variables() - 1 - column);
  }

  uint32_t second_of(int tree, int column) const {
    const VineModel::Cell& cell = model_.trees[tree][column];
    return (cell.source == cell.partner ? own_ : partner_)[tree][cell.source];
  }

  dialect::PairOp op_of(int tree, int column) {
    const PairConstants& constants = PairAccess::constants(model_.trees[tree][column].pair);
    const dialect::PairOp op = constants.op(0, program_.constants.size());
    if (constants.family != INDEP_FAMILY)
      program_.constants.insert(program_.constants.end(), constants.values.begin(), constants.values.end());
    return op;
  }

  VineStep add(dialect::PairOp op, uint32_t task, uint32_t first, uint32_t second) {
    if (op.family == INDEP_FAMILY) return {op, first, second, second, first};
    op.task = task;
    names_ += 2;
    return program_.steps.emplace_back(VineStep{op, first, second, names_ - 2, names_ - 1});
  }

  const VineModel& model_;
  VineProgram& program_;
  uint32_t names_;
  // For each number of trees and each column: its own variable given the partners so far, and its last
  // partner given the rest.
  std::vector<std::vector<uint32_t>> own_;
  std::vector<std::vector<uint32_t>> partner_;
};

/// Returns how often each name is still read.
std::vector<int> drop_unused(VineProgram& program, uint32_t names) {
  std::vector<int> reads(names);
  for (const uint32_t result : program.results) ++reads[result];
  const auto is_idle = [](const VineStep& step) { return (step.op.task & ~INVERTED) == 0; };
  for (auto step = program.steps.rbegin(); step != program.steps.rend(); ++step) {
    if (reads[step->hfunc1] == 0) step->op.task &= ~GIVE_HFUNC1;
    if (reads[step->hfunc2] == 0) step->op.task &= ~GIVE_HFUNC2;
    if (is_idle(*step)) continue;
    ++reads[step->first];
    ++reads[step->second];
  }
  std::erase_if(program.steps, is_idle);
  return reads;
}

void assign_slots(VineProgram& program, int variables, std::vector<int> reads) {
  std::vector<uint32_t> slot_of(reads.size());
  std::iota(slot_of.begin(), slot_of.begin() + variables, 0);
  program.slots = variables;
  std::vector<uint32_t> vacant;
  for (VineStep& step : program.steps) {
    for (uint32_t* argument : {&step.first, &step.second}) {
      if (--reads[*argument] == 0) vacant.push_back(slot_of[*argument]);
      *argument = slot_of[*argument];
    }
    for (uint32_t* result : {&step.hfunc1, &step.hfunc2}) {
      if (reads[*result] > 0) {
        if (vacant.empty()) vacant.push_back(program.slots++);
        slot_of[*result] = vacant.back();
        vacant.pop_back();
      }
      *result = slot_of[*result];
    }
  }
  for (uint32_t& result : program.results) result = slot_of[result];
}

}  // namespace

VineProgram compile(const VineModel& model, VineTask task, int given) {
  VineProgram program;
  ProgramBuilder builder(model, program);
  if (task == VineTask::inverse_rosenblatt) {
    builder.write_inverse(given);
  } else {
    builder.write_forward(GIVE_HFUNC1 | GIVE_HFUNC2 | (task == VineTask::log_pdf ? GIVE_LOG_PDF : 0));
  }
  assign_slots(program, model.variables(), drop_unused(program, builder.names()));
  return program;
}

}  // namespace isokern::detail
