#include "terminal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "core/platform.hpp"
#include "core/text.hpp"
#include "io/file.hpp"
#include "isokern/error.hpp"

namespace isokern::cli {

void Progress::clear() {
  if (std::exchange(shown_, false)) std::fputs("\r\033[K", stderr);
}

void Progress::show(double fraction) {
  const auto now = std::chrono::steady_clock::now();
  if (now < due_ || !detail::platform::stderr_is_terminal()) return;
  fmt::print(stderr, "\r{} {:3.0f}%", activity_, 100 * fraction);
  due_ = now + std::chrono::milliseconds(100);
  shown_ = true;
}

std::string output_format(const std::string& path, std::initializer_list<std::string_view> allowed) {
  detail::note_output(path);
  std::string extension = detail::extension_of(path);
  if (std::ranges::count(allowed, extension) == 0) {
    throw InvalidArgument(
        fmt::format("the output {} must end in {}", detail::quoted(path), fmt::join(allowed, " or ")));
  }
  return extension;
}

std::string in_quotes(std::string_view text) { return detail::quoted(text); }

void warn(const std::string& message) { fmt::print(stderr, "isokern: warning: {}\n", message); }

void report_written(const std::string& path, const Shape& shape, DType dtype) {
  fmt::print(stderr, "wrote {}: {} {}, computed on {}\n", detail::quoted(path), dtype_name(dtype),
             detail::format_shape(shape), last_device().value_or(Device()).name());
}

void report_events_written(const std::string& path, int64_t count, bool were_computed) {
  fmt::print(stderr, "wrote {}: {} events{}\n", detail::quoted(path), count,
             were_computed ? ", computed on " + last_device().value_or(Device()).name() : "");
}

}  // namespace isokern::cli
