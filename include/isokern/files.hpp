#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

#pragma GCC visibility push(default)

namespace isokern {

/// A file that is written under a temporary name, and takes its place on commit(). Without that call the
/// temporary file is removed, and an older file stays as it was. Failures throw FileError.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(const void* source, int64_t bytes);
  /// Goes back, to write over the start.
  void rewind();
  /// Ends the writing, so that many files can wait for their commit.
  void close();
  void commit();

  /// For a library that does the writing itself.
  const std::filesystem::path& temporary_path() const { return temporary_; }
  /// Throws FileError with the file's name and `reason`.
  [[noreturn]] void fail(std::string_view reason) const;

 private:
  [[noreturn]] void fail() const;
  std::FILE* open_handle() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

/// From now on, isokern throws InvalidArgument if this process reads a file and also writes it, in either
/// order and under any names. That covers files that no argument names, such as the other half of a SigMF
/// pair. Call it at a program's start, before other threads open files.
void protect_inputs();

/// These tell that protection of a file that is read by other means, and of one that will be written only
/// after long work.
void note_input(const std::filesystem::path& path);
void note_output(const std::filesystem::path& path);

}  // namespace isokern

#pragma GCC visibility pop
