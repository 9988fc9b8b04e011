#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/hdf5/helper/storage.hpp"

namespace isokern::detail::hdf5 {

/// A dataset that is open for reading. Faults throw DatasetFault or Failure.
class OpenDataset {
 public:
  OpenDataset(hid_t file, const std::string& path);

  Message describe() const;
  /// Numbers come in the machine's own form, and records as they are stored.
  void read(hsize_t first, hsize_t rows, std::span<uint8_t> destination);
  std::string digest() const { return storage_.digest(); }

 private:
  Handle dataset_;
  Handle type_;
  std::vector<hsize_t> shape_;
  Handle memory_type_;
  Storage storage_;
};

}  // namespace isokern::detail::hdf5
