#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "codegen/cpu/analysis.hpp"
#include "codegen/cpu/x86/vector_code.hpp"
#include "codegen/tuning.hpp"

namespace isokern::detail::codegen::x86 {
namespace {

using cpu::Lifetimes;

std::array<Value, 4> values_of(const Operation& operation) {
  return {operation.a, operation.b, operation.c, operation.result};
}

Lifetimes lifetimes_of(const VectorCode& code) {
  Lifetimes lifetimes(code.homes.size());
  for (int at = 0; const Operation& operation : code.operations) {
    if (operation.form == Form::loop) lifetimes.open_loop(at);
    if (operation.form == Form::end_loop) lifetimes.close_loop(at);
    for (const Value value : values_of(operation)) {
      if (value != kNoValue) lifetimes.touch(value, at);
    }
    ++at;
  }
  return lifetimes;
}

/// Has a copy's readers read the original, if that is not written meanwhile. Then removes what is not read.
void simplify(VectorCode& code) {
  std::vector<Operation>& operations = code.operations;
  std::vector<int> next_write(code.homes.size(), INT32_MAX), write_after(operations.size());
  for (auto at = static_cast<int>(operations.size()); at-- > 0;) {
    if (const Value result = operations[at].result; result != kNoValue)
      write_after[at] = std::exchange(next_write[result], at);
  }
  Lifetimes lifetimes = lifetimes_of(code);
  std::vector<Value> original(code.homes.size());
  std::iota(original.begin(), original.end(), 0);
  std::vector<bool> is_read(code.homes.size());
  for (int at = 0; at < std::ssize(operations); ++at) {
    Operation& operation = operations[at];
    for (Value* operand : {&operation.a, &operation.b, &operation.c})
      *operand = *operand == kNoValue ? kNoValue : original[*operand];
    const Value result = operation.result;
    if (result == kNoValue) continue;
    next_write[result] = write_after[at];
    // A variable's readers may come before its writer.
    is_read[result] = lifetimes[result].first != at || write_after[at] != INT32_MAX;
    if (operation.form == Form::copy && !is_read[result] && next_write[operation.a] >= lifetimes[result].last)
      original[result] = operation.a;
  }
  const auto is_dead = [&](const Operation& operation) {
    return operation.result != kNoValue && !is_read[operation.result];
  };
  for (auto operation = operations.rbegin(); operation != operations.rend(); ++operation) {
    for (const Value operand : {operation->a, operation->b, operation->c}) {
      if (operand != kNoValue && !is_dead(*operation)) is_read[operand] = true;
    }
  }
  std::erase_if(operations, is_dead);
}

/// Linear scan. When the registers run out, the value with the least use for the rest of its life goes to
/// memory, for all of it. So branches and loops need no moves.
class LinearScan {
 public:
  explicit LinearScan(VectorCode& code)
      : code_(code), lifetimes_(lifetimes_of(code)), weights_(code.homes.size()) {
    const bool gathers = std::ranges::count(code.operations, Form::gather, &Operation::form) > 0;
    vectors_ = {(gathers && !code.has_avx512 ? kGatherMask : kSecondSpare) + 1,
                std::vector(code.has_avx512 ? 32 : 16, kNoValue)};
    masks_ = {kSecondSpare + 1, std::vector(8, kNoValue)};
  }

  double run() {
    const double work = weigh();
    for_each_first_write([&](const Operation& operation, int at) { place(operation, at); });
    const auto first_loop =
        std::ranges::find(code_.operations, Form::loop, &Operation::form) - code_.operations.begin();
    cpu::Slots slots;
    double spill_work = 0;
    for_each_first_write([&](const Operation& operation, int at) {
      Home& home = code_.homes[operation.result];
      if (!home.is_spilled) return;
      home.index = code_.frame_vectors + slots.take(lifetimes_[operation.result]);
      // An invariant costs no more in memory than a constant does.
      if (at > first_loop) spill_work += weights_[operation.result];
    });
    code_.frame_vectors += slots.count();
    return spill_work / work;
  }

 private:
  struct Registers {
    int first;
    std::vector<Value> holders;
  };

  double weigh() {
    std::vector<double> open{1};
    double work = 0;
    for (const Operation& operation : code_.operations) {
      if (operation.form == Form::loop)
        open.push_back(std::min(open.back() * tuning::codegen::kLoopWeight, 1e30));
      if (operation.form == Form::when) open.push_back(open.back() * tuning::codegen::kWhenWeight);
      if (operation.form == Form::end_loop || operation.form == Form::end_when) open.pop_back();
      work += open.back();
      for (const Value value : values_of(operation)) {
        if (value != kNoValue) weights_[value] += open.back();
      }
    }
    return work;
  }

  template <class Body>
  void for_each_first_write(const Body& body) {
    for (int at = 0; at < std::ssize(code_.operations); ++at) {
      const Operation& operation = code_.operations[at];
      if (operation.result != kNoValue && lifetimes_[operation.result].first == at) body(operation, at);
    }
  }

  void place(const Operation& operation, int at) {
    Home& home = code_.homes[operation.result];
    auto& [first, holders] = home.bank == Bank::mask ? masks_ : vectors_;
    const auto worth = [&](Value value) {
      const int left = value == kNoValue ? 0 : lifetimes_[value].last - at;
      return left <= 0 ? -1 : weights_[value] / left;
    };
    auto chosen = std::ranges::min_element(holders.begin() + first, holders.end(), {}, worth);
    // An operand's register saves a move where the instruction overwrites one.
    for (const Value operand : {operation.c, operation.b, operation.a}) {
      const auto held = std::find(holders.begin(), holders.end(), operand);
      if (operand != kNoValue && held != holders.end() && worth(operand) < 0 &&
          (operation.form != Form::tied || operand == operation.a))
        chosen = held;
    }
    if (worth(*chosen) >= 0) {
      home.is_spilled = worth(operation.result) <= worth(*chosen);
      if (home.is_spilled) return;
      code_.homes[*chosen].is_spilled = true;
    }
    *chosen = operation.result;
    home.index = static_cast<int>(chosen - holders.begin());
  }

  VectorCode& code_;
  Lifetimes lifetimes_;
  std::vector<double> weights_;
  Registers vectors_;
  Registers masks_;
};

}  // namespace

double allocate_registers(VectorCode& code) {
  simplify(code);
  return LinearScan(code).run();
}

}  // namespace isokern::detail::codegen::x86
