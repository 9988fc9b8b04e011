#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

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

/// Reads without moving the file's position: the count of bytes, or -1 with errno set.
int64_t read_at(std::FILE* file, int64_t position, void* destination, int64_t bytes);

bool stderr_is_terminal();

/// Runs `call`, and returns false if it called abort(), which leaves its frames without unwinding them;
/// the thread should then end. The process has a handler for SIGABRT only meanwhile, and every other abort
/// goes on as it would have.
bool survives_abort(FunctionRef<void()> call);

/// Opens a shared library for good; null if it cannot be loaded.
void* open_library(const char* name);

/// Null if the library has no such symbol.
void* find_symbol(void* library, const char* name);

}  // namespace isokern::detail::platform
