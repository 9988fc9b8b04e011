#include "codegen/cpu/analysis.hpp"

#include <algorithm>
#include <functional>

#include "codegen/tuning.hpp"
#include "core/dtypes.hpp"

namespace isokern::detail::codegen::cpu {
namespace {

/// Raises variations to what the operands need, and says whether another pass may raise more.
bool raise_variations(const Code& code, std::vector<Variation>& variations) {
  struct Region {
    Id opener;
    Id innermost_varying;
  };
  std::vector<Region> regions{{kNoId, kNoId}};
  bool has_changed = false;
  const auto raise_earlier = [&](Id id, Variation least) {
    has_changed |= variations[id] < least;
    variations[id] = std::max(variations[id], least);
  };
  for (Id id = 0; id < std::ssize(code.instructions); ++id) {
    const Instruction& each = code.instructions[id];
    Variation& own = variations[id];
    if (each.opcode >= Opcode::variable) own = std::max(own, Variation::uniform);
    if (each.opcode == Opcode::input) own = Variation::varying;
    for (const Id operand : {each.a, each.b, each.c}) {
      if (operand != kNoId) own = std::max(own, variations[operand]);
    }
    const Region region = regions.back();
    switch (each.opcode) {
      case Opcode::when:
      case Opcode::loop:
        regions.push_back({id, own == Variation::varying ? id : region.innermost_varying});
        break;
      case Opcode::end_when:
      case Opcode::end_loop: regions.pop_back(); break;
      case Opcode::break_unless: raise_earlier(region.opener, own); break;
      case Opcode::assign:
        raise_earlier(each.a, region.innermost_varying > each.a ? Variation::varying : own);
        break;
      default: break;
    }
  }
  return has_changed;
}

}  // namespace

std::vector<Variation> variations_of(const Code& code) {
  std::vector<Variation> variations(code.instructions.size(), Variation::invariant);
  for (int pass = 1; raise_variations(code, variations); ++pass) {
    for (size_t id = 0; pass == tuning::codegen::kMostAnalysisPasses && id < variations.size(); ++id) {
      if (code.instructions[id].opcode == Opcode::variable) variations[id] = Variation::varying;
    }
  }
  return variations;
}

int64_t cost_of(const Code& code) {
  int64_t cost = 1 + tuning::codegen::kArrayCost * (std::ssize(code.inputs) + std::ssize(code.outputs));
  int open_loops = 0;
  for (const Instruction& each : code.instructions) {
    open_loops += (each.opcode == Opcode::loop) - (each.opcode == Opcode::end_loop);
    if (each.opcode == Opcode::constant || each.opcode == Opcode::parameter) continue;
    const bool is_slow =
        each.opcode == Opcode::divide || each.opcode == Opcode::sqrt || each.opcode == Opcode::gather;
    cost += (is_slow ? tuning::codegen::kSlowOpcodeCost : 1) * (info_of(each.type).bytes == 8 ? 2 : 1) *
            (open_loops > 0 ? tuning::codegen::kGuessedTurns : 1);
  }
  return cost;
}

void Lifetimes::touch(int value, int place) {
  Span& span = spans_[value];
  if (span.first < 0) span.first = place;
  span.last = place;
  const auto outermost = std::ranges::upper_bound(loops_, span.first, {}, &Loop::first);
  if (outermost != loops_.end()) outermost->kept.push_back(value);
}

void Lifetimes::close_loop(int place) {
  for (const int value : loops_.back().kept) spans_[value].last = place;
  loops_.pop_back();
}

int Slots::take(Lifetimes::Span span) {
  if (!ends_.empty() && ends_.front().first < span.first) {
    std::ranges::pop_heap(ends_, std::greater());
    ends_.back().first = span.last;
  } else {
    ends_.emplace_back(span.last, count());
  }
  const int slot = ends_.back().second;
  std::ranges::push_heap(ends_, std::greater());
  return slot;
}

}  // namespace isokern::detail::codegen::cpu
