#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "isokern/detail/function_ref.hpp"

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

/// A copy of machine code that can run, and can no longer be written; null if the system refuses that.
std::shared_ptr<void> executable_copy(const void* code, size_t bytes);

/// Reads without moving the file's position: the count of bytes, or -1 with errno set.
int64_t read_at(std::FILE* file, int64_t position, void* destination, int64_t bytes);

// Something is private if this user owns it and no other can write to it.

/// Makes the folder for this user alone if it is missing, and tells whether it is private.
bool make_private_folder(const std::string& path);
/// The content of a plain, private file of at most `most_bytes`.
std::optional<std::string> read_private_file(const std::string& path, int64_t most_bytes);
/// Makes a new file for this user alone. If that fails, a part of it may be left.
bool write_private_file(const std::string& path, std::string_view bytes);

/// Runs `call`, and returns false if it called abort(), which leaves its frames without unwinding them;
/// the thread should then end. The process has a handler for SIGABRT only meanwhile, and every other abort
/// goes on as it would have.
bool survives_abort(FunctionRef<void()> call);

/// Opens a shared library for good; null if it cannot be loaded.
void* open_library(const char* name);

/// Null if the library has no such symbol.
void* find_symbol(void* library, const char* name);

/// Why one of those two has just failed on this thread.
std::string loading_error();

}  // namespace isokern::detail::platform
