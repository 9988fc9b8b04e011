#pragma once

// PyTorch holds another version of Xbyak, whose symbols must not meet these.
#define Xbyak isokern_xbyak
#include <xbyak/xbyak.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "codegen/cpu/routine.hpp"

namespace isokern::detail::codegen::x86 {

/// Xbyak would make its buffer executable. The finished code is copied instead.
struct PlainAllocator : Xbyak::Allocator {
  bool useProtect() const override { return false; }
};

/// Xbyak, and the roles that a routine gives to the general registers. rax and rcx are free for any
/// operation.
class Assembler : private PlainAllocator, public Xbyak::CodeGenerator {
 public:
  Assembler(bool avx512, int label_count)
      : CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::AutoGrow, this),
        has_avx512(avx512),
        labels(label_count) {
    setDefaultJmpNEAR(true);
  }

  Xbyak::Ymm vector(int index) const { return has_avx512 ? Xbyak::Zmm(index) : Xbyak::Ymm(index); }
  Xbyak::Xmm half(const Xbyak::Ymm& whole) const {
    return has_avx512 ? Xbyak::Ymm(whole.getIdx()) : Xbyak::Xmm(whole.getIdx());
  }
  int vector_bytes() const { return has_avx512 ? 64 : 32; }

  /// Element `offset` of those that this turn works on, in an input or an output.
  Xbyak::Address element(int array, int offset, int bytes) {
    mov(rax, ptr[arrays + 8 * array]);
    return ptr[rax + position * bytes + offset * bytes];
  }
  Xbyak::Address parameter(int number) {
    mov(rax, ptr[batch + offsetof(cpu::Batch, parameters)]);
    return ptr[rax + 8 * number];
  }
  Xbyak::Reg64 table(int number) {
    mov(rax, ptr[batch + offsetof(cpu::Batch, tables)]);
    mov(rax, ptr[rax + number * sizeof(Table) + offsetof(Table, data)]);
    return rax;
  }

  const bool has_avx512;
  const Xbyak::Reg64 constants = rbx;
  const Xbyak::Reg64 frame = rbp;  ///< Its first vector is free for any operation, and spilled values follow.
  const Xbyak::Reg64 position = r12;
  const Xbyak::Reg64 arrays = r13;
  const Xbyak::Reg64 turns_to_poll = r14;
  const Xbyak::Reg64 batch = r15;
  std::vector<Xbyak::Label> labels;
  Xbyak::Label
      poll;  ///< A subroutine that keeps vectors and masks. It sets the zero flag unless Batch::may_go_on.
  Xbyak::Label done;
};

/// The operands of an operation, once they have their places. A mask of AVX-512 is the k() of its register.
struct Placed {
  Xbyak::Ymm d;
  Xbyak::Ymm a;
  const Xbyak::Operand& b;
  Xbyak::Ymm c;
  int immediate;
  int offset;
};

inline Xbyak::Opmask k(const Xbyak::Ymm& placed) { return Xbyak::Opmask(placed.getIdx()); }

using Encode = void (*)(Assembler& x, const Placed& p);

#define ISOKERN_ENCODE(...) \
  +[]([[maybe_unused]] Assembler& x, [[maybe_unused]] const Placed& p) { __VA_ARGS__; }
#define ISOKERN_UNARY(name) ISOKERN_ENCODE(x.name(p.d, p.b))
#define ISOKERN_BINARY(name) ISOKERN_ENCODE(x.name(p.d, p.a, p.b))

}  // namespace isokern::detail::codegen::x86
