#include "codegen/cpu/x86/writer.hpp"

#include <algorithm>

#include "isokern/detail/portability.hpp"

namespace isokern::detail::codegen::x86 {

Writer::Writer(bool has_avx512, int interleaved)
    : code{has_avx512, (has_avx512 ? 16 : 8) * interleaved}, words_(code.lanes / interleaved) {}

Value Writer::new_value(Bank bank) {
  code.homes.push_back({bank});
  return static_cast<Value>(code.homes.size() - 1);
}

void Writer::close_scope() {
  for (const Key& key : scopes_.back()) shared_.erase(key);
  scopes_.pop_back();
}

Value Writer::value_of(Operation operation, Bank bank) {
  operation.result = new_value(bank);
  add(operation);
  return operation.result;
}

Value Writer::shared_value_of(const Operation& operation, Bank bank) {
  const Key key{reinterpret_cast<uintptr_t>(operation.encode), operation.a, operation.b, operation.c,
                operation.immediate};
  const auto [place, is_new] = shared_.try_emplace(key);
  if (is_new) {
    place->second = value_of(operation, bank);
    scopes_.back().push_back(key);
  }
  return place->second;
}

Parts Writer::each(const Operation& operation, const Parts& a, const Parts& b, const Parts& c, Bank bank) {
  Parts result{.count = std::max({a.count, b.count, c.count}),
               .is_wide = a.is_wide || b.is_wide || c.is_wide,
               .is_uniform = a.is_uniform && b.is_uniform && c.is_uniform};
  // A constant that serves several parts is loaded once, or the loads would outnumber the arithmetic.
  const auto held = [&](Parts operand) {
    if (result.count > 1 && operand[0] != kNoValue && code.homes[operand[0]].bank == Bank::constant)
      operand.values[0] = value_of({.encode = ISOKERN_UNARY(vmovaps), .b = operand[0]});
    return operand;
  };
  const Parts first = held(a), second = held(b), third = held(c);
  for (int part = 0; part < result.count; ++part) {
    result.values[part] = value_of({operation.encode, first[part], second[part], third[part],
                                    operation.immediate, operation.offset, operation.form},
                                   bank);
  }
  return result;
}

Parts Writer::widened(const Parts& narrow, Encode extend) {
  const Encode upper_half = code.has_avx512
                                ? ISOKERN_ENCODE(x.vextracti64x4(x.half(p.d), Xbyak::Zmm(p.a.getIdx()), 1))
                                : ISOKERN_ENCODE(x.vextracti128(x.half(p.d), p.a, 1));
  Parts wide = narrow.wide_shape();
  for (int part = 0; part < wide.count; ++part) {
    const Value half = part % 2 == 0 ? narrow[part / 2] : shared_value_of({upper_half, narrow[part / 2]});
    wide.values[part] = shared_value_of({extend, half});
  }
  return wide;
}

Parts Writer::narrowed(const Parts& wide, Encode shrink) { return joined(each({shrink}, wide)); }

Parts Writer::joined(const Parts& halves) {
  const Encode join =
      code.has_avx512
          ? ISOKERN_ENCODE(x.vinserti64x4(Xbyak::Zmm(p.d.getIdx()), Xbyak::Zmm(p.a.getIdx()), x.half(p.c), 1))
          : ISOKERN_ENCODE(x.vinserti128(p.d, p.a, x.half(p.c), 1));
  return each({join}, halves.every_other(0), {}, halves.every_other(1));
}

Parts Writer::low_words(const Parts& wide) {
  const Parts first = wide.every_other(0), second = wide.every_other(1);
  if (code.has_avx512)
    return each({.encode = ISOKERN_ENCODE(x.vpermt2d(p.d, p.c, p.b)), .form = Form::tied}, first, second,
                pattern([](int lane) { return 2 * lane; }));
  const Parts mixed = each({ISOKERN_ENCODE(x.vshufps(p.d, p.a, p.b, 0x88))}, first, second);
  return each({ISOKERN_ENCODE(x.vpermq(p.d, p.b, 0xD8))}, {}, mixed);
}

Parts Writer::shuffled(const Parts& words, const Parts& order) {
  return each({ISOKERN_BINARY(vpermd)}, order, words);
}

Parts Writer::constant_words(std::vector<uint32_t> words) {
  words.resize(ceil_div(std::ssize(words), words_) * words_);
  const auto [place, is_new] = constants_.try_emplace(words);
  if (is_new) {
    place->second = new_value(Bank::constant);
    code.homes.back().index = static_cast<int>(code.constants.size()) / words_;
    code.constants.insert(code.constants.end(), words.begin(), words.end());
  }
  return {{place->second}};
}

}  // namespace isokern::detail::codegen::x86
