#include "terminal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "common/extension.hpp"
#include "common/text.hpp"
#include "isokern/error.hpp"
#include "isokern/files.hpp"

namespace isokern::cli {

void Progress::clear() {
  if (std::exchange(shown_, false)) std::fputs("\r\033[K", stderr);
}

void Progress::show(double fraction) {
  const auto now = std::chrono::steady_clock::now();
  if (now < due_ || isatty(STDERR_FILENO) == 0) return;
  fmt::print(stderr, "\r{} {:3.0f}%", activity_, 100 * fraction);
  due_ = now + std::chrono::milliseconds(100);
  shown_ = true;
}

std::string output_format(const std::string& path, std::initializer_list<std::string_view> allowed) {
  note_output(path);
  std::string extension = common::extension_of(path);
  if (std::ranges::count(allowed, extension) == 0) {
    throw InvalidArgument(
        fmt::format("the output {} must end in {}", common::quoted(path), fmt::join(allowed, " or ")));
  }
  return extension;
}

std::string in_quotes(std::string_view text) { return common::quoted(text); }

void warn(const std::string& message) { fmt::print(stderr, "isokern: warning: {}\n", message); }

void report_written(const std::string& path, const Shape& shape, DType dtype) {
  fmt::print(stderr, "wrote {}: {} {}, computed on {}\n", common::quoted(path), dtype_name(dtype),
             common::format_shape(shape), last_device().value_or(Device()).name());
}

void report_events_written(const std::string& path, int64_t count, bool were_computed) {
  fmt::print(stderr, "wrote {}: {} events{}\n", common::quoted(path), count,
             were_computed ? ", computed on " + last_device().value_or(Device()).name() : "");
}

}  // namespace isokern::cli
