#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <exception>
#include <memory>
#include <vector>

#include "backends/cpu/float_mode.hpp"
#include "backends/cpu/work_queue.hpp"
#include "codegen/cpu/analysis.hpp"
#include "codegen/cpu/routine.hpp"
#include "codegen/cpu/tiling.hpp"
#include "codegen/tuning.hpp"
#include "core/dtypes.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

namespace isokern::detail::codegen {
namespace cpu {
namespace {

/// A routine, and what its launches have in common.
struct Program {
  std::unique_ptr<Routine> routine;
  std::vector<int64_t> bytes;  ///< Of an element of each input and output.
  size_t inputs;
  bool only_copies;
};

bool is_plain_copy(const Code& code) {
  return code.instructions.size() == 1 && code.inputs.size() == 1 && code.outputs.size() == 1 &&
         code.instructions[0].opcode == Opcode::input && code.inputs[0] == code.outputs[0].dtype &&
         code.outputs[0].dtype != DType::boolean;
}

/// Repeats the last of `count` elements up to `lanes`. The copies end their loops and fault as it does.
template <class Word>
void pad_words(const char* from, int64_t count, int64_t lanes, char* to) {
  Word last;
  std::memcpy(&last, from + (count - 1) * sizeof(Word), sizeof(Word));
  std::fill_n(reinterpret_cast<Word*>(to), lanes, last);
  if (count > 1) std::memcpy(to, from, count * sizeof(Word));
}

void pad(int64_t bytes, const char* from, int64_t count, int64_t lanes, char* to) {
  switch (bytes) {
    case 1: return pad_words<uint8_t>(from, count, lanes, to);
    case 2: return pad_words<uint16_t>(from, count, lanes, to);
    case 4: return pad_words<uint32_t>(from, count, lanes, to);
    default: return pad_words<uint64_t>(from, count, lanes, to);
  }
}

/// One thread's work on some of a launch's elements.
class Task {
 public:
  Task(const Program& program, const Launch& launch, int64_t staging_bytes, std::atomic<bool>& is_stopped)
      : program_(program), launch_(launch), is_stopped_(is_stopped) {
    const Routine& routine = *program.routine;
    const int64_t tails_bytes = std::ssize(program.bytes) * routine.lanes * 8;
    size_t bytes = routine.scratch_bytes + tails_bytes + staging_bytes + kLineBytes;
    if (bytes > sizeof(stack_)) heap_ = std::make_unique_for_overwrite<char[]>(bytes);
    void* memory = heap_ ? heap_.get() : stack_;
    auto* scratch = static_cast<char*>(std::align(kLineBytes, 0, memory, bytes));
    tails_ = scratch + routine.scratch_bytes;
    staging_ = tails_ + tails_bytes;
    batch_ = {nullptr, 0, launch.tables.data(), launch.parameters.data(), scratch, {}, may_go_on, this};
  }

  /// Over elements that are consecutive in each array.
  void run_batch(char* const* arrays, int64_t count) {
    const int64_t lanes = program_.routine->lanes;
    const int64_t whole = count & -lanes;
    if (whole > 0) call(arrays, whole);
    if (whole == count) return;
    const std::vector<int64_t>& bytes = program_.bytes;
    std::array<char*, kMostOperands> tails;
    for (size_t k = 0; k < bytes.size(); ++k) {
      tails[k] = tails_ + k * lanes * 8;
      if (k < program_.inputs) pad(bytes[k], arrays[k] + whole * bytes[k], count - whole, lanes, tails[k]);
    }
    call(tails.data(), lanes);
    for (size_t k = program_.inputs; k < bytes.size() && !is_stopped(); ++k)
      std::memcpy(arrays[k] + whole * bytes[k], tails[k], (count - whole) * bytes[k]);
  }

