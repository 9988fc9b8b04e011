#pragma once

#include <cstdint>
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

}  // namespace isokern::detail::platform
