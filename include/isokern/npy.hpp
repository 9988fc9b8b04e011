#pragma once

#include <filesystem>

#include "isokern/array.hpp"

namespace isokern {

/// Reads a NumPy file of any dtype but bfloat16, in either byte order and in C or Fortran order. Throws
/// FileError if it cannot be read, and FormatError if it is damaged or holds another dtype.
Array load_npy(const std::filesystem::path& path);

/// Writes a NumPy file. It appears whole or not at all, and a failure leaves an older file as it was.
void save_npy(const std::filesystem::path& path, const Array& array);

}  // namespace isokern
