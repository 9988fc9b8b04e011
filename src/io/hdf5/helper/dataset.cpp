#include "io/hdf5/helper/dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "io/hdf5/helper/objects.hpp"

namespace isokern::detail::hdf5 {
namespace {

constexpr size_t kCacheBytes = 16 << 20;

/// Whether a type is the machine's own, but for the order of its bytes.
bool is_standard(hid_t type, DType dtype) {
  const Handle number = H5Tget_class(type) == H5T_ENUM ? H5Tget_super(type) : H5Tcopy(type);
  const Handle standard = H5Tcopy(native_type(dtype));
  checked(H5Tset_order(standard, checked(H5Tget_order(number))));
  return checked(H5Tequal(number, standard)) > 0;
}

/// The dtype that holds a number of this type, if it is one.
std::optional<DType> dtype_for(hid_t type) {
  const H5T_class_t kind = checked(H5Tget_class(type));
  const size_t bytes = H5Tget_size(type);
  if (kind == H5T_FLOAT) return bytes <= 4 ? DType::float32 : DType::float64;
  // h5py stores a bool as an enumeration.
  if ((kind != H5T_INTEGER && kind != H5T_ENUM) || bytes == 0 || bytes > 8) return {};
  const bool is_unsigned = checked(H5Tget_sign(type)) == H5T_SGN_NONE;
  return dtype_holding(is_unsigned ? DTypeKind::unsigned_integer : DTypeKind::signed_integer,
                       static_cast<int64_t>(bytes));
}

std::string member_name(hid_t type, int member) {
  const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(type, member), H5free_memory);
  if (!name) throw Failure();
  return name.get();
}

int member_count(hid_t type) {
  return H5Tget_class(type) == H5T_COMPOUND ? checked(H5Tget_nmembers(type)) : 0;
}

/// Whether all of a value is in the dataset, rather than elsewhere in the file.
bool is_in_place(hid_t type) {
  const H5T_class_t kind = checked(H5Tget_class(type));
  if (kind == H5T_ARRAY) return is_in_place(Handle(H5Tget_super(type)));
  for (int member = 0; member < member_count(type); ++member) {
    if (!is_in_place(Handle(H5Tget_member_type(type, member)))) return false;
  }
  return kind != H5T_VLEN && kind != H5T_REFERENCE && checked(H5Tis_variable_str(type)) == 0;
}

/// Numbers of an unusual form are damage, unless they are half or long floats, or packed on purpose.
void check_form(hid_t dataset, hid_t type, DType dtype) {
  const bool is_other_float =
      H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) != 4 && H5Tget_size(type) != 8;
  unsigned flags = 0;
  if (is_other_float || is_standard(type, dtype) ||
      H5Pget_filter_by_id2(Handle(H5Dget_create_plist(dataset)), H5Z_FILTER_NBIT, &flags, nullptr, nullptr, 0,
                           nullptr, nullptr) >= 0)
    return;
  throw DatasetFault("has numbers of a damaged or unusual form");
}

/// Records are read as they are stored, which spares HDF5's slow conversion of members.
Handle memory_type_for(hid_t dataset, hid_t type) {
  const size_t bytes = H5Tget_size(type);
  if (bytes > kMostRecordBytes)
    throw DatasetFault(
        fmt::format("has records of {} bytes, past the limit of {}", bytes, format_bytes(kMostRecordBytes)));
  if (const std::optional<DType> dtype = dtype_for(type)) {
    check_form(dataset, type, *dtype);
    return H5Tcopy(native_type(*dtype));
  }
  if (member_count(type) == 0 || is_in_place(type)) return H5Tcopy(type);
  Handle kept = H5Tcreate(H5T_COMPOUND, bytes);
  for (int member = 0; member < member_count(type); ++member) {
    const Handle part = H5Tget_member_type(type, member);
    if (is_in_place(part))
      checked(H5Tinsert(kept, member_name(type, member).c_str(), H5Tget_member_offset(type, member), part));
  }
  return kept;
}