  void run_tiles(const Tiling& tiling, int64_t first, int64_t end) {
    std::fill_n(staged_.begin(), program_.inputs, Staged{});
    PerAxis corner{};
    for (int64_t axis = 0, rest = first; rest > 0; ++axis) {
      const int64_t tiles = ceil_div(tiling.extents[axis], tiling.tile[axis]);
      corner[axis] = rest % tiles * tiling.tile[axis];
      rest /= tiles;
    }
    for (int64_t tile = first; tile < end && !is_stopped(); ++tile) {
      run_tile(tiling, corner);
      for (int axis = 0; axis < tiling.rank && (corner[axis] += tiling.tile[axis]) >= tiling.extents[axis];)
        corner[axis++] = 0;
    }
  }

 private:
  /// What an input's staging memory holds. A broadcast input seldom needs more.
  struct Staged {
    int64_t offset;
    PerAxis box;

    bool operator==(const Staged&) const = default;
  };

  bool is_stopped() const { return is_stopped_.load(std::memory_order_relaxed); }

  /// An exception cannot pass through machine code, so it waits for the routine to return.
  static bool may_go_on(void* context) noexcept {
    Task& task = *static_cast<Task*>(context);
    try {
      InterruptScope::poll();
    } catch (...) {
      task.interruption_ = std::current_exception();
      task.is_stopped_ = true;
    }
    return !task.is_stopped();
  }

  void call(char* const* arrays, int64_t count) {
    batch_.arrays = arrays;
    batch_.count = count;
    program_.routine->run(batch_);
    if (interruption_) std::rethrow_exception(interruption_);
    if (batch_.fault.is_taken != 0 && std::atomic_ref(launch_.fault->is_taken).exchange(1) == 0) {
      launch_.fault->code = batch_.fault.code;
      launch_.fault->value = batch_.fault.value;
    }
    batch_.fault.is_taken = 0;
  }

  void run_tile(const Tiling& tiling, const PerAxis& corner) {
    const std::span operands = tiling.operands();
    PerAxis box{};
    int64_t size = 1;
    for (int axis = 0; axis < tiling.rank; size *= box[axis++])
      box[axis] = std::min(tiling.tile[axis], tiling.extents[axis] - corner[axis]);
    std::array<int64_t, kMostOperands> offsets;
    std::array<char*, kMostOperands> arrays;
    for (size_t k = 0; k < operands.size(); ++k) {
      offsets[k] = 0;
      for (int axis = 0; axis < tiling.rank; ++axis) offsets[k] += corner[axis] * operands[k].strides[axis];
    }
    // Only a transposition gains by going through the staging memory.
    if (program_.only_copies && !tiling.is_crossed && operands[0].data != operands[1].data)
      return copy_tile(operands[0], offsets[0], operands[1], offsets[1], box, tiling.rank);
    for (size_t k = 0; k < operands.size(); ++k) {
      const TiledOperand& operand = operands[k];
      const bool is_staged = operand.staged_at >= 0;
      arrays[k] = is_staged ? staging_ + operand.staged_at : operand.data + offsets[k] * operand.bytes;
      if (is_staged && k < program_.inputs && staged_[k] != Staged{offsets[k], box}) {
        pack(operand, offsets[k], box, tiling.rank, arrays[k]);
        staged_[k] = {offsets[k], box};
      }
    }
    const int64_t count = tiling.runs_rows ? box[0] : size;
    PerAxis places{};
    for (int64_t left = size - count; run_batch(arrays.data(), count), left > 0; left -= count) {
      int axis = 1;
      while (++places[axis] == box[axis]) places[axis++] = 0;
      for (size_t k = 0; k < operands.size(); ++k) {
        const TiledOperand& operand = operands[k];
        int64_t step = operand.strides[axis];
        for (int inner = 1; inner < axis; ++inner) step -= (box[inner] - 1) * operand.strides[inner];
        arrays[k] += (operand.staged_at >= 0 ? count : step) * operand.bytes;
      }
    }
    for (size_t k = program_.inputs; k < operands.size() && !is_stopped(); ++k) {
      if (operands[k].staged_at >= 0)
        unpack(operands[k], offsets[k], box, tiling.rank, staging_ + operands[k].staged_at);
    }
  }

