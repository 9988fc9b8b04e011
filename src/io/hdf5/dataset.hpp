#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/file.hpp"
#include "io/hdf5/library.hpp"
#include "isokern/array.hpp"

namespace isokern::detail::hdf5 {

/// The dtype that holds a number of this type, if it is one.
std::optional<DType> dtype_for(hid_t type);

/// A dataset that is known to be whole and readable. Faults are refused in the name of `file`.
class Dataset {
 public:
  Dataset(const InputFile& file, hid_t parent, const std::string& path);

  const Shape& shape() const { return shape_; }
  /// To read at once.
  int64_t most_rows() const { return most_rows_; }
  hid_t type() const { return type_; }

  /// Rows from `first` on, as values of `memory_type`.
  Array read(int64_t first, int64_t rows, hid_t memory_type) const;

  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  void check_storage();

  const InputFile* file_;
  std::string path_;
  Handle dataset_;
  Handle type_;
  Shape shape_;
  size_t chunk_bytes_ = 0;
  int64_t most_rows_ = INT32_MAX;
};

}  // namespace isokern::detail::hdf5
