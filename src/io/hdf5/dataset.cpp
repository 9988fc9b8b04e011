#include "io/hdf5/dataset.hpp"

#include <fmt/format.h>

#include <array>

#include "core/text.hpp"
#include "isokern/detail/portability.hpp"

namespace isokern::detail::hdf5 {
namespace {

constexpr size_t kCacheBytes = 16 << 20;
constexpr size_t kMostRecordBytes = 1 << 10;

}  // namespace

std::optional<DType> dtype_for(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  const size_t bytes = H5Tget_size(type);
  if (kind == H5T_FLOAT) return bytes <= 4 ? DType::float32 : DType::float64;
  // h5py stores a bool as an enumeration.
  if (kind != H5T_INTEGER && kind != H5T_ENUM) return {};
  if (bytes == 0 || bytes > 8) return {};
  const int width = highest_bit(2 * static_cast<int64_t>(bytes) - 1);
  return static_cast<DType>(static_cast<int>(DType::int8) + 2 * width +
                            (H5Tget_sign(type) == H5T_SGN_NONE ? 1 : 0));
}

Dataset::Dataset(const InputFile& file, hid_t parent, const std::string& path) : file_(&file), path_(path) {
  const Handle access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_chunk_cache(access, 521, kCacheBytes, 1);
  dataset_ = H5Dopen2(parent, path.c_str(), access);
  if (dataset_ < 0) refuse(fmt::format("cannot be opened: {}", last_error()));
  type_ = H5Dget_type(dataset_);
  const Handle space = H5Dget_space(dataset_);
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = H5Sget_simple_extent_dims(space, extents.data(), nullptr);
  if (rank < 0 || std::ranges::max(extents) > INT64_MAX / kMostRecordBytes ||
      H5Tget_size(type_) > kMostRecordBytes)
    refuse("is damaged");
  shape_.assign(extents.begin(), extents.begin() + rank);
  if (rank > 0 && shape_[0] > 0) check_storage();
}

void Dataset::check_storage() {
  const Handle creation = H5Dget_create_plist(dataset_);
  for (int index = 0; index < H5Pget_nfilters(creation); ++index) {
    std::array<char, 64> name{};
    size_t setting_count = 0;
    unsigned flags = 0;
    const H5Z_filter_t id = H5Pget_filter2(creation, index, &flags, &setting_count, nullptr, name.size() - 1,
                                           name.data(), nullptr);
    if (H5Zfilter_avail(id) > 0) continue;
    refuse(fmt::format(
        "needs the filter {} {}; set HDF5_PLUGIN_PATH to a folder that has it, or repack the file with gzip",
        id, detail::quoted(name.data())));
  }
  if (H5Pget_layout(creation) == H5D_VIRTUAL)
    refuse("is virtual; read the files that it points to, or repack it");
  // HDF5 reads what was never written as zeros, of which a small file could claim any number.
  std::array<hsize_t, H5S_MAX_RANK> chunk{};
  if (H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, H5S_MAX_RANK, chunk.data()) > 0 &&
      chunk[0] > 0) {
    const Handle space = H5Dget_space(dataset_);
    chunk_bytes_ = H5Tget_size(type_) * chunk[0] * std::max<hsize_t>(chunk[1], 1);
    // HDF5 takes kilobytes of memory for each chunk that a read touches.
    most_rows_ = static_cast<int64_t>(std::min<hsize_t>(chunk[0], most_rows_)) * 512;
    hsize_t stored = 0;
    if (H5Dget_num_chunks(dataset_, space, &stored) >= 0 && stored > (shape_[0] - 1) / chunk[0]) return;
  } else if (H5Dget_storage_size(dataset_) >= static_cast<hsize_t>(shape_[0])) {
    return;
  }
  refuse(fmt::format("claims {} rows, but the file does not hold them all", shape_[0]));
}

Array Dataset::read(int64_t first, int64_t rows, hid_t memory_type) const {
  std::vector<hsize_t> extents(shape_.begin(), shape_.end());
  std::vector<hsize_t> start(shape_.size());
  const Handle selection = H5Dget_space(dataset_);
  if (!shape_.empty()) {
    extents[0] = rows;
    start[0] = first;
    H5Sselect_hyperslab(selection, H5S_SELECT_SET, start.data(), nullptr, extents.data(), nullptr);
  }
  const Handle memory = H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr);
  Array bytes = Array::empty({H5Sget_select_npoints(memory) * static_cast<int64_t>(H5Tget_size(memory_type))},
                             DType::uint8);
  current_chunk_bytes = chunk_bytes_;
  if (H5Dread(dataset_, memory_type, memory, selection, H5P_DEFAULT, bytes.raw_data()) < 0)
    refuse(fmt::format("cannot be read from row {} on: {}", first, last_error()));
  return bytes;
}

void Dataset::refuse(std::string_view problem) const {
  file_->refuse(fmt::format("has a dataset {} that {}", detail::quoted(path_), problem));
}

}  // namespace isokern::detail::hdf5
