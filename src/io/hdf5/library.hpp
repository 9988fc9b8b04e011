#pragma once

#include <hdf5.h>

#include <memory>
#include <mutex>
#include <string>

#include "isokern/dtype.hpp"

namespace isokern::detail::hdf5 {

/// Held around all calls: HDF5 may be built without locks, and would print its errors.
class Access {
 public:
  Access();
  ~Access();
  Access(const Access&) = delete;
  Access& operator=(const Access&) = delete;

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

/// An identifier of any kind, which is released with its last copy. A negative one is a failure.
class Handle {
 public:
  Handle(hid_t id = -1);

  operator hid_t() const { return id_ ? *id_ : -1; }

 private:
  std::shared_ptr<const hid_t> id_;
};

/// The deepest cause of the call that has just failed.
std::string last_error();

hid_t native_type(DType dtype);

/// Lets HDF5 read Blosc, LZF and ECF.
void register_filters();

/// Of the dataset that this thread reads. HDF5 takes that much from a filter, however little it has decoded.
inline thread_local size_t current_chunk_bytes = 0;

}  // namespace isokern::detail::hdf5
