#include "codegen/jit/layout.hpp"

#include <algorithm>

#include "codegen/tuning.hpp"
#include "isokern/detail/portability.hpp"

namespace isokern::detail::codegen::shader {
namespace {

// What every OpenCL device takes as arguments.
constexpr int64_t kArgumentBytes = 1024;

int in_whole_quads(int words) { return static_cast<int>(ceil_div(words, 4) * 4); }

}  // namespace

Layout::Layout(const Code& code, jit::Language language, int64_t threads) : group_threads(threads) {
  const auto count = [&] { return static_cast<int>(operands.size()); };
  const auto add = [&](std::optional<DType> stored, bool is_written) {
    operands.push_back({stored, is_written, count()});
    return count() - 1;
  };
  for (const std::optional<DType>& stored : code.inputs) add(stored, false);
  first_output = count();
  for (const Code::Output& output : code.outputs) add(output.dtype, true);
  first_table = count();
  for (const DType stored : code.tables) add(stored, false);
  if (code.has(Opcode::lookup)) lookups = add(DType::uint64, false);
  if (code.has(Opcode::fault)) fault = add(DType::uint32, true);

  first_axis_ = in_whole_quads(parameter(code.parameters));
  axis_words_ = in_whole_quads(1 + first_table);
  is_block_stored =
      language == jit::Language::opencl && 4 * block_words() + 8 * (count() + 1) > kArgumentBytes;

  const size_t length = code.instructions.size();
  packs_words =
      language == jit::Language::wgsl && length <= tuning::codegen::kMostInstructionsForWords &&
      std::ranges::any_of(code.outputs, [](const Code::Output& each) { return itemsize(each.dtype) < 4; });
  if (packs_words || length <= tuning::codegen::kMostInstructionsForFour) {
    thread_elements = 4;
  } else if (length <= tuning::codegen::kMostInstructionsForTwo) {
    thread_elements = 2;
  }
  // Code that repeats by itself is not waiting for memory, and needs all the threads that it can have.
  if (!packs_words && code.has(Opcode::loop)) thread_elements = 1;
}

int Layout::bindings() const {
  int count = 0;
  for (int operand = 0; operand < std::ssize(operands); ++operand) count += is_bound(operand) ? 1 : 0;
  return count;
}

}  // namespace isokern::detail::codegen::shader
