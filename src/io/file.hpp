#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace isokern::detail {

using FileHandle = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// From now on, opening one file as an InputFile and as an OutputFile throws InvalidArgument, in either order
/// and under any names. That covers files that no argument names, such as the other half of a SigMF pair.
void protect_inputs();

/// The same for a file that is read by other means, and for one that will be opened only after long work.
void note_input(const std::filesystem::path& path);
void note_output(const std::filesystem::path& path);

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

/// A file that is written under a temporary name, and takes its place on commit().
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
  /// Throws FileError.
  [[noreturn]] void fail(std::string_view reason) const;

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;
  FileHandle file_;
};

/// The extension with its dot, in lower case.
std::string extension_of(const std::filesystem::path& path);

}  // namespace isokern::detail
