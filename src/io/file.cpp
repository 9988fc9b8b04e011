#include "io/file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <random>
#include <set>
#include <system_error>

#include "core/platform.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

/// With no `error`, the path is a folder, a pipe or the like.
[[noreturn]] void refuse_path(std::string_view verb, std::string_view name, std::error_code error) {
  throw FileError(
      fmt::format("cannot {} {}: {}", verb, name, error ? error.message() : "it is not a regular file"),
      error);
}

/// Renaming onto a link would replace the link, and onto a device the device.
fs::path replaceable_target(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    refuse_path("write", detail::quoted(path.string()), {});
  }
  // A loop of links has no status, and is replaced.
  if (!fs::status_known(status) || !fs::is_symlink(path, ignored)) return path;
  return replaceable_target(path.parent_path() / fs::read_symlink(path));
}

struct NotedFiles {
  std::mutex mutex;
  std::set<fs::path> inputs;
  std::set<fs::path> outputs;
};

// Null in a library's caller, which may well update a file, and may fork.
std::unique_ptr<NotedFiles> noted_files;

void note(const fs::path& path, bool is_input) {
  std::error_code absent;
  if (!noted_files || !fs::exists(path, absent)) return;
  const std::scoped_lock lock(noted_files->mutex);
  for (const fs::path& other : is_input ? noted_files->outputs : noted_files->inputs) {
    if (fs::equivalent(path, other, absent)) {
      throw InvalidArgument(fmt::format("the output would replace the input {}; give it another name",
                                        detail::quoted((is_input ? path : other).string())));
    }
  }
  (is_input ? noted_files->inputs : noted_files->outputs).insert(path);
}

}  // namespace

InputFile::InputFile(const fs::path& path)
    : name_(detail::quoted(path.string())), file_(nullptr, std::fclose) {
  std::error_code error;
  const bool regular = fs::is_regular_file(path, error);
  if (regular) size_ = static_cast<int64_t>(fs::file_size(path, error));
  if (error || !regular) refuse_path("read", name_, error);
  file_.reset(std::fopen(path.c_str(), "rb"));
  if (!file_) refuse_path("read", name_, last_error());
  note_input(path);
}

int64_t InputFile::read(void* destination, int64_t bytes) {
  const auto count = static_cast<int64_t>(std::fread(destination, 1, bytes, file_.get()));
  if (std::ferror(file_.get()) != 0) refuse_path("read", name_, last_error());
  position_ += count;
  return count;
}

int64_t InputFile::read_at(int64_t position, void* destination, int64_t bytes) const {
  int64_t done = 0;
  for (int64_t count = -1; done < bytes && count != 0; done += std::max<int64_t>(count, 0)) {
    count =
        platform::read_at(file_.get(), position + done, static_cast<char*>(destination) + done, bytes - done);
    if (count < 0 && errno != EINTR) refuse_path("read", name_, last_error());
  }
  return done;
}

std::string InputFile::read_text(int64_t bytes) {
  std::string text(std::clamp<int64_t>(size_ - position_, 0, bytes), '\0');
  text.resize(read(text.data(), std::ssize(text)));
  return text;
}

void InputFile::seek(int64_t position) {
  if (std::fseek(file_.get(), position, SEEK_SET) != 0) refuse_path("read", name_, last_error());
  position_ = position;
}

void InputFile::refuse(std::string_view problem) const {
  throw FormatError(fmt::format("{} {}", name_, problem));
}

}  // namespace isokern::detail

namespace isokern {

void protect_inputs() { detail::noted_files = std::make_unique<detail::NotedFiles>(); }

void note_input(const std::filesystem::path& path) { detail::note(path, true); }

void note_output(const std::filesystem::path& path) { detail::note(path, false); }

OutputFile::OutputFile(const std::filesystem::path& path)
    : path_(detail::replaceable_target(path)),
      temporary_(path_.parent_path() / fmt::format(".isokern-{:08x}.tmp", std::random_device()())),
      file_(nullptr, std::fclose) {
  note_output(path_);
  file_.reset(std::fopen(temporary_.c_str(), "wbx"));
  if (!file_) fail();
  std::error_code absent;
  const std::filesystem::file_status replaced = std::filesystem::status(path_, absent);
  if (!absent) std::filesystem::permissions(temporary_, replaced.permissions(), absent);
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  if (!temporary_.empty()) std::filesystem::remove(temporary_, ignored);
}

void OutputFile::write(const void* source, int64_t bytes) {
  constexpr int64_t kStep = 64 << 20;
  for (int64_t done = 0; done < bytes; done += kStep) {
    detail::InterruptScope::poll();
    const auto step = static_cast<size_t>(std::min(kStep, bytes - done));
    if (std::fwrite(static_cast<const char*>(source) + done, 1, step, open_handle()) != step) fail();
  }
}

void OutputFile::rewind() {
  if (std::fseek(open_handle(), 0, SEEK_SET) != 0) fail();
}

void OutputFile::fail(std::string_view reason) const {
  throw FileError(fmt::format("cannot write {}: {}", detail::quoted(path_.string()), reason));
}

void OutputFile::close() {
  if (file_ && std::fclose(file_.release()) != 0) fail();
}

void OutputFile::commit() {
  close();
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) fail();
  temporary_.clear();
}

void OutputFile::fail() const {
  const std::error_code error = detail::last_error();
  detail::refuse_path("write", detail::quoted(path_.string()), error);
}

std::FILE* OutputFile::open_handle() const {
  if (!file_) fail("it was closed");
  return file_.get();
}

}  // namespace isokern
