#include "io/hdf5/helper/writing.hpp"

#include <algorithm>

#include "io/hdf5/helper/dataset.hpp"

namespace isokern::detail::hdf5 {
namespace {

/// Without times of creation, the same data gives the same file.
Handle timeless(hid_t property_class) {
  Handle creation = H5Pcreate(property_class);
  checked(H5Pset_obj_track_times(creation, false));
  return creation;
}

}  // namespace

NewFile::NewFile(const std::string& path) {
  const Handle access = H5Pcreate(H5P_FILE_ACCESS);
  checked(H5Pset_fapl_sec2(access));
  // The oldest format whose headers and indexes of chunks all have checksums.
  checked(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
  file_ = H5Fcreate(path.c_str(), H5F_ACC_TRUNC, timeless(H5P_FILE_CREATE), access);
}

Handle NewFile::create_dataset(const std::string& path, const std::vector<hsize_t>& shape,
                               DType dtype) const {
  const std::string group = std::filesystem::path(path).parent_path().relative_path();
  if (!group.empty() && checked(H5Lexists(file_, group.c_str(), H5P_DEFAULT)) == 0)
    checked(H5Gclose(
        checked(H5Gcreate2(file_, group.c_str(), H5P_DEFAULT, timeless(H5P_GROUP_CREATE), H5P_DEFAULT))));
  const auto rank = static_cast<int>(shape.size());
  std::vector<hsize_t> extents = shape;
  std::vector<hsize_t> limits = shape;
  // A chunk is a stretch of a vector, or one picture.
  std::vector<hsize_t> chunk = shape;
  std::fill_n(chunk.begin(), std::max(rank - 2, 1), rank == 1 ? kVectorChunk : 1);
  extents[0] = 0;
  limits[0] = H5S_UNLIMITED;
  const Handle space = H5Screate_simple(rank, extents.data(), limits.data());
  const Handle creation = timeless(H5P_DATASET_CREATE);
  checked(H5Pset_chunk(creation, rank, chunk.data()));
  checked(H5Pset_shuffle(creation));
  checked(H5Pset_deflate(creation, 1));
  checked(H5Pset_fletcher32(creation));
  return H5Dcreate2(file_, path.c_str(), native_type(dtype), space, H5P_DEFAULT, creation, H5P_DEFAULT);
}

void NewFile::append(const std::string& path, const std::vector<hsize_t>& shape, DType dtype,
                     const void* data) {
  Handle& target = datasets_[path];
  if (target < 0) target = create_dataset(path, shape, dtype);
  if (std::ranges::min(shape) == 0) return;
  std::vector<hsize_t> extents(shape.size());
  std::vector<hsize_t> start(shape.size());
  checked(H5Sget_simple_extent_dims(Handle(H5Dget_space(target)), extents.data(), nullptr));
  start[0] = extents[0];
  extents[0] += shape[0];
  checked(H5Dset_extent(target, extents.data()));
  const Handle selection = H5Dget_space(target);
  const Handle memory = H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr);
  checked(H5Sselect_hyperslab(selection, H5S_SELECT_SET, start.data(), nullptr, shape.data(), nullptr));
  checked(H5Dwrite(target, native_type(dtype), memory, selection, H5P_DEFAULT, data));
}

void NewFile::set_attribute(const std::string& name, hid_t type, const void* value) {
  const Handle space = H5Screate(H5S_SCALAR);
  const Handle attribute = H5Acreate2(file_, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT);
  checked(H5Awrite(attribute, type, value));
}

// The text is of varying length, which is the kind that h5py gives as a str.
void NewFile::set_text(const std::string& name, const std::string& text) {
  const auto text_type = [](size_t length) {
    Handle type = H5Tcopy(H5T_C_S1);
    checked(H5Tset_size(type, length));
    checked(H5Tset_strpad(type, kOwnPadding));
    return type;
  };
  const char* letters = text.c_str();
  set_attribute(name, text_type(H5T_VARIABLE), static_cast<const void*>(&letters));
  const std::string checksum = checksum_of(text);
  set_attribute(checksum_name(name), text_type(checksum.size()), checksum.data());
}

std::string NewFile::digest(const std::string& path) {
  checked(H5Fflush(file_, H5F_SCOPE_GLOBAL));
  return OpenDataset(file_, path).digest();
}

void NewFile::finish() {
  checked(H5Fflush(file_, H5F_SCOPE_GLOBAL));
  datasets_.clear();
  // Closing writes too, so the last reference is released where its failure shows.
  const hid_t file = file_;
  checked(H5Iinc_ref(file));
  file_ = Handle();
  checked(H5Fclose(file));
}

}  // namespace isokern::detail::hdf5
