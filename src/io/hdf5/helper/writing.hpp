#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/hdf5/helper/library.hpp"

namespace isokern::detail::hdf5 {

/// A file that is being written. Faults throw Failure.
class NewFile {
 public:
  explicit NewFile(const std::string& path);

  void append(const std::string& path, const std::vector<hsize_t>& shape, DType dtype, const void* data);
  void set_text(const std::string& name, const std::string& text);
  std::string digest(const std::string& path);
  void finish();

 private:
  Handle create_dataset(const std::string& path, const std::vector<hsize_t>& shape, DType dtype) const;
  void set_attribute(const std::string& name, hid_t type, const void* value);

  Handle file_;
  std::map<std::string, Handle> datasets_;
};

}  // namespace isokern::detail::hdf5