  const Program& program_;
  const Launch& launch_;
  std::atomic<bool>& is_stopped_;
  std::exception_ptr interruption_;
  Batch batch_;
  char* tails_;
  char* staging_;
  std::unique_ptr<char[]> heap_;
  std::array<Staged, kMostOperands> staged_;
  char stack_[tuning::codegen::kStackScratchBytes];
};

class CpuExecutable final : public Executable {
 public:
  explicit CpuExecutable(const Code& code)
      : program_{make_routine(code, set_), {}, code.inputs.size(), is_plain_copy(code)} {
    for (const auto& dtype : code.inputs) program_.bytes.push_back(itemsize(dtype.value_or(DType::int64)));
    for (const Code::Output& output : code.outputs) program_.bytes.push_back(itemsize(output.dtype));
    if (program_.bytes.size() > kMostOperands)
      throw Unsupported(fmt::format("a kernel may have at most {} inputs and outputs", kMostOperands));
    const Routine& routine = *program_.routine;
    const uint64_t affordable = tuning::codegen::kGrainCost / (cost_of(code) * routine.slowness);
    grain_ = std::max<int64_t>(std::bit_floor(affordable), routine.lanes);
  }

  void run(const Device& device, const Launch& launch) const override {
    std::atomic<bool> is_stopped{false};
    if (std::array<char*, kMostOperands> arrays; is_one_batch(launch, arrays)) {
      const StandardFloatMode float_mode;
      return Task(program_, launch, 0, is_stopped).run_batch(arrays.data(), launch.extents[0]);
    }
    int64_t size = 1;
    for (const int64_t extent : launch.extents) size *= extent;
    const int threads = threads_for(device, size, grain_);
    const int64_t grains = size / grain_ / (threads * tuning::codegen::kTasksPerThread);
    const int64_t task_size = grain_ * std::clamp<int64_t>(grains, 1, tuning::codegen::kMostGrainsInTask);
    const Tiling tiling(launch, program_.bytes, program_.routine->lanes, task_size);
    const int64_t tiles = task_size / tiling.tile_size;
    // A thread begins with the elements that it had in the call before, which its cache may still hold.
    share_batches(threads, ceil_div(tiling.tile_count, tiles), 1, [&](WorkQueue& queue) {
      while (const auto task = queue.next()) {
        Task(program_, launch, tiling.staging_bytes, is_stopped)
            .run_tiles(tiling, *task * tiles, std::min((*task + 1) * tiles, tiling.tile_count));
      }
    });
  }

  bool is_stale() const override { return set_ != chosen_instruction_set(); }

 private:
  static std::unique_ptr<Routine> make_routine(const Code& code, [[maybe_unused]] InstructionSet set) {
#ifdef __x86_64__
    if (set != InstructionSet::portable) {
      if (std::unique_ptr<Routine> routine = make_machine_code(code, set)) return routine;
    }
#endif
    return make_interpreter(code);
  }

  /// Whether the launch is short and needs no staging. Then it gives the arrays.
  bool is_one_batch(const Launch& launch, std::array<char*, kMostOperands>& arrays) const {
    if (launch.extents.size() > 1 || launch.extents[0] > grain_) return false;
    char** next = arrays.data();
    for (const std::span<const Strided>& operands : {launch.inputs, launch.outputs}) {
      for (const Strided& operand : operands) {
        if (operand.data == nullptr || (operand.strides[0] != 1 && launch.extents[0] > 1)) return false;
        *next++ = static_cast<char*>(operand.data);
      }
    }
    return true;
  }

  InstructionSet set_ = chosen_instruction_set();
  Program program_;
  int64_t grain_;
};

}  // namespace
}  // namespace cpu

Compiler Compiler::cpu() {
  return {[](const Device&, const Code& code) -> std::shared_ptr<const Executable> {
    return std::make_shared<cpu::CpuExecutable>(code);
  }};
}

}  // namespace isokern::detail::codegen