Handle open_dataset(hid_t file, const std::string& path) {
  const Handle access = H5Pcreate(H5P_DATASET_ACCESS);
  checked(H5Pset_chunk_cache(access, 521, kCacheBytes, 0));
  return H5Dopen2(file, path.c_str(), access);
}

std::vector<hsize_t> shape_of(hid_t dataset) {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  std::array<hsize_t, H5S_MAX_RANK> limits{};
  const int rank =
      checked(H5Sget_simple_extent_dims(Handle(H5Dget_space(dataset)), extents.data(), limits.data()));
  if (std::ranges::max(extents) > INT64_MAX / kMostRecordBytes ||
      !std::ranges::equal(extents, limits, std::less_equal()))
    throw Failure("its shape is impossible");
  return {extents.begin(), extents.begin() + rank};
}

template <class Value>
Message or_null(const std::optional<Value>& value) {
  return value ? Message(*value) : Message();
}

}  // namespace

OpenDataset::OpenDataset(hid_t file, const std::string& path)
    : dataset_(open_dataset(file, path)),
      type_(H5Dget_type(dataset_)),
      shape_(shape_of(dataset_)),
      memory_type_(memory_type_for(dataset_, type_)),
      storage_(dataset_, shape_, is_in_place(type_) ? std::optional(H5Tget_size(type_)) : std::nullopt) {}

Message OpenDataset::describe() const {
  Message members = Message::array();
  for (int member = 0; member < member_count(type_); ++member) {
    const Handle part = H5Tget_member_type(type_, member);
    const std::optional<DType> dtype = dtype_for(part);
    const bool is_plain = dtype && is_standard(part, *dtype);
    members.push_back({{"name", member_name(type_, member)},
                       {"dtype", is_plain ? or_null(dtype) : Message()},
                       {"offset", H5Tget_member_offset(type_, member)},
                       {"is_big_endian", is_plain && H5Tget_order(part) == H5T_ORDER_BE}});
  }
  const std::optional<std::string> version = version_of(dataset_).settled;
  const bool is_known = version && !storage_.is_in_other_files();
  return {{"shape", shape_},
          {"dtype", or_null(dtype_for(type_))},
          {"members", members},
          {"item_bytes", H5Tget_size(memory_type_)},
          {"chunk_rows", storage_.chunk_rows()},
          {"version", is_known ? Message(*version + name_from(H5Iget_name, dataset_)) : Message()}};
}

void OpenDataset::read(hsize_t first, hsize_t rows, std::span<uint8_t> destination) try {
  // A row of a matrix may lie in four chunks, and a read reaches into the next four.
  const size_t touched_bytes = destination.size() + 8 * storage_.chunk_bytes();
  allow_time_for(static_cast<double>(touched_bytes));
  allow_memory_for(touched_bytes);
  std::vector<hsize_t> extents = shape_;
  const Handle selection = H5Dget_space(dataset_);
  if (!shape_.empty()) {
    std::vector<hsize_t> start(shape_.size());
    extents[0] = rows;
    start[0] = first;
    checked(H5Sselect_hyperslab(selection, H5S_SELECT_SET, start.data(), nullptr, extents.data(), nullptr));
  }
  const Handle memory = H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr);
  if (checked(H5Sget_select_npoints(memory)) * H5Tget_size(memory_type_) > destination.size())
    throw Failure("its rows are too long");
  storage_.check_rows(first, rows);
  current_chunk_bytes = storage_.chunk_bytes();
  checked(H5Dread(dataset_, memory_type_, memory, selection, H5P_DEFAULT, destination.data()));
} catch (const Failure& failure) {
  throw DatasetFault(fmt::format("cannot be read from row {} on: {}", first, failure.what()));
}

}  // namespace isokern::detail::hdf5
