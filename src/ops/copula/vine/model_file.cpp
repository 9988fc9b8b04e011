#include <fmt/format.h>

#include <utility>

#include "core/text.hpp"
#include "io/file.hpp"
#include "isokern/copula/tables.hpp"
#include "isokern/error.hpp"

namespace isokern::copula {

Vine Vine::load(const std::filesystem::path& path) {
  detail::InputFile file(path);
  if (file.size() > ModelWriter::kMostBytes)
    file.refuse(
        fmt::format("is past the limit of {} for a model", detail::format_bytes(ModelWriter::kMostBytes)));
  try {
    return from_json(file.read_text(file.size()));
  } catch (const FormatError& error) {
    throw FormatError(fmt::format("{}: {}", file.name(), error.what()));
  }
}

void Vine::save(const std::filesystem::path& path) const {
  ModelWriter file(path);
  file.write(*this);
  file.commit();
}

ModelWriter::ModelWriter(const std::filesystem::path& path)
    : file_(std::make_unique<detail::OutputFile>(path)) {}
ModelWriter::~ModelWriter() = default;
ModelWriter::ModelWriter(ModelWriter&&) noexcept = default;
ModelWriter& ModelWriter::operator=(ModelWriter&&) noexcept = default;

void ModelWriter::write(const Vine& vine) {
  if (is_written_) throw InvalidArgument("write: a file holds one model");
  const std::string text = vine.to_json() + '\n';
  if (std::ssize(text) > kMostBytes) {
    throw InvalidArgument(fmt::format("the model takes {}, which is past the limit of {} for its file{}",
                                      detail::format_bytes(static_cast<double>(text.size())),
                                      detail::format_bytes(kMostBytes),
                                      vine.margins() ? "; save it without its margins" : ""));
  }
  is_written_ = true;
  file_->write(text.data(), std::ssize(text));
  file_->close();
}

void ModelWriter::commit() {
  if (!is_written_) throw InvalidArgument("commit: no model has been written");
  if (const auto file = std::move(file_)) file->commit();
}

}  // namespace isokern::copula
