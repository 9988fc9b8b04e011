#include "ops/dsp/fft/ptx/trace.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "core/dtypes.hpp"

namespace isokern::detail::fft_ptx {
namespace {

using codegen::ptx::arithmetic_type;

/// At least one operand varies.
template <class... Operands>
Tracer& tracer_of(const Operands&... operands) {
  Tracer* tracer = nullptr;
  ((tracer = operands.varying ? operands.varying.tracer : tracer), ...);
  return *tracer;
}

template <class... Operands>
Register on_words(std::string_view instruction, const Operands&... operands) {
  return tracer_of(operands...).compute(DType::uint32, instruction, operands...);
}

template <class... Operands>
Real on_reals(std::string_view operation, const Operands&... operands) {
  Tracer& tracer = tracer_of(operands...);
  return {tracer.compute(tracer.real(), fmt::format("{}.{}", operation, arithmetic_type(tracer.real())),
                         operands...)};
}

bool is_zero(const Real& a) { return !a.varying && a.constant == 0; }
bool is_never(const Guard& guard) { return !guard.varying && !guard.holds; }
/// Whether neither part can have wrapped around.
bool is_tame(const Index& a) { return a.constant >= 0 && a.most + a.constant < Index::kAny; }
int64_t highest(const Index& a) { return is_tame(a) ? a.most + a.constant : Index::kAny; }
Index varying_part(const Index& a) { return {a.varying, a.most}; }

Index quotient_by(const Index& a, int64_t divisor) {
  const int64_t most = a.most == Index::kAny ? Index::kAny : std::max<int64_t>(a.most + a.constant, 0);
  if (most < divisor) return 0;
  if (std::has_single_bit<uint64_t>(divisor))
    return {on_words("shr.u32", a, Index(std::countr_zero<uint64_t>(divisor))), most / divisor};
  if (most < Index::kAny / divisor)
    return {on_words("mul.hi.u32", a, Index(Index::kAny / divisor + 1)), most / divisor};
  return {on_words("div.u32", a, Index(divisor)), most / divisor};
}

/// The multiple of `divisor` that can be taken out of the constant before dividing.
int64_t whole_part(const Index& a, int64_t divisor) {
  return is_tame(a) ? a.constant / divisor * divisor : 0;
}

std::string_view name_of(Space space) { return space == Space::shared ? "shared" : "global"; }

}  // namespace

Index::Index(Register word, int64_t bound, int64_t added)
    : varying(bound == 0 ? Register{} : word), most(std::min(bound, kAny)), constant(added) {}

Index operator+(const Index& a, const Index& b) {
  const int64_t constant = a.constant + b.constant;
  if (!a.varying || !b.varying) return {a.varying ? a.varying : b.varying, a.most + b.most, constant};
  return {on_words("add.u32", varying_part(a), varying_part(b)), a.most + b.most, constant};
}

Index operator-(const Index& a, const Index& b) {
  if (!b.varying) return a + -b.constant;
  if (a.varying || b.most == Index::kAny) return {on_words("sub.u32", a, b), Index::kAny};
  return {on_words("sub.u32", Index(b.most), varying_part(b)), b.most, a.constant - b.constant - b.most};
}

Index operator*(const Index& a, const Index& b) {
  if (a.varying && b.varying) return {on_words("mul.lo.u32", a, b), Index::kAny};
  if (b.varying) return b * a;
  if (!a.varying || b.constant == 1) return {a.varying, a.most, a.constant * b.constant};
  return {on_words("mul.lo.u32", varying_part(a), b), a.most * b.constant, a.constant * b.constant};
}

Index operator/(const Index& a, const Index& b) {
  if (b.varying) return {on_words("div.u32", a, b), Index::kAny};
  if (b.constant == 1) return a;
  const int64_t whole = whole_part(a, b.constant);
  return quotient_by(a - whole, b.constant) + whole / b.constant;
}

Index operator%(const Index& a, const Index& b) {
  if (b.varying) return a - a / b * b;
  if (b.constant == 1) return 0;
  const Index rest = a - whole_part(a, b.constant);
  const Index quotient = quotient_by(rest, b.constant);
  if (!quotient.varying) return rest;
  if (std::has_single_bit<uint64_t>(b.constant)) return {on_words("and.b32", rest, b - 1), b.constant - 1};
  return {on_words("sub.u32", rest, quotient * b), b.constant - 1};
}

Index minimum(const Index& a, const Index& b) {
  if (const Guard is_less = a < b; !is_less.varying) return is_less.holds ? a : b;
  return {on_words("min.u32", a, b), std::min(highest(a), highest(b))};
}

Guard operator<(const Index& a, const Index& b) {
  if (b.varying || !is_tame(a)) return {tracer_of(a, b).compute(DType::boolean, "setp.lt.u32", a, b)};
  if (a.constant >= b.constant || highest(a) < b.constant) return {.holds = a.constant < b.constant};
  return {tracer_of(a).compute(DType::boolean, "setp.lt.u32", varying_part(a), b - a.constant)};
}

Guard operator&(const Guard& a, const Guard& b) {
  if (!a.varying) return a.holds ? b : a;
  if (!b.varying) return b.holds ? a : b;
  return {tracer_of(a).compute(DType::boolean, "and.pred", a.varying, b.varying)};
}

Guard operator!(const Guard& a) {
  if (!a.varying) return {.holds = !a.holds};
  return {tracer_of(a).compute(DType::boolean, "not.pred", a.varying)};
}

Index select(const Index& if_false, const Index& if_true, const Guard& guard) {
  if (!guard.varying) return guard.holds ? if_true : if_false;
  return {tracer_of(guard).compute(DType::uint32, "selp.b32", if_true, if_false, guard.varying),
          std::max(highest(if_false), highest(if_true))};
}

Real select(const Real& if_false, const Real& if_true, const Guard& guard) {
  if (!guard.varying) return guard.holds ? if_true : if_false;
  Tracer& tracer = tracer_of(guard);
  return {tracer.compute(tracer.real(), fmt::format("selp.{}", arithmetic_type(tracer.real())), if_true,
                         if_false, guard.varying)};
}

Real operator+(const Real& a, const Real& b) {
  if (is_zero(a) || is_zero(b)) return is_zero(a) ? b : a;
  return on_reals("add.rn", a, b);
}

Real operator-(const Real& a, const Real& b) { return is_zero(b) ? a : on_reals("sub.rn", a, b); }

Real operator*(const Real& a, const Real& b) {
  return is_zero(a) || is_zero(b) ? Real{} : on_reals("mul.rn", a, b);
}

Real operator/(const Real& a, const Real& b) {
  int exponent = 0;
  // The reciprocal of a power of two is exact, which the assembler overlooks.
  if (!b.varying && std::frexp(b.constant, &exponent) == 0.5) return a * Real{.constant = 1 / b.constant};
  return on_reals("div.rn", a, b);
}

Real fma(const Real& a, const Real& b, const Real& c) {
  return is_zero(a) || is_zero(b) ? c : on_reals("fma.rn", a, b, c);
}

Real fnma(const Real& a, const Real& b, const Real& c) {
  return fma(a.varying ? on_reals("neg", a) : Real{.constant = -a.constant}, b, c);
}

Tracer::Tracer(DType real, int threads) : real_(real), threads_(threads) {
  text_.declare(".extern .shared .align 16 .b8 tile[]");
  thread_ = {compute(DType::uint32, "mov.u32", std::string("%tid.x")), threads - 1};
}

void Tracer::forget_thread() {
  const Register zero = compute(DType::uint32, "mov.u32", std::string("%ctaid.y"));
  thread_.varying = compute(DType::uint32, "add.u32", thread_.varying, zero);
}

Index Tracer::group() { return {compute(DType::uint32, "mov.u32", std::string("%ctaid.x")), Index::kAny}; }
Index Tracer::word(size_t place) { return {argument(DType::uint32, place), Index::kAny}; }

Real Tracer::number(size_t place) {
  const Register wide = argument(DType::float64, place);
  return {real_ == DType::float64 ? wide : compute(real_, "cvt.rn.f32.f64", wide)};
}

Real Tracer::real_of(const Index& value) {
  return Real{compute(real_, fmt::format("cvt.rn.{}.u32", arithmetic_type(real_)), varying_part(value))} +
         Real{.constant = static_cast<double>(value.constant)};
}

Real Tracer::load_real(const Buffer& buffer, const Index& index, const Guard& guard) {
  if (is_never(guard)) return {};
  const Real value = landing(guard);
  text_.line("{}ld.{}{}.{} {}, {}", prefix(guard), name_of(buffer.space),
             buffer.space == Space::table ? ".nc" : "", arithmetic_type(real_), spelled(value),
             address(buffer, index, 1));
  return value;
}

Complex Tracer::load(const Buffer& buffer, const Index& index, const Guard& guard) {
  if (is_never(guard)) return {};
  const Complex value{landing(guard), landing(guard)};
  text_.line("{}ld.{}{}.v2.{} {{{}, {}}}, {}", prefix(guard), name_of(buffer.space),
             buffer.space == Space::table ? ".nc" : "", arithmetic_type(real_), spelled(value.x),
             spelled(value.y), address(buffer, index, 2));
  return value;
}

void Tracer::store(const Buffer& buffer, const Index& index, const Real& value, const Guard& guard) {
  if (is_never(guard)) return;
  text_.line("{}st.{}.{} {}, {}", prefix(guard), name_of(buffer.space), arithmetic_type(real_),
             address(buffer, index, 1), spelled(value));
}

void Tracer::store(const Buffer& buffer, const Index& index, const Complex& value, const Guard& guard) {
  if (is_never(guard)) return;
  text_.line("{}st.{}.v2.{} {}, {{{}, {}}}", prefix(guard), name_of(buffer.space), arithmetic_type(real_),
             address(buffer, index, 2), spelled(value.x), spelled(value.y));
}

void Tracer::sync_group() { text_.line("bar.sync 0"); }

void Tracer::when(const Guard& guard, FunctionRef<void()> body) {
  if (!guard.varying) return guard.holds ? body() : void();
  const std::string after = text_.new_label();
  text_.line("{}bra {}", prefix(!guard), after);
  auto before = at_hand_;
  body();
  at_hand_ = std::move(before);
  text_.place(after);
}

std::string Tracer::finish(size_t argument_bytes, int resident_groups) const {
  return text_.finish(argument_bytes, threads_, resident_groups);
}

Register Tracer::computed(DType type, std::string_view instruction,
                          const std::vector<std::string>& operands) {
  const std::string listed = fmt::format("{}", fmt::join(operands, ", "));
  const auto [entry, is_new] = at_hand_.try_emplace(fmt::format("{} {}", instruction, listed));
  if (is_new) entry->second = named(text_.compute(type, instruction, listed));
  return entry->second;
}

Register Tracer::named(std::string name) {
  names_.push_back(std::move(name));
  return {this, static_cast<int>(names_.size() - 1)};
}

std::string Tracer::spelled(const Index& value) {
  if (!value.varying) return spelled(value.constant);
  return spelled(value.constant == 0 ? value.varying
                                     : compute(DType::uint32, "add.u32", value.varying, value.constant));
}

std::string Tracer::spelled(const Real& value) const {
  if (value.varying) return spelled(value.varying);
  if (real_ == DType::float64) return fmt::format("0d{:016X}", std::bit_cast<uint64_t>(value.constant));
  return fmt::format("0f{:08X}", std::bit_cast<uint32_t>(static_cast<float>(value.constant)));
}

Register Tracer::argument(DType type, size_t place) {
  return compute(type, fmt::format("ld.param.{}", arithmetic_type(type)),
                 fmt::format("[arguments+{}]", place));
}

std::string Tracer::address(const Buffer& buffer, const Index& index, int64_t parts) {
  const int64_t bytes = parts * itemsize(real_);
  // An instruction has 24 bits for a distance.
  constexpr int64_t kFarthest = (1 << 23) - 1;
  const int64_t near = std::abs(index.constant) * bytes < kFarthest ? index.constant : 0;
  const Register start =
      buffer.space == Space::shared
          ? compute(DType::uint32, "mad.lo.u32", index - near, bytes,
                    compute(DType::uint32, "mov.u32", std::string("tile")))
          : compute(DType::uint64, "mad.wide.s32", index - near, bytes,
                    compute(DType::uint64, "cvta.to.global.u64", argument(DType::uint64, buffer.place)));
  return fmt::format("[{}+{}]", spelled(start), near * bytes);
}

std::string Tracer::prefix(const Guard& guard) const {
  return guard.varying ? fmt::format("@{} ", spelled(guard.varying)) : "";
}

Real Tracer::landing(const Guard& guard) {
  if (!guard.varying) return {named(text_.fresh(real_))};
  return {named(text_.compute(real_, fmt::format("mov.{}", arithmetic_type(real_)), spelled(Real{})))};
}

}  // namespace isokern::detail::fft_ptx
