#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "../../common/extension.hpp"
#include "isokern/files.hpp"

namespace isokern::detail {

using common::extension_of;
using isokern::OutputFile;

using FileHandle = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// A regular file, open for reading. Failures throw FileError.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  /// The path, quoted for a message.
  const std::string& name() const { return name_; }
  int64_t size() const { return size_; }
  int64_t position() const { return position_; }
  int descriptor() const { return fileno(file_.get()); }

  /// Reads `bytes`, or fewer at the end, and returns how many.
  int64_t read(void* destination, int64_t bytes);
  /// The same from `position`, which any thread may do at any time.
  int64_t read_at(int64_t position, void* destination, int64_t bytes) const;
  std::string read_text(int64_t bytes);
  void seek(int64_t position);

  /// Throws FormatError with the file's name and `problem`.
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  std::string name_;
  FileHandle file_;
  int64_t size_ = 0;
  int64_t position_ = 0;
};

}  // namespace isokern::detail
