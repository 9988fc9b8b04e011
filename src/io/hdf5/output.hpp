#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "isokern/array.hpp"

namespace isokern::detail {

/// An HDF5 file of datasets that grow along their first axis, with checksums on everything. It appears on
/// commit(), and HDF5 1.10 or later reads it.
class Hdf5Output {
 public:
  explicit Hdf5Output(const std::filesystem::path& path);
  ~Hdf5Output();

  /// The first part, which may have no rows, creates the dataset and its group.
  void append(const std::string& dataset, const Array& part);
  void set_attribute(const char* name, const std::string& text);
  /// What hdf5::Input::digest() gives for as long as the finished dataset stays as it is.
  std::string digest(const std::string& dataset);
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace isokern::detail
