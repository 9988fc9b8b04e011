#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

// Everything that asks the operating system directly.
namespace isokern::detail::platform {

/// The cores that this process may run on.
int usable_cores();

int64_t physical_memory_bytes();

std::string processor_name();

/// A number that differs between a process and a child that it forks later.
int fork_generation();

/// Asks for large pages, which make the first touch of a big array several times cheaper.
void prefer_huge_pages(void* memory, int64_t bytes);

/// Reads without moving the file's position: the count of bytes, or -1 with errno set.
int64_t read_at(std::FILE* file, int64_t position, void* destination, int64_t bytes);

bool stderr_is_terminal();

/// Throws away what the process writes to its standard error while this lives.
class SilencedStderr {
 public:
  SilencedStderr();
  ~SilencedStderr();
  SilencedStderr(const SilencedStderr&) = delete;
  SilencedStderr& operator=(const SilencedStderr&) = delete;
};

/// Has `hook` run on a thread that aborts. If it returns, the abort goes on as it would have. There is
/// one hook for the process.
void before_abort(void (*hook)());

/// Opens a shared library for good; null if it cannot be loaded.
void* open_library(const char* name);

/// Null if the library has no such symbol.
void* find_symbol(void* library, const char* name);

}  // namespace isokern::detail::platform
