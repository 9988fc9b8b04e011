#include <fmt/format.h>

#include "core/text.hpp"
#include "io/file.hpp"
#include "isokern/copula/vine.hpp"
#include "isokern/error.hpp"

namespace isokern::copula {

Vine Vine::load(const std::filesystem::path& path) {
  constexpr int64_t kMostBytes = 256 << 20;
  detail::InputFile file(path);
  if (file.size() > kMostBytes)
    file.refuse(fmt::format("is past the limit of {} for a model", detail::format_bytes(kMostBytes)));
  try {
    return from_json(file.read_text(file.size()));
  } catch (const FormatError& error) {
    throw FormatError(fmt::format("{}: {}", file.name(), error.what()));
  }
}

void Vine::save(const std::filesystem::path& path) const {
  const std::string text = to_json() + '\n';
  detail::OutputFile file(path);
  file.write(text.data(), std::ssize(text));
  file.commit();
}

}  // namespace isokern::copula
