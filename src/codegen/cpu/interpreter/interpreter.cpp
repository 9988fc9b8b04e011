#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "codegen/cpu/analysis.hpp"
#include "codegen/cpu/interpreter/loops.hpp"
#include "codegen/cpu/routine.hpp"
#include "codegen/tuning.hpp"
#include "core/dtypes.hpp"

namespace isokern::detail::codegen::cpu {
namespace {

constexpr int64_t kChunkBytes = kChunkLanes * 8;

/// Runs each instruction for a block of elements before the next one. A region has a mask, which is a value
/// numbered as the instruction that opens it.
class Interpreter final : public Routine {
 public:
  explicit Interpreter(const Code& code) : lookups_(code.lookups), variations_(variations_of(code)) {
    for (Id id = 0; id < std::ssize(code.instructions); ++id) {
      if (is_invariant(id)) translate(code, id);
    }
    first_of_block_ = steps_.size();
    everyone_ = static_cast<Id>(variations_.size());
    variations_.push_back(Variation::varying);
    add_step(Opcode::constant, DType::boolean, everyone_, {}).immediate = 1;
    for (Id id = 0; id < std::ssize(code.instructions); ++id) {
      if (!is_invariant(id)) translate(code, id);
    }
    for (size_t array = code.inputs.size(); const Code::Output& output : code.outputs) {
      steps_.push_back({.kind = Kind::store,
                        .loop = loops_.store(output.dtype),
                        .operands = {output.value, kNoId, kNoId},
                        .bytes = info_of(output.dtype).bytes,
                        .immediate = array++});
    }
    place_values();
    lanes = kChunkLanes;
    slowness = tuning::codegen::kInterpreterSlowness;
  }

  void run(Batch& batch) const override {
    int turns = 0;
    run_steps(batch, 0, first_of_block_, 0, 1, turns);
    for (int64_t first = 0; first < batch.count; first += block_chunks_ * kChunkLanes) {
      const int64_t chunks = std::min(block_chunks_, (batch.count - first) / kChunkLanes);
      if (!run_steps(batch, first_of_block_, steps_.size(), first, chunks, turns)) return;
    }
  }

 private:
  enum class Kind : uint8_t {
    compute,
    constant,
    parameter,
    input,
    gather,
    lookup,
    store,
    skip,
    repeat,
    fault
  };

  struct Step {
    Kind kind = Kind::compute;
    Loop loop = nullptr;
    Id result = kNoId;
    std::array<Id, 3> operands{kNoId, kNoId, kNoId};
    int64_t bytes = 0;       ///< Of an array's element.
    uint64_t immediate = 0;  ///< The instruction's, or the step that a jump leads to.
  };
  struct Region {
    Id mask;
    size_t first_step;
    size_t skip = 0;
  };
  struct Place {
    int64_t offset = 0;
    int64_t step = 0;
  };

  bool is_invariant(Id id) const { return variations_[id] == Variation::invariant; }
  Id mask() const { return regions_.empty() ? everyone_ : regions_.back().mask; }

  static Kind kind_of(Opcode opcode) {
    switch (opcode) {
      case Opcode::constant: return Kind::constant;
      case Opcode::parameter: return Kind::parameter;
      case Opcode::input: return Kind::input;
      case Opcode::gather: return Kind::gather;
      case Opcode::lookup: return Kind::lookup;
      default: return Kind::compute;
    }
  }

  Step& add_step(Opcode opcode, DType type, Id result, std::initializer_list<Id> operands,
                 DType source = {}) {
    Step step{kind_of(opcode), loops_.find(opcode, type, source), result};
    std::ranges::copy(operands, step.operands.begin());
    step.bytes = info_of(source).bytes;
    return steps_.emplace_back(step);
  }

  void narrow_region(Id outer_mask, Id condition) {
    add_step(Opcode::bit_and, DType::boolean, mask(), {outer_mask, condition});
    regions_.back().skip = steps_.size();
    steps_.push_back({.kind = Kind::skip, .operands = {mask(), kNoId, kNoId}});
  }

  void translate(const Code& code, Id id) {
    const auto& [opcode, type, a, b, c, immediate] = code.instructions[id];
    const Id outer_mask = mask();
    DType source = a == kNoId ? type : code.instructions[a].type;
    switch (opcode) {
      case Opcode::variable:
      case Opcode::read: add_step(Opcode::bit_cast, source, id, {a}); return;
      case Opcode::assign: add_step(Opcode::select, source, a, {outer_mask, b, a}); return;
      case Opcode::when: regions_.push_back({id, steps_.size()}); return narrow_region(outer_mask, a);
      case Opcode::loop:
        add_step(Opcode::bit_cast, DType::boolean, id, {outer_mask});
        return regions_.push_back({id, steps_.size()});
      case Opcode::break_unless: return narrow_region(outer_mask, a);
      case Opcode::end_loop:
        steps_.push_back({.kind = Kind::repeat, .immediate = regions_.back().first_step});
        [[fallthrough]];
      case Opcode::end_when:
        steps_[regions_.back().skip].immediate = steps_.size();
        return regions_.pop_back();
      case Opcode::fault:
        add_step(Opcode::bit_and, DType::boolean, id, {outer_mask, a});
        return steps_.push_back({.kind = Kind::fault, .operands = {id, b, kNoId}, .immediate = immediate});
      case Opcode::input: source = code.inputs[immediate].value_or(DType::int64); break;
      case Opcode::gather: source = code.tables[immediate]; break;
      default: break;
    }
    add_step(opcode, type, id, {a, b, c}, source).immediate = immediate;
  }

