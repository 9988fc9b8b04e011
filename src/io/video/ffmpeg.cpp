#include "io/video/ffmpeg.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "core/platform.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {

std::string ffmpeg_file(const std::filesystem::path& path) {
  return "file:" + std::filesystem::absolute(path).string();
}

// The log goes to a file, since a pipe that fills up would stop the program.
Ffmpeg::Ffmpeg(std::vector<std::string> arguments, std::string_view purpose)
    : log_(std::tmpfile(), std::fclose) {
  if (!log_)
    throw FileError(fmt::format("cannot make a temporary file for ffmpeg's messages: {}",
                                std::generic_category().message(errno)));
  arguments.insert(arguments.begin(),
                   {"ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-loglevel", "repeat+level+info"});
  try {
    process_ = std::make_unique<platform::ChildProcess>(arguments, fileno(log_.get()));
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory)
      throw BackendError(fmt::format("cannot start ffmpeg: {}", error.code().message()));
    throw Unsupported(
        fmt::format("{} needs the program ffmpeg; install it, or add its folder to PATH", purpose));
  }
}

bool Ffmpeg::send(std::span<const uint8_t> bytes) try {
  InterruptScope::poll();
  process_->send(bytes, [] { InterruptScope::poll(); });
  return true;
} catch (const platform::PeerLost&) {
  return false;
}

bool Ffmpeg::receive(std::span<uint8_t> bytes) try {
  InterruptScope::poll();
  process_->receive(bytes, [] { InterruptScope::poll(); });
  return true;
} catch (const platform::PeerLost&) {
  return false;
}

bool Ffmpeg::finish() {
  return process_->finish([] { InterruptScope::poll(); });
}

std::optional<std::string> Ffmpeg::next_log_line() {
  while (unread_log_.find('\n') == std::string::npos) {
    std::array<char, 4096> piece{};
    const int64_t count = platform::read_at(log_.get(), log_position_, piece.data(), piece.size());
    if (count <= 0) return {};
    log_position_ += count;
    unread_log_.append(piece.data(), count);
  }
  std::string line = unread_log_.substr(0, unread_log_.find('\n'));
  unread_log_.erase(0, line.size() + 1);
  for (const std::string_view level : {"[error] ", "[fatal] "}) {
    const size_t at = line.find(level);
    if (!first_error_.empty() || at == std::string::npos || line.find("[info] ") < at) continue;
    std::string_view message = trimmed(std::string_view(line).substr(at + level.size()));
    // Our own message names the file.
    if (message.starts_with("file:") && message.rfind(": ") != std::string_view::npos)
      message.remove_prefix(message.rfind(": ") + 2);
    first_error_ = message;
  }
  return line;
}

const std::string& Ffmpeg::first_error() {
  while (next_log_line()) {
  }
  return first_error_;
}

}  // namespace isokern::detail
