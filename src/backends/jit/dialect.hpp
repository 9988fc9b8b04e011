#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "backends/jit/runtime.hpp"

// Built-in kernels are written once, in the part of C that has a word-for-word form in both OpenCL C and
// WGSL, and translated when they are first used. DEVELOPERS.md describes the dialect.
namespace isokern::detail::jit {

/// Macros that the host defines. Every kernel has THREADS, the size of its groups.
using Constants = std::vector<std::pair<std::string_view, int64_t>>;

/// The strings are literals.
struct KernelName {
  std::string_view file;  ///< From the folder src.
  std::string_view function;
  Constants constants;

  auto operator<=>(const KernelName&) const = default;
};

/// What a translated kernel takes: its buffers in order, then one block of parameters.
struct Interface {
  struct Field {
    std::string name;
    int64_t offset;  ///< In the block. For a buffer, of the 64-bit index at which its array starts.
    int64_t bytes;   ///< Of the parameter, or of the buffer's elements.
  };

  std::vector<Field> buffers;
  std::vector<Field> parameters;
  std::vector<std::string> unused;  ///< What the file declares for its other kernels.
  int64_t block_bytes = 0;
  int64_t group_threads = 0;
};

/// The parameter that numbers a launch's first group.
inline constexpr const char* kFirstGroup = "first_group";
inline constexpr const char* kEntryPoint = "run";

struct Translation {
  std::string source;
  Interface interface;
};

Translation translate(const KernelName& name, Language language);

/// The text of a .cl or .wgsl file under src, which the build embeds.
std::string_view embedded_source(std::string_view file);

}  // namespace isokern::detail::jit
