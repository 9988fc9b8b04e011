#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "codegen/cuda/text.hpp"
#include "isokern/detail/function_ref.hpp"

// Numbers whose arithmetic writes PTX. What is known while writing costs no instruction.
namespace isokern::detail::fft_ptx {

class Tracer;

struct Register {
  Tracer* tracer = nullptr;
  int number = 0;

  explicit operator bool() const { return tracer != nullptr; }
};

/// A word that is a register plus a constant. The constant ends up within a load or a store.
struct Index {
  static constexpr int64_t kAny = UINT32_MAX;

  Index(int64_t value = 0) : constant(value) {}
  Index(Register word, int64_t bound, int64_t added = 0);

  Register varying;
  /// Of `varying`. If it is kAny, that may have wrapped around.
  int64_t most = 0;
  int64_t constant = 0;
};

/// A predicate, or without one a known truth.
struct Guard {
  Register varying{};
  bool holds = true;
};

/// A register, or without one a constant.
struct Real {
  Register varying{};
  double constant = 0;
};

struct Complex {
  Real x, y;
};

Index operator+(const Index& a, const Index& b);
Index operator-(const Index& a, const Index& b);
Index operator*(const Index& a, const Index& b);
Index operator/(const Index& a, const Index& b);
Index operator%(const Index& a, const Index& b);
Index minimum(const Index& a, const Index& b);
Guard operator<(const Index& a, const Index& b);
Guard operator&(const Guard& a, const Guard& b);
Guard operator!(const Guard& a);
Index select(const Index& if_false, const Index& if_true, const Guard& guard);
Real select(const Real& if_false, const Real& if_true, const Guard& guard);

// Terms that are known to be zero are left out, which may change the sign of a zero and nothing else.
Real operator+(const Real& a, const Real& b);
Real operator-(const Real& a, const Real& b);
Real operator*(const Real& a, const Real& b);
Real operator/(const Real& a, const Real& b);
Real fma(const Real& a, const Real& b, const Real& c);
Real fnma(const Real& a, const Real& b, const Real& c);

enum class Space : uint8_t { shared, global, table };

struct Buffer {
  Space space;
  /// Of its pointer in the kernel's parameter.
  size_t place = 0;
};

class Tracer {
 public:
  Tracer(DType real, int threads);

  Index thread() const { return thread_; }
  /// From here on the assembler cannot tell that thread() is the same number. What depends on it is computed
  /// again, and so takes no registers in the meantime.
  void forget_thread();
  Index group();
  /// A uint32 and a double in the kernel's parameter.
  Index word(size_t place);
  Real number(size_t place);
  /// Exact while it and its parts are below 2^24.
  Real real_of(const Index& value);

  /// Where the guard does not hold, these give zeros.
  Real load_real(const Buffer& buffer, const Index& index, const Guard& guard);
  Complex load(const Buffer& buffer, const Index& index, const Guard& guard);
  void store(const Buffer& buffer, const Index& index, const Real& value, const Guard& guard);
  void store(const Buffer& buffer, const Index& index, const Complex& value, const Guard& guard);

  void sync_group();
  /// What `body` computes may not be used after it.
  void when(const Guard& guard, FunctionRef<void()> body);

  std::string finish(size_t argument_bytes, int resident_groups) const;

  /// Writes an instruction, unless its result is at hand.
  template <class... Operands>
  Register compute(DType type, std::string_view instruction, const Operands&... operands) {
    return computed(type, instruction, {spelled(operands)...});
  }
  DType real() const { return real_; }

 private:
  Register computed(DType type, std::string_view instruction, const std::vector<std::string>& operands);
  Register named(std::string name);
  std::string spelled(const Register& value) const { return names_[value.number]; }
  std::string spelled(const Index& value);
  std::string spelled(const Real& value) const;
  static std::string spelled(int64_t value) { return std::to_string(static_cast<uint32_t>(value)); }
  static std::string spelled(std::string text) { return text; }
  Register argument(DType type, size_t place);
  std::string address(const Buffer& buffer, const Index& index, int64_t parts);
  std::string prefix(const Guard& guard) const;
  /// For a load to fill.
  Real landing(const Guard& guard);

  DType real_;
  int threads_;
  codegen::ptx::Text text_;
  std::vector<std::string> names_;
  std::map<std::string, Register> at_hand_;
  Index thread_;
};

}  // namespace isokern::detail::fft_ptx
