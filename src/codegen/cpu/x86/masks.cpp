#include "codegen/cpu/x86/writer.hpp"
#include "core/dtypes.hpp"

// With AVX2 a mask is a vector, and with AVX-512 a k register whose unused bits are 0.
namespace isokern::detail::codegen::x86 {
namespace {

/// Floats and integers have the same numbers for these predicates.
int predicate_of(Opcode opcode) { return opcode == Opcode::equal ? 0 : (opcode == Opcode::less ? 1 : 2); }

#define ISOKERN_COMPARISON(name) ISOKERN_ENCODE(x.name(k(p.d), p.a, p.b, p.immediate))

Encode avx512_comparison(DType type) {
  switch (type) {
    case DType::int32: return ISOKERN_COMPARISON(vpcmpd);
    case DType::uint32: return ISOKERN_COMPARISON(vpcmpud);
    case DType::int64: return ISOKERN_COMPARISON(vpcmpq);
    case DType::uint64: return ISOKERN_COMPARISON(vpcmpuq);
    case DType::float32: return ISOKERN_COMPARISON(vcmpps);
    default: return ISOKERN_COMPARISON(vcmppd);
  }
}

/// Operand a is a wide mask, and c has the values.
void encode_fault(Assembler& x, const Placed& p) {
  const Xbyak::RegExp fault = x.batch + offsetof(cpu::Batch, fault);
  Xbyak::Label none;
  x.has_avx512 ? x.kmovw(x.eax, k(p.a)) : x.vmovmskpd(x.eax, p.a);
  x.bsf(x.eax, x.eax);
  x.jz(none);
  x.cmp(x.dword[fault + offsetof(Fault, is_taken)], 0);
  x.jne(none);
  x.vmovaps(x.ptr[x.frame], p.c);
  x.mov(x.rax, x.ptr[x.frame + x.rax * 8]);
  x.mov(x.dword[fault + offsetof(Fault, is_taken)], 1);
  x.mov(x.dword[fault + offsetof(Fault, code)], p.immediate);
  x.mov(x.ptr[fault + offsetof(Fault, value)], x.rax);
  x.L(none);
}

}  // namespace

Parts Writer::compare(Opcode opcode, DType type, const Parts& a, const Parts& b) {
  Operation operation{.immediate = predicate_of(opcode),
                      .form = opcode == Opcode::equal ? Form::commutative : Form::plain};
  if (code.has_avx512) {
    operation.encode = avx512_comparison(type);
  } else if (is_float(type)) {
    operation.encode = a.is_wide ? ISOKERN_ENCODE(x.vcmppd(p.d, p.a, p.b, p.immediate))
                                 : ISOKERN_ENCODE(x.vcmpps(p.d, p.a, p.b, p.immediate));
  } else if (opcode == Opcode::equal) {
    operation.encode = a.is_wide ? ISOKERN_BINARY(vpcmpeqq) : ISOKERN_BINARY(vpcmpeqd);
  } else {
    return each({a.is_wide ? ISOKERN_BINARY(vpcmpgtq) : ISOKERN_BINARY(vpcmpgtd)}, b, a);
  }
  return each(operation, a, b, {}, bank_of(DType::boolean));
}

Parts Writer::combine_masks(Opcode opcode, const Parts& a, const Parts& b) {
  if (opcode == Opcode::bit_not) {
    if (!code.has_avx512) return unary(opcode, DType::uint32, a);
    return each(
        {a.is_wide ? ISOKERN_ENCODE(x.knotb(k(p.d), k(p.a))) : ISOKERN_ENCODE(x.knotw(k(p.d), k(p.a)))}, a,
        {}, {}, Bank::mask);
  }
  const bool is_wide = a.is_uniform ? b.is_wide : a.is_wide;
  const Parts first = resized_mask(a, is_wide), second = resized_mask(b, is_wide);
  if (!code.has_avx512) return binary(opcode, DType::uint32, first, second);
  Encode encode = ISOKERN_ENCODE(x.kandw(k(p.d), k(p.a), k(p.c)));
  if (opcode == Opcode::bit_or) encode = ISOKERN_ENCODE(x.korw(k(p.d), k(p.a), k(p.c)));
  if (opcode == Opcode::bit_xor) encode = ISOKERN_ENCODE(x.kxorw(k(p.d), k(p.a), k(p.c)));
  return each({encode}, first, {}, second, Bank::mask);
}

Parts Writer::resized_mask(const Parts& mask, bool is_wide) {
  if (mask.is_wide == is_wide) return mask;
  if (!code.has_avx512)
    return convert(is_wide ? DType::int32 : DType::int64, is_wide ? DType::int64 : DType::int32, mask);
  if (!is_wide) {
    return each({ISOKERN_ENCODE(x.kunpckbw(k(p.d), k(p.a), k(p.c)))}, mask.every_other(1), {},
                mask.every_other(0), Bank::mask);
  }
  const Encode halves[] = {ISOKERN_ENCODE(x.kmovb(k(p.d), k(p.a))),
                           ISOKERN_ENCODE(x.kshiftrw(k(p.d), k(p.a), 8))};
  Parts wide = mask.wide_shape();
  for (int part = 0; part < wide.count; ++part)
    wide.values[part] = shared_value_of({halves[part % 2], mask[part / 2]}, Bank::mask);
  return wide;
}

Parts Writer::select(DType type, const Parts& condition, const Parts& chosen, const Parts& otherwise) {
  if (type == DType::boolean) {
    const Parts differences = combine_masks(Opcode::bit_xor, chosen, otherwise);
    return combine_masks(Opcode::bit_xor, otherwise, combine_masks(Opcode::bit_and, differences, condition));
  }
  Encode encode = ISOKERN_ENCODE(x.vblendvps(p.d, p.a, p.b, p.c));
  if (code.has_avx512) {
    encode = chosen.is_wide ? ISOKERN_ENCODE(x.vblendmpd(p.d | k(p.c), p.a, p.b))
                            : ISOKERN_ENCODE(x.vblendmps(p.d | k(p.c), p.a, p.b));
  }
  return each({encode}, otherwise, chosen, resized_mask(condition, chosen.is_wide));
}

void Writer::jump_if_none(const Parts& mask, int label) {
  Parts any{{mask[0]}};
  for (int part = 1; part < mask.count; ++part) any = combine_masks(Opcode::bit_or, any, {{mask[part]}});
  const Encode jump = ISOKERN_ENCODE(x.has_avx512 ? x.kortestw(k(p.a), k(p.a)) : x.vtestps(p.a, p.a);
                                     x.jz(x.labels[p.immediate]));
  add({.encode = jump, .a = any[0], .immediate = label});
}

void Writer::report_fault(const Parts& mask, uint32_t number, const Parts& value) {
  const int done = code.labels++;
  jump_if_none(mask, done);
  add({.form = Form::when});
  open_scope();
  const Parts wide = resized_mask(mask, true);
  for (int part = 0; part < std::max(wide.count, value.count); ++part)
    add({.encode = encode_fault, .a = wide[part], .c = value[part], .immediate = static_cast<int>(number)});
  close_scope();
  add({.immediate = done, .form = Form::end_when});
}

}  // namespace isokern::detail::codegen::x86
