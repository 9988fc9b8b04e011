#pragma once

#include <vector>

#include "codegen/cuda/text.hpp"
#include "codegen/cuda/tiling.hpp"
#include "isokern/detail/function_ref.hpp"

namespace isokern::detail::codegen::ptx {

/// Writes the loads and stores of a thread's elements, in two ways: as vectors, or one by one.
class ThreadWriter {
 protected:
  ThreadWriter(const Code& code, const Tiling& tiling) : code_(code), tiling_(tiling) {}

  template <class... Operands>
  Reg word(std::string_view instruction, const Operands&... operands) {
    return text_.compute(DType::uint32, instruction, operands...);
  }
  Reg header(size_t place) { return text_.argument(DType::uint32, place); }
  Reg is_below(const Reg& a, const Reg& b) { return text_.compute(DType::boolean, "setp.lt.u32", a, b); }

  void either_way(FunctionRef<void()> with_vectors, FunctionRef<void()> with_singles);

  /// The functions give the indices of the vectors' first elements, and those of all elements.
  std::vector<Regs> load_inputs(FunctionRef<Regs()> vector_indices, FunctionRef<Regs()> single_indices);

  Reg output_address(size_t output, const Reg& offset);
  void store_if(const Reg& condition, size_t output, const Reg& offset, const Reg& value);
  /// `values` are those of all the thread's elements.
  void store_one_vector(size_t output, const Reg& offset, const Regs& values, int vector);

  const Code& code_;
  Tiling tiling_;
  Text text_;
  /// The same for a whole warp.
  Reg uses_vectors_;

 private:
  /// The condition is the same for a whole warp.
  void branch(const Reg& condition, FunctionRef<void()> if_so, FunctionRef<void()> if_not);
  DType stored_input(size_t input) const;
  Reg stride_of(size_t operand);
  Reg count_at(size_t input, const Reg& offset);
  std::vector<Regs> load_singles(const Regs& indices);
  std::vector<Regs> load_flat(const Regs& indices);
  std::vector<Regs> load_vectors(const Regs& indices);
};

}  // namespace isokern::detail::codegen::ptx
