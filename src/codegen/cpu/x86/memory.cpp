#include <bit>

#include "codegen/cpu/x86/writer.hpp"
#include "codegen/tuning.hpp"
#include "core/dtypes.hpp"

namespace isokern::detail::codegen::x86 {
namespace {

#define ISOKERN_LOAD(name, bytes) ISOKERN_ENCODE(x.name(p.d, x.element(p.immediate, p.offset, bytes)))
#define ISOKERN_STORE(name, bytes, source) \
  ISOKERN_ENCODE(x.name(x.element(p.immediate, p.offset, bytes), source))

Encode loader(DType stored) {
  if (stored == DType::int8) return ISOKERN_LOAD(vpmovsxbd, 1);
  if (stored == DType::int16) return ISOKERN_LOAD(vpmovsxwd, 2);
  switch (itemsize(stored)) {
    case 1: return ISOKERN_LOAD(vpmovzxbd, 1);
    case 2: return ISOKERN_LOAD(vpmovzxwd, 2);
    case 4: return ISOKERN_LOAD(vmovups, 4);
    default: return ISOKERN_LOAD(vmovups, 8);
  }
}

/// AVX2 wants narrow elements packed at the start of the vector.
Encode storer(int64_t bytes, bool has_avx512) {
  switch (bytes) {
    case 1: return has_avx512 ? ISOKERN_STORE(vpmovdb, 1, p.a) : ISOKERN_STORE(vmovq, 1, x.half(p.a));
    case 2: return has_avx512 ? ISOKERN_STORE(vpmovdw, 2, p.a) : ISOKERN_STORE(vmovups, 2, x.half(p.a));
    case 4: return ISOKERN_STORE(vmovups, 4, p.a);
    default: return ISOKERN_STORE(vmovups, 8, p.a);
  }
}

#define ISOKERN_PREFETCH(bytes)                                                 \
  writes ? ISOKERN_ENCODE(x.prefetchw(x.element(p.immediate, p.offset, bytes))) \
         : ISOKERN_ENCODE(x.prefetcht0(x.element(p.immediate, p.offset, bytes)))

Encode prefetcher(int bytes, bool writes) {
  switch (bytes) {
    case 1: return ISOKERN_PREFETCH(1);
    case 2: return ISOKERN_PREFETCH(2);
    case 4: return ISOKERN_PREFETCH(4);
    default: return ISOKERN_PREFETCH(8);
  }
}

/// Sets the mask of a gather into `result`, and cuts its dependence on that register's old value.
Xbyak::Xmm begin_gather(Assembler& x, const Xbyak::Xmm& result) {
  const Xbyak::Xmm mask = result.copyAndSetIdx(kGatherMask);
  x.has_avx512 ? x.kxnorw(Xbyak::Opmask(kSecondSpare), x.k0, x.k0) : x.vpcmpeqd(mask, mask, mask);
  x.vxorps(result, result, result);
  return mask;
}

#define ISOKERN_GATHER(name, result, address)                                                  \
  ISOKERN_ENCODE(const Xbyak::Xmm mask = begin_gather(x, result);                              \
                 x.has_avx512 ? x.name((result) | Xbyak::Opmask(kSecondSpare), x.ptr[address]) \
                              : x.name(result, x.ptr[address], mask))

/// A vector gather of narrow elements would read past them. `offset` has the dtype.
void encode_narrow_gather(Assembler& x, const Placed& p) {
  const auto stored = static_cast<DType>(p.offset);
  const Xbyak::Reg64 table = x.table(p.immediate);
  const Xbyak::Address element = itemsize(stored) == 1 ? x.byte[table + x.rcx] : x.word[table + x.rcx * 2];
  x.vmovaps(x.ptr[x.frame], p.c);
  for (int lane = 0; lane < x.vector_bytes() / 8; ++lane) {
    x.mov(x.rcx, x.ptr[x.frame + 8 * lane]);
    loaded_type(stored) == DType::int32 ? x.movsx(x.ecx, element) : x.movzx(x.ecx, element);
    x.mov(x.ptr[x.frame + 4 * lane], x.ecx);
  }
  x.vmovaps(x.half(p.d), x.ptr[x.frame]);
}

}  // namespace

Parts Writer::constant(DType type, uint64_t bits) {
  const bool is_wide = itemsize(type) == 8;
  Parts result =
      pattern([&](int lane) { return static_cast<uint32_t>(bits >> (is_wide ? lane % 2 * 32 : 0)); });
  result.is_wide = is_wide;
  return type == DType::boolean ? is_positive(result) : result;
}

Parts Writer::parameter(DType type, int number) {
  const bool is_wide = itemsize(type) == 8;
  const Encode encode = is_wide ? ISOKERN_ENCODE(x.vpbroadcastq(p.d, x.parameter(p.immediate)))
                                : ISOKERN_ENCODE(x.vpbroadcastd(p.d, x.parameter(p.immediate)));
  const Parts result = each({.encode = encode, .immediate = number}, {.is_wide = is_wide});
  return type == DType::boolean ? is_positive(result) : result;
}

Parts Writer::load(DType stored, int array) {
  Parts result = varying(itemsize(stored) == 8);
  for (int part = 0; part < result.count; ++part)
    result.values[part] =
        value_of({.encode = loader(stored), .immediate = array, .offset = part * code.lanes / result.count});
  return stored == DType::boolean ? is_positive(result) : result;
}

void Writer::store(DType stored, int array, Parts value) {
  const auto bytes = static_cast<int>(itemsize(stored));
  if (stored == DType::boolean)
    value = select(DType::uint32, value, constant(DType::uint32, 1), constant(DType::uint32, 0));
  if (bytes < 4 && !code.has_avx512) {
    const Parts low_bytes =
        pattern([&](int lane) { return bytes == 1 ? 0x0C080400 : 0x05040100 + lane % 2 * 0x08080808; });
    value = each({ISOKERN_BINARY(vpshufb)}, value, low_bytes);
    value = shuffled(value, pattern([&](int lane) { return lane / bytes * 4 + lane % bytes; }));
  }
  const int count = varying(value.is_wide).count;
  for (int part = 0; part < count; ++part)
    add({.encode = storer(bytes, code.has_avx512),
         .a = value[part],
         .immediate = array,
         .offset = part * code.lanes / count});
}

void Writer::prefetch(const Code& original) {
  const int done = code.labels++;
  const Encode skip = ISOKERN_ENCODE(x.lea(x.rax, x.ptr[x.position + p.offset]);
                                     x.cmp(x.rax, x.ptr[x.batch + offsetof(cpu::Batch, count)]);
                                     x.jae(x.labels[p.immediate]));
  add({.encode = skip, .immediate = done, .offset = tuning::codegen::kElementsAhead});
  add({.form = Form::when});
  int array = 0;
  const auto add_lines = [&](DType stored, bool writes) {
    const auto bytes = static_cast<int>(itemsize(stored));
    for (int lane = 0; lane < code.lanes; lane += static_cast<int>(cpu::kLineBytes) / bytes)
      add({.encode = prefetcher(bytes, writes),
           .immediate = array,
           .offset = tuning::codegen::kElementsAhead + lane});
  };
  for (const std::optional<DType>& stored : original.inputs) {
    if (stored) add_lines(*stored, false);
    ++array;
  }
  for (const Code::Output& output : original.outputs) {
    add_lines(output.dtype, true);
    ++array;
  }
  add({.immediate = done, .form = Form::end_when});
}

Parts Writer::gather(DType stored, int table, const Parts& index) {
  Operation operation{.encode = encode_narrow_gather,
                      .immediate = table,
                      .offset = static_cast<int>(stored),
                      .form = Form::gather};
  if (itemsize(stored) == 8)
    operation.encode = ISOKERN_GATHER(vpgatherqq, p.d, x.table(p.immediate) + p.c * 8);
  if (itemsize(stored) == 4)
    operation.encode = ISOKERN_GATHER(vpgatherqd, x.half(p.d), x.table(p.immediate) + p.c * 4);
  const Parts gathered = each(operation, {}, {}, index);
  if (itemsize(stored) == 8) return gathered;
  return stored == DType::boolean ? is_positive(joined(gathered)) : joined(gathered);
}

Parts Writer::lookup_words(std::span<const uint32_t> words, const Parts& index) {
  const auto size = static_cast<int>(words.size());
  const int permuted = code.has_avx512 ? 2 * words_ : words_;
  const auto in_memory = [&](std::span<const uint32_t> some) {
    return constant_words({some.begin(), some.end()});
  };
  if (size <= words_) return shuffled(in_memory(words), index);
  if (size <= permuted) {
    const Parts first = in_memory(words.first(words_));
    return each({.encode = ISOKERN_ENCODE(x.vpermt2d(p.d, p.c, p.b)), .form = Form::tied}, first,
                in_memory(words.subspan(words_)), index);
  }
  if (size > tuning::codegen::kMostPermutations * permuted) {
    const int offset = code.homes[in_memory(words)[0]].index * words_ * 4;
    return each({.encode = ISOKERN_GATHER(vpgatherdd, p.d, x.constants + p.c * 4 + p.offset),
                 .offset = offset,
                 .form = Form::gather},
                {}, {}, index);
  }
  const size_t half = std::bit_ceil(words.size()) / 2;
  const Parts lower = lookup_words(words.first(half), index),
              upper = lookup_words(words.subspan(half), index);
  return select(DType::uint32,
                is_positive(binary(Opcode::bit_and, DType::uint32, index, constant(DType::uint32, half))),
                upper, lower);
}

Parts Writer::lookup(DType type, const std::vector<uint64_t>& entries, const Parts& index) {
  std::vector<uint32_t> low, high;
  for (const uint64_t entry : entries) {
    low.push_back(static_cast<uint32_t>(entry));
    high.push_back(static_cast<uint32_t>(entry >> 32));
  }
  if (type == DType::boolean) return is_positive(lookup_words(low, index));
  if (itemsize(type) == 4) return lookup_words(low, index);
  // Unpacking takes two words from each 128 bits, so the indices go where it will find them.
  const Parts spread =
      shuffled(index, pattern([&](int lane) { return lane / 4 * 2 + lane % 2 + lane / 2 % 2 * words_ / 2; }));
  const Parts lows = lookup_words(low, spread), highs = lookup_words(high, spread);
  const Encode unpack[] = {ISOKERN_BINARY(vunpcklps), ISOKERN_BINARY(vunpckhps)};
  Parts result = index.wide_shape();
  for (int part = 0; part < result.count; ++part)
    result.values[part] = value_of({unpack[part % 2], lows[part / 2], highs[part / 2]});
  return result;
}

}  // namespace isokern::detail::codegen::x86
