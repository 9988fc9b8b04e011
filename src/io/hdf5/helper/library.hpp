#pragma once

#include <hdf5.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/hdf5/protocol.hpp"
#include "isokern/dtype.hpp"

namespace isokern::detail::hdf5 {

/// A call to HDF5 has failed. The text is the deepest cause.
class Failure : public std::runtime_error {
 public:
  Failure();
  using std::runtime_error::runtime_error;
};

template <class Status>
Status checked(Status status) {
  if (status < 0) throw Failure();
  return status;
}

/// An identifier of any kind, which is released with its last copy. A negative one throws Failure.
class Handle {
 public:
  Handle() = default;
  Handle(hid_t id);

  operator hid_t() const { return id_ ? *id_ : -1; }

 private:
  std::shared_ptr<const hid_t> id_;
};

/// From a call that fills a buffer, and returns the length that it needs.
template <class Getter>
std::string name_from(Getter get, hid_t object) {
  std::string name(checked(get(object, nullptr, 0)), '\0');
  checked(get(object, name.data(), name.size() + 1));
  return name;
}

hid_t native_type(DType dtype);

/// Starts the clock on a step that works through about so many bytes. A hang then ends the process.
void allow_time_for(double bytes);

/// Keeps a damaged size from taking the machine's memory.
void allow_memory_for(size_t bytes);

std::string checksum_of(std::string_view bytes);

/// Text is stored in a heap that has no checksum, so ours has one in a second attribute. Its unusual padding
/// tells it from text that another program has put in its place.
inline constexpr H5T_str_t kOwnPadding = H5T_STR_NULLPAD;
inline std::string checksum_name(const std::string& name) { return name + "_checksum"; }

inline constexpr H5Z_filter_t kEcfFilter = 0x8ECF;
inline constexpr size_t kMostChunkBytes = 1 << 30;

/// Lets HDF5 read Blosc, LZF and ECF.
void register_filters();

/// Of the dataset that is being read. HDF5 takes that much from a filter, however little it has decoded.
inline size_t current_chunk_bytes = 0;

}  // namespace isokern::detail::hdf5
