#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "backends/jit/addresses.hpp"
#include "backends/jit/dialect.hpp"
#include "backends/jit/runtime.hpp"
#include "core/block_cache.hpp"
#include "isokern/device.hpp"

namespace isokern::detail::jit {

/// A built-in kernel, ready to launch.
struct CompiledKernel {
  std::shared_ptr<const Program> program;
  Interface interface;
};

/// The most of a buffer that a kernel can see from some address on. It may have to start before that.
struct Binding {
  Span span;
  int64_t skipped_bytes = 0;
};

/// An open device with its memory and programs. All its work is in one queue, so released memory can
/// be given out again at once.
class Context : public std::enable_shared_from_this<Context> {
 public:
  Context(DeviceInfo info, std::unique_ptr<Runtime> runtime);

  /// Opens the device if it is closed or was lost.
  static std::shared_ptr<Context> of(const Device& device);

  const DeviceInfo& info() const { return info_; }
  Runtime& runtime() { return *runtime_; }
  const Limits& limits() const { return limits_; }
  /// For tests of how work is split, while nothing else uses the device.
  void pretend(const Limits& limits) { limits_ = limits; }

  /// The most of one array that a launch is given. It fits a binding, and takes a slow GPU well under
  /// the two seconds that a display's watchdog allows.
  int64_t launch_bytes() const;

  std::shared_ptr<void> allocate(int64_t bytes);
  /// Waits for the device and frees the cached memory.
  void drain();

  /// The bytes at an address that allocate() gave out. With `kToTheEnd`, all from there on.
  Span locate(const void* address, int64_t bytes) const;
  static constexpr int64_t kToTheEnd = -1;
  Binding bind(const void* address) const;
  /// A buffer that holds these numbers, and is kept for the next call.
  Span constants(const std::vector<uint64_t>& numbers);

  /// Throws Unsupported if an OpenCL device would give other bits in float32 than the CPU.
  void require_float32(bool divides) const;

  std::shared_ptr<const CompiledKernel> built_in(const KernelName& name);
  /// A kernel in the runtime's language. The latest are kept.
  std::shared_ptr<const Program> compile(const std::string& source, const std::string& entry,
                                         Author author = Author::user);

 private:
  std::shared_ptr<void> allocate_anew(int64_t bytes);

  DeviceInfo info_;
  std::unique_ptr<Runtime> runtime_;
  Limits limits_;
  Addresses addresses_;
  BlockCache memory_;

  struct SourceProgram {
    std::string source;
    std::string entry;
    Author author;
    std::shared_ptr<const Program> program;
  };

  std::mutex programs_mutex_;
  std::map<KernelName, std::shared_ptr<const CompiledKernel>> built_in_;
  std::deque<SourceProgram> from_source_;

  std::mutex constants_mutex_;
  std::map<std::vector<uint64_t>, Span> constants_;
};

}  // namespace isokern::detail::jit
