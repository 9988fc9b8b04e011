#include <utility>

#include "codegen/cpu/x86/vector_code.hpp"

namespace isokern::detail::codegen::x86 {
namespace {

#define ISOKERN_SIGNS(form)                                                                  \
  ISOKERN_BINARY(vfmadd##form), ISOKERN_BINARY(vfmsub##form), ISOKERN_BINARY(vfnmadd##form), \
      ISOKERN_BINARY(vfnmsub##form)

// By FmaFlags: d * b + a, d * a + b and a * b + d.
constexpr Encode kFma132[] = {ISOKERN_SIGNS(132ps), ISOKERN_SIGNS(132pd)};
constexpr Encode kFma213[] = {ISOKERN_SIGNS(213ps), ISOKERN_SIGNS(213pd)};
constexpr Encode kFma231[] = {ISOKERN_SIGNS(231ps), ISOKERN_SIGNS(231pd)};

class Emitter {
 public:
  Emitter(const VectorCode& code, Assembler& x) : code_(code), x_(x) {}

  size_t run() {
    Xbyak::Label constants;
    x_.L(constants);
    for (const uint32_t word : code_.constants) x_.dd(word);
    const size_t entry = x_.getSize();
    const std::array kept{x_.constants, x_.frame, x_.position, x_.arrays, x_.turns_to_poll, x_.batch};
    x_.endbr64();
    for (const Xbyak::Reg64& each : kept) x_.push(each);
    x_.mov(x_.batch, x_.rdi);
    x_.lea(x_.constants, x_.ptr[x_.rip + constants]);
    x_.mov(x_.frame, x_.ptr[x_.batch + offsetof(cpu::Batch, scratch)]);
    x_.mov(x_.arrays, x_.ptr[x_.batch + offsetof(cpu::Batch, arrays)]);
    x_.mov(x_.turns_to_poll, cpu::kTurnsBetweenPolls);
    x_.xor_(x_.position, x_.position);
    for (const Operation& operation : code_.operations) emit(operation);
    x_.L(x_.done);
    x_.vzeroupper();
    for (auto each = kept.rbegin(); each != kept.rend(); ++each) x_.pop(*each);
    x_.ret();
    emit_poll();
    x_.ready();
    return entry;
  }

 private:
  static constexpr Home kAbsent{Bank::vector, false, kFirstSpare};

  Home home_of(Value value) const { return value == kNoValue ? kAbsent : code_.homes[value]; }

  Xbyak::Address address_of(const Home& home) const {
    return x_.ptr[(home.bank == Bank::constant ? x_.constants : x_.frame) + home.index * x_.vector_bytes()];
  }

  static Home spare(const Home& like, int index) {
    return {like.bank == Bank::mask ? Bank::mask : Bank::vector, false, index};
  }

  void move(const Home& to, const Home& from) {
    if (to == from) return;
    if (!to.is_register()) {
      const int source = in_register(from, kFirstSpare).index;
      return to.bank == Bank::mask ? x_.kmovw(address_of(to), Xbyak::Opmask(source))
                                   : x_.vmovaps(address_of(to), x_.vector(source));
    }
    if (to.bank != Bank::mask) return encode(ISOKERN_UNARY(vmovaps), {}, to, kAbsent, from, kAbsent);
    const Xbyak::Opmask mask(to.index);
    from.is_register() ? x_.kmovw(mask, Xbyak::Opmask(from.index)) : x_.kmovw(mask, address_of(from));
  }

  Home in_register(const Home& home, int spare_index) {
    if (home.is_register()) return home;
    move(spare(home, spare_index), home);
    return spare(home, spare_index);
  }

  void encode(Encode encoder, const Operation& operation, const Home& d, const Home& a, const Home& b,
              const Home& c) {
    const auto with = [&](const Xbyak::Operand& second) {
      encoder(x_, {x_.vector(d.index), x_.vector(a.index), second, x_.vector(c.index), operation.immediate,
                   operation.offset});
    };
    b.is_register() ? with(x_.vector(b.index)) : with(address_of(b));
  }

  /// The instruction overwrites one operand, and takes one from memory.
  void emit_fma(const Operation& operation, const Home& d, Home a, Home b, const Home& c) {
    const auto fma = [&](const Encode* encoders, const Home& second, const Home& third) {
      encode(encoders[operation.immediate], operation, d, in_register(second, kSecondSpare), third, kAbsent);
    };
    if (d == c) return a.is_register() ? fma(kFma231, a, b) : fma(kFma231, b, a);
    if (d == b || (d != a && !b.is_register())) std::swap(a, b);
    move(d, a);
    c.is_register() ? fma(kFma132, c, b) : fma(kFma213, b, c);
  }

  void emit(const Operation& operation) {
    const Home result = home_of(operation.result);
    Home a = home_of(operation.a), b = home_of(operation.b);
    const Home c = home_of(operation.c);
    Home d = result.is_register() ? result : spare(result, kFirstSpare);
    switch (operation.form) {
      case Form::when: return;
      case Form::loop: x_.align(16); [[fallthrough]];
      case Form::end_when: return x_.L(x_.labels[operation.immediate]);
      case Form::copy: return move(result, a);
      case Form::fma: emit_fma(operation, d, a, b, c); return move(result, d);
      case Form::commutative:
        if (!a.is_register()) std::swap(a, b);
        break;
      case Form::tied:
        if (d != a && (d == b || d == c)) d = spare(d, kFirstSpare);
        move(d, a);
        a = d;
        break;
      case Form::gather:
        if (d == c) d = spare(d, kFirstSpare);
        break;
      default: break;
    }
    a = in_register(a, kFirstSpare);
    encode(operation.encode, operation, d, a, b, in_register(c, kSecondSpare));
    move(result, d);
  }

  /// A call may change every vector and mask. The stack is aligned here, after six pushes and two calls.
  void emit_poll() {
    const int vectors = code_.has_avx512 ? 32 : 16;
    const int masks = code_.has_avx512 ? 8 : 0;
    const int bytes = (vectors + masks) * x_.vector_bytes();
    const auto saved = [&](int index) { return x_.ptr[x_.rsp + index * x_.vector_bytes()]; };
    x_.L(x_.poll);
    x_.sub(x_.rsp, bytes);
    for (int index = 0; index < vectors; ++index) x_.vmovups(saved(index), x_.vector(index));
    for (int index = 0; index < masks; ++index) x_.kmovw(saved(vectors + index), Xbyak::Opmask(index));
    x_.vzeroupper();
    x_.mov(x_.rdi, x_.ptr[x_.batch + offsetof(cpu::Batch, context)]);
    x_.call(x_.ptr[x_.batch + offsetof(cpu::Batch, may_go_on)]);
    for (int index = 0; index < vectors; ++index) x_.vmovups(x_.vector(index), saved(index));
    for (int index = 0; index < masks; ++index) x_.kmovw(Xbyak::Opmask(index), saved(vectors + index));
    x_.add(x_.rsp, bytes);
    x_.mov(x_.turns_to_poll, cpu::kTurnsBetweenPolls);
    x_.test(x_.al, x_.al);
    x_.ret();
  }

  const VectorCode& code_;
  Assembler& x_;
};

}  // namespace

size_t emit_function(const VectorCode& code, Assembler& x) { return Emitter(code, x).run(); }

}  // namespace isokern::detail::codegen::x86
