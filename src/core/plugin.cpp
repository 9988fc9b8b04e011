#include "core/plugin.hpp"

#include <fmt/format.h>

#include <mutex>
#include <utility>

#include "core/platform.hpp"
#include "core/process_local.hpp"
#include "core/subprocess.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

std::vector<std::string>& preferred_libraries() {
  static auto& paths = *new std::vector<std::string>();
  return paths;
}

struct PluginLoading : std::mutex {};

}  // namespace

void prefer_libraries(std::vector<std::string> paths) {
  const std::scoped_lock<std::mutex> lock(process_local<PluginLoading>());
  preferred_libraries() = std::move(paths);
}

void* plugin_function(const char* plugin, const char* name) {
  const std::scoped_lock<std::mutex> lock(process_local<PluginLoading>());
  for (const std::string& path : std::exchange(preferred_libraries(), {}))
    platform::open_library(path.c_str());
  const auto path = platform::own_folder() / fmt::format("isokern-{}-" ISOKERN_VERSION ".so", plugin);
  void* library = platform::open_library(path.c_str());
  void* function = library != nullptr ? platform::find_symbol(library, name) : nullptr;
  if (function != nullptr) return function;
  throw Unsupported(fmt::format("isokern's {} plugin could not be loaded ({}); install what is missing",
                                plugin, platform::loading_error()));
}

}  // namespace isokern::detail
