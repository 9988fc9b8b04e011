#pragma once

#include <concepts>
#include <memory>
#include <string_view>
#include <vector>

#include "backends/jit/context.hpp"
#include "backends/tuning.hpp"
#include "isokern/detail/portability.hpp"

namespace isokern::detail::jit {

/// A value for a kernel's BUFFER or PARAMETER of this name. One that is left out is null or zero.
struct Argument {
  Argument(std::string_view declared, const void* array) : name(declared), address(array) {}
  Argument(std::string_view declared, std::integral auto number) : name(declared), bits(number) {}
  Argument(std::string_view declared, float number) : name(declared), bits(bit_cast<uint32_t>(number)) {}
  Argument(std::string_view declared, double number) : name(declared), bits(bit_cast<uint64_t>(number)) {}

  /// For a struct, which must live until the launch is added.
  template <class Record>
  static Argument record(std::string_view declared, const Record& value) {
    static_assert(sizeof(Record) % 16 == 0, "WGSL aligns structs among parameters to 16 bytes");
    return {declared, &value};
  }

  std::string_view name;
  const void* address = nullptr;
  uint64_t bits = 0;
};

using Arguments = std::vector<Argument>;

inline Arguments operator+(Arguments first, const Arguments& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

/// Launches of built-in kernels that go to the device together, since each submission costs more than a
/// small kernel. A kernel sees launch_bytes() of each array at least, and indexes it with 32 bits.
class Batch {
 public:
  explicit Batch(Context& context) : context_(context.shared_from_this()) {}
  explicit Batch(const Device& device) : context_(Context::of(device)) {}

  Context& context() const { return *context_; }
  /// The largest group that the device has, up to `wanted`: a power of two.
  int64_t group_threads(int64_t wanted = tuning::jit::kGroupThreads) const;

  /// Uninitialised device memory that lives as long as the batch.
  void* scratch(int64_t bytes) { return scratch_.emplace_back(context_->allocate(bytes)).get(); }

  void add(const KernelName& name, int64_t groups, const Arguments& arguments);
  void submit();

 private:
  std::shared_ptr<Context> context_;
  std::vector<std::shared_ptr<void>> scratch_;
  std::vector<Launch> launches_;
  void* placeholder_ = nullptr;
};

}  // namespace isokern::detail::jit