  /// Invariant values take one chunk each, and the others share the slots after those.
  void place_values() {
    std::vector<int> loops_from(steps_.size());
    for (const Step& step : steps_) {
      if (step.kind == Kind::repeat) ++loops_from[step.immediate];
    }
    Lifetimes lifetimes(variations_.size());
    for (int at = 0; at < std::ssize(steps_); ++at) {
      const Step& step = steps_[at];
      for (int loop = 0; loop < loops_from[at]; ++loop) lifetimes.open_loop(at);
      for (const Id id : {step.result, step.operands[0], step.operands[1], step.operands[2]}) {
        if (id != kNoId) lifetimes.touch(id, at);
      }
      if (step.kind == Kind::repeat) lifetimes.close_loop(at);
    }
    places_.resize(variations_.size());
    Slots slots;
    int64_t invariants = 0;
    for (int at = 0; at < std::ssize(steps_); ++at) {
      const Id id = steps_[at].result;
      if (id == kNoId || lifetimes[id].first != at) continue;
      places_[id] = is_invariant(id) ? Place{invariants++, 0} : Place{slots.take(lifetimes[id]), 1};
    }
    block_chunks_ = std::clamp(tuning::codegen::kInterpretedBlockBytes / kChunkBytes / slots.count(),
                               tuning::codegen::kFewestBlockChunks, tuning::codegen::kMostBlockChunks);
    for (Place& place : places_)
      place.offset =
          kChunkBytes * (place.step == 0 ? place.offset : invariants + place.offset * block_chunks_);
    scratch_bytes = kChunkBytes * (invariants + slots.count() * block_chunks_);
  }

  /// The first element that is in the mask, or -1.
  static int64_t first_in(const LoopOperand& flags, int64_t chunks) {
    const void* found = std::memchr(flags.data, 1, chunks * kChunkLanes);
    return found == nullptr ? -1 : static_cast<const char*>(found) - flags.data;
  }

  /// False if it was told to stop.
  bool run_steps(Batch& batch, size_t next, size_t end, int64_t first, int64_t chunks, int& turns) const {
    while (next < end) {
      const Step& step = steps_[next++];
      char* result = step.result == kNoId ? nullptr : batch.scratch + places_[step.result].offset;
      LoopOperand operands[3] = {};
      for (int k = 0; k < 3 && step.operands[k] != kNoId; ++k)
        operands[k] = {batch.scratch + places_[step.operands[k]].offset, places_[step.operands[k]].step};
      const auto read_from = [&](const void* data) { operands[1].data = static_cast<const char*>(data); };
      switch (step.kind) {
        case Kind::compute: break;
        case Kind::constant: read_from(&step.immediate); break;
        case Kind::parameter: read_from(batch.parameters + step.immediate); break;
        case Kind::gather: read_from(batch.tables[step.immediate].data); break;
        case Kind::lookup: read_from(lookups_[step.immediate].data()); break;
        case Kind::input: operands[0] = {batch.arrays[step.immediate] + first * step.bytes, 1}; break;
        case Kind::store: result = batch.arrays[step.immediate] + first * step.bytes; break;
        case Kind::skip:
          if (first_in(operands[0], chunks) < 0) next = step.immediate;
          continue;
        case Kind::repeat:
          turns = (turns + 1) % kTurnsBetweenPolls;
          if (turns == 0 && !batch.may_go_on(batch.context)) return false;
          next = step.immediate;
          continue;
        case Kind::fault:
          if (const int64_t lane = first_in(operands[0], chunks); lane >= 0 && batch.fault.is_taken == 0) {
            batch.fault = {1, static_cast<uint32_t>(step.immediate)};
            std::memcpy(&batch.fault.value, operands[1].data + lane * operands[1].step * 8, 8);
          }
          continue;
      }
      step.loop(result, operands, chunks);
    }
    return true;
  }

  const Loops& loops_ = Loops::best();
  std::vector<std::vector<uint64_t>> lookups_;
  std::vector<Variation> variations_;
  std::vector<Region> regions_;
  std::vector<Step> steps_;
  std::vector<Place> places_;
  size_t first_of_block_ = 0;
  Id everyone_ = kNoId;
  int64_t block_chunks_ = 0;
};

}  // namespace

std::unique_ptr<Routine> make_interpreter(const Code& code) { return std::make_unique<Interpreter>(code); }

}  // namespace isokern::detail::codegen::cpu
