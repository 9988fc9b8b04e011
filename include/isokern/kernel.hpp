#pragma once

#include <string>
#include <variant>
#include <vector>

#include "isokern/array.hpp"
#include "isokern/range.hpp"
#include "isokern/scalar.hpp"

#pragma GCC visibility push(default)

namespace isokern {

namespace detail {
struct KernelAccess;
}

/// A kernel's text in one language or both.
struct KernelSource {
  /// OpenCL C with a `kernel` of the Kernel's name. Its index is `get_global_id(0)`.
  std::string opencl{};
  /// WGSL with a plain function of that name, which takes the index as a `u32`. Argument k is the variable
  /// at `@group(0) @binding(k)`: an array in `storage`, or a number in `uniform`.
  std::string wgsl{};
};

/// An array, or a number that takes the type which the kernel declares for it.
using KernelArgument = std::variant<Array, Scalar>;

/// Your own kernel for OpenCL and WebGPU devices. It is compiled for a device when it first runs there.
class Kernel {
 public:
  Kernel(std::string name, KernelSource source);

  /// Runs the kernel once for each index, in no promised order. The range names the device and starts at
  /// 0 or later. The work is queued, and nothing checks that it stays within its arrays.
  ///
  /// An array must have the declared dtype and fit one binding, and the kernel sees it in C order. One that
  /// is elsewhere or strided is copied there, and back unless the kernel declares it read-only.
  ///
  /// Throws Unsupported if the device's language is missing, InvalidArgument for arguments that do not
  /// match, and BackendError with the compiler's text.
  void run(const Range& range, const std::vector<KernelArgument>& arguments) const;

 private:
  friend struct detail::KernelAccess;

  std::string name_;
  KernelSource source_;
};

}  // namespace isokern

#pragma GCC visibility pop
