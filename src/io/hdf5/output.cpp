#include "io/hdf5/output.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "io/file.hpp"
#include "io/hdf5/library.hpp"
#include "isokern/detail/threads.hpp"

namespace isokern::detail {

using hdf5::Access;
using hdf5::Handle;

struct Hdf5Output::State {
  explicit State(const std::filesystem::path& path) : output(path) {}

  template <class Status>
  Status checked(Status status) const {
    if (status < 0) output.fail(hdf5::last_error());
    return status;
  }

  Handle create(const std::string& name, const Array& part) const {
    constexpr hsize_t kVectorChunk = 1 << 16;
    std::vector<hsize_t> extents(part.shape().begin(), part.shape().end());
    std::vector<hsize_t> limits = extents;
    // A chunk is a stretch of a vector, or one picture.
    std::vector<hsize_t> chunk = extents;
    std::fill_n(chunk.begin(), std::max(part.rank() - 2, 1), part.rank() == 1 ? kVectorChunk : 1);
    extents[0] = 0;
    limits[0] = H5S_UNLIMITED;
    const Handle space = checked(H5Screate_simple(part.rank(), extents.data(), limits.data()));
    const Handle links = checked(H5Pcreate(H5P_LINK_CREATE));
    const Handle creation = checked(H5Pcreate(H5P_DATASET_CREATE));
    checked(H5Pset_create_intermediate_group(links, 1));
    checked(H5Pset_chunk(creation, part.rank(), chunk.data()));
    checked(H5Pset_shuffle(creation));
    checked(H5Pset_deflate(creation, 1));
    // Without times of creation, the same data gives the same file.
    checked(H5Pset_obj_track_times(creation, false));
    return checked(
        H5Dcreate2(file, name.c_str(), hdf5::native_type(part.dtype()), space, links, creation, H5P_DEFAULT));
  }

  OutputFile output;
  Handle file;
  std::map<std::string, Handle> datasets;
};

Hdf5Output::Hdf5Output(const std::filesystem::path& path) : state_(std::make_unique<State>(path)) {
  const Access access;
  state_->file = state_->checked(
      H5Fcreate(state_->output.temporary_path().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
}

Hdf5Output::~Hdf5Output() = default;

void Hdf5Output::append(const std::string& dataset, const Array& part) {
  InterruptScope::poll();
  const Array host = part.to(Device()).contiguous();
  const Access access;
  Handle& target = state_->datasets[dataset];
  if (target < 0) target = state_->create(dataset, host);
  if (host.size() == 0) return;
  const std::vector<hsize_t> counts(host.shape().begin(), host.shape().end());
  std::vector<hsize_t> extents(counts.size());
  std::vector<hsize_t> start(counts.size());
  state_->checked(H5Sget_simple_extent_dims(Handle(H5Dget_space(target)), extents.data(), nullptr));
  start[0] = extents[0];
  extents[0] += counts[0];
  state_->checked(H5Dset_extent(target, extents.data()));
  const Handle selection = state_->checked(H5Dget_space(target));
  const Handle memory = state_->checked(H5Screate_simple(host.rank(), counts.data(), nullptr));
  state_->checked(
      H5Sselect_hyperslab(selection, H5S_SELECT_SET, start.data(), nullptr, counts.data(), nullptr));
  state_->checked(
      H5Dwrite(target, hdf5::native_type(host.dtype()), memory, selection, H5P_DEFAULT, host.raw_data()));
}

void Hdf5Output::set_attribute(const char* name, const std::string& text) {
  const Access access;
  const Handle type = state_->checked(H5Tcopy(H5T_C_S1));
  state_->checked(H5Tset_size(type, H5T_VARIABLE));
  const Handle space = state_->checked(H5Screate(H5S_SCALAR));
  const Handle attribute =
      state_->checked(H5Acreate2(state_->file, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
  const char* letters = text.c_str();
  state_->checked(H5Awrite(attribute, type, static_cast<const void*>(&letters)));
}

void Hdf5Output::commit() {
  const Access access;
  state_->checked(H5Fflush(state_->file, H5F_SCOPE_GLOBAL));
  state_->datasets.clear();
  state_->file = Handle();
  state_->output.commit();
}

}  // namespace isokern::detail
