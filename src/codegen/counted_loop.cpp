#include "codegen/counted_loop.hpp"

#include <algorithm>
#include <bit>

#include "core/dtypes.hpp"

namespace isokern::detail::codegen {
namespace {

constexpr int kMostZeros = 32;

bool holds_integers(DType type) { return type != DType::boolean && !is_float(type); }

Trend trend_of_sum(Id id, const Trend& a, const Trend& b, uint64_t sign) {
  Trend sum{.root = id, .zeros = std::min(a.zeros, b.zeros)};
  if (a.step && b.step) sum.step = *a.step + sign * *b.step;
  if (b.is_constant() || (a.is_constant() && sign == 1)) {
    sum.root = b.is_constant() ? a.root : b.root;
    sum.offset = a.offset + sign * b.offset;
  }
  return sum;
}

Trend trend_of_product(Id id, const Trend& a, const Trend& b) {
  if (a.is_constant() && !b.is_constant()) return trend_of_product(id, b, a);
  Trend product{.root = id, .zeros = std::min(a.zeros + b.zeros, kMostZeros)};
  if (a.step && b.is_constant()) product.step = *a.step * b.offset;
  return product;
}

Trend trend_of_constant(uint64_t bits) {
  return {.step = 0, .offset = bits, .zeros = std::min(std::countr_zero(bits), kMostZeros)};
}

/// What integer arithmetic tells. `trends` gives those of the operands.
template <class Trends>
Trend trend_of(const Code& code, Id id, const Trends& trends) {
  const auto& [opcode, type, a, b, c, immediate] = code.instructions[id];
  if (!holds_integers(type)) return {.root = id};
  switch (opcode) {
    case Opcode::constant: return trend_of_constant(immediate);
    case Opcode::add: return trend_of_sum(id, trends[a], trends[b], 1);
    case Opcode::subtract: return trend_of_sum(id, trends[a], trends[b], UINT64_MAX);
    case Opcode::multiply: return trend_of_product(id, trends[a], trends[b]);
    case Opcode::convert: {
      const DType from = code.instructions[a].type;
      if (!holds_integers(from)) break;
      if (itemsize(from) == itemsize(type)) return trends[a];
      // A narrow number may wrap where the wide one would not.
      return {itemsize(from) > itemsize(type) ? trends[a].step : std::nullopt, id, 0, trends[a].zeros};
    }
    default: break;
  }
  return {.root = id};
}

int change_of_depth(Opcode opcode) {
  return (opcode == Opcode::when || opcode == Opcode::loop) -
         (opcode == Opcode::end_when || opcode == Opcode::end_loop);
}

}  // namespace

std::vector<Trend> outer_trends(const Code& code) {
  std::vector<Trend> trends;
  for (Id id = 0; id < std::ssize(code.instructions); ++id) {
    trends.push_back(trend_of(code, id, trends));
    trends.back().step = 0;
  }
  return trends;
}

std::optional<CountedLoop> CountedLoop::at(const Code& code, const std::vector<Trend>& outer, Id opener) {
  const std::vector<Instruction>& all = code.instructions;
  CountedLoop loop;
  loop.outer_ = &outer;
  loop.opener = loop.end = opener;
  for (int depth = 0; (depth += change_of_depth(all[loop.end].opcode)) > 0; ++loop.end) {
    if (depth == 1 && all[loop.end].opcode == Opcode::break_unless) loop.exit = loop.end;
  }
  const Instruction& test = all[all[loop.exit].a];
  if (test.opcode != Opcode::less || test.a < opener || all[test.a].opcode != Opcode::read) return {};
  loop.count = test.a;
  loop.bound = test.b;
  const Id counter = all[loop.count].a;
  if (counter > opener || !holds_integers(all[counter].type)) return {};
  // Only a variable that has just begun is known to hold its initial value.
  Id first_variable = opener;
  while (first_variable > 0 && all[first_variable - 1].opcode == Opcode::variable) --first_variable;
  if (counter < first_variable) return {};

  int increments = 0;
  for (int depth = 0, id = opener; id < loop.end; ++id) {
    const Instruction& each = all[id];
    depth += change_of_depth(each.opcode);
    if (each.opcode == Opcode::assign && each.a == counter) {
      if (depth > 1 || id < loop.exit || loop[each.b].root != loop.count || loop[each.b].offset != 1)
        return {};
      ++increments;
    }
    const auto stays = [&](Id operand) { return operand == kNoId || loop[operand].step == 0; };
    Trend trend = trend_of(code, id, loop);
    if (id == loop.count) {
      trend = {.step = 1, .root = id, .zeros = outer[all[counter].a].zeros};
    } else if (depth > 1 || each.opcode >= Opcode::variable) {
      trend = {.root = id};
    } else if (stays(each.a) && stays(each.b) && stays(each.c)) {
      trend.step = 0;
    } else if (each.opcode == Opcode::convert && each.a == loop.count && holds_integers(each.type)) {
      trend.step = 1;  // The count never wraps.
    }
    loop.inner_.push_back(trend);
  }
  if (increments != 1 || loop[loop.bound].step != 0) return {};
  return loop;
}

}  // namespace isokern::detail::codegen
