#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "io/npy.hpp"

namespace isokern::detail {

/// Rows of float64 in a .npy file, or else as CSV with the shortest digits that read back the same.
class TableWriter {
 public:
  /// `row_shape` is that of one row in a .npy file.
  TableWriter(const std::filesystem::path& path, std::span<const std::string> names, const Shape& row_shape);

  /// Contiguous, on the host.
  void append(const Array& rows);
  void commit();

 private:
  int64_t width_;
  std::unique_ptr<NpyStack> array_;
  std::unique_ptr<OutputFile> text_;
};

}  // namespace isokern::detail
