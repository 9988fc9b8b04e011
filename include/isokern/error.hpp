#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

#pragma GCC visibility push(default)

namespace isokern {

/// The base of every exception that isokern throws. `what()` is one sentence for the user.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument is wrong: a shape, a dtype, a name, or a value past a stated limit.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// The device that was asked for is not built in, has no driver or does not exist.
class DeviceUnavailable : public Error {
 public:
  using Error::Error;
};

/// The device exists but cannot do what was asked.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// A driver failed; the message carries its text.
class BackendError : public Error {
 public:
  using Error::Error;
};

/// An allocation does not fit the host or the device.
class OutOfMemory : public BackendError {
 public:
  using BackendError::BackendError;
};

/// A file's content is damaged or of another format.
class FormatError : public Error {
 public:
  using Error::Error;
};

/// The system could not open, read or write a file.
class FileError : public Error {
 public:
  explicit FileError(const std::string& message, std::error_code code = {}) : Error(message), code_(code) {}

  /// The system's reason, if it gave one.
  const std::error_code& code() const { return code_; }

 private:
  std::error_code code_;
};

}  // namespace isokern

#pragma GCC visibility pop
