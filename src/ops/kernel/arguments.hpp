#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "backends/jit/context.hpp"
#include "isokern/kernel.hpp"

namespace isokern::detail {

/// The low `count` bytes of a number.
jit::Bytes bytes_of(uint64_t bits, int64_t count);

/// A user's arguments, checked against what the kernel declares and put where it can bind them.
class BoundArguments {
 public:
  BoundArguments(std::string_view kernel, const Device& device, std::span<const jit::Slot> slots,
                 const std::vector<KernelArgument>& arguments, const std::vector<bool>& read_only);

  const std::vector<std::variant<jit::Span, jit::Bytes>>& values() const { return values_; }

  /// Delivers what the kernel wrote to copies.
  void copy_back() const;

 private:
  /// An array, and what the kernel sees in its place if it cannot be bound as it is.
  struct StandIn {
    Array original;
    Array copy;
    bool is_written;
  };

  void check(const jit::Slot& slot, const Array& array) const;
  bool can_bind(const Array& array) const;
  jit::Span bind(const jit::Slot& slot, const Array& array, std::span<const Array> written);

  std::string_view kernel_;
  Device device_;
  std::shared_ptr<jit::Context> context_;
  std::vector<std::variant<jit::Span, jit::Bytes>> values_;
  std::vector<StandIn> stand_ins_;
};

}  // namespace isokern::detail
