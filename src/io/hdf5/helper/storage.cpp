#include "io/hdf5/helper/storage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "core/text.hpp"
#include "io/events/ecf.hpp"
#include "io/hdf5/helper/objects.hpp"

namespace isokern::detail::hdf5 {
namespace {

/// As a double, since damaged extents overflow an integer.
double product_of(const std::vector<hsize_t>& extents) {
  double product = 1;
  for (const hsize_t extent : extents) product *= static_cast<double>(extent);
  return product;
}

/// ECF decodes to one layout, whatever the dataset says.
void check_ecf_record(hid_t type) {
  constexpr std::array kOffsets = {offsetof(EcfEvent, x), offsetof(EcfEvent, y), offsetof(EcfEvent, p),
                                   offsetof(EcfEvent, t)};
  bool fits = H5Tget_size(type) == sizeof(EcfEvent) && H5Tget_nmembers(type) == std::ssize(kOffsets) &&
              H5Tget_order(type) == H5T_ORDER_LE;
  for (unsigned member = 0; fits && member < kOffsets.size(); ++member)
    fits = std::ranges::count(kOffsets, H5Tget_member_offset(type, member)) > 0;
  if (!fits) throw Failure("its records are not those of ECF");
}

}  // namespace

Storage::Storage(const Handle& dataset, std::vector<hsize_t> shape, std::optional<size_t> item_bytes)
    : dataset_(dataset), shape_(std::move(shape)), item_bytes_(item_bytes) {
  const Handle creation = H5Dget_create_plist(dataset_);
  const H5D_layout_t layout = checked(H5Pget_layout(creation));
  if (layout == H5D_VIRTUAL) throw DatasetFault("is virtual; read the files that it points to, or repack it");
  if (product_of(shape_) > 0) check_filters(creation);
  for (int index = 0; index < checked(H5Pget_external_count(creation)); ++index) {
    std::array<char, 4096> name{};
    checked(H5Pget_external(creation, index, name.size() - 1, name.data(), nullptr, nullptr));
    const std::filesystem::path folder =
        name_from(H5Pget_efile_prefix, Handle(H5Dget_access_plist(dataset_)));
    files_reached.insert(folder / name.data());
    is_in_other_files_ = true;
  }
  if (layout != H5D_CHUNKED) {
    check_stored_bytes(product_of(shape_));
    return;
  }
  chunk_.resize(shape_.size());
  if (checked(H5Pget_chunk(creation, static_cast<int>(chunk_.size()), chunk_.data())) != std::ssize(chunk_) ||
      chunk_.empty() || product_of(chunk_) == 0)
    throw Failure("its chunks do not fit its shape");
  const double bytes = product_of(chunk_) * static_cast<double>(H5Tget_size(Handle(H5Dget_type(dataset_))));
  if (!filters_.empty() && bytes > kMostChunkBytes)
    throw DatasetFault(fmt::format("has compressed chunks of {}, past the limit of {}", format_bytes(bytes),
                                   format_bytes(kMostChunkBytes)));
  chunk_bytes_ = filters_.empty() ? 0 : static_cast<size_t>(bytes);
  check_chunk_count();
  if (!filters_.empty() && filters_.back() == kEcfFilter) check_ecf_record(Handle(H5Dget_type(dataset_)));
}

void Storage::check_filters(hid_t creation) {
  for (int index = 0; index < checked(H5Pget_nfilters(creation)); ++index) {
    std::array<char, 64> name{};
    size_t setting_count = 0;
    unsigned flags = 0;
    filters_.push_back(checked(H5Pget_filter2(creation, index, &flags, &setting_count, nullptr,
                                              name.size() - 1, name.data(), nullptr)));
    if (H5Zfilter_avail(filters_.back()) > 0) continue;
    throw DatasetFault(fmt::format(
        "needs the filter {} {}; set HDF5_PLUGIN_PATH to a folder that has it, or repack the file with gzip",
        filters_.back(), detail::quoted(name.data())));
  }
}

void Storage::check_chunk_count() {
  std::vector<hsize_t> needed(shape_.size());
  std::ranges::transform(shape_, chunk_, needed.begin(),
                         [](hsize_t extent, hsize_t chunk) { return (extent + chunk - 1) / chunk; });
  allow_time_for_index(dataset_);
  hsize_t stored = 0;
  checked(H5Dget_num_chunks(dataset_, Handle(H5Dget_space(dataset_)), &stored));
  if (static_cast<double>(stored) != product_of(needed))
    refuse_rows(static_cast<double>(stored) > product_of(needed));
  if (filters_.empty()) check_stored_bytes(product_of(needed) * product_of(chunk_));
  is_checked_.resize(stored > 0 ? needed[0] : 0);
}

void Storage::check_stored_bytes(double items) const {
  const auto stored = static_cast<double>(H5Dget_storage_size(dataset_));
  const double expected = items * static_cast<double>(item_bytes_.value_or(1));
  if (stored < expected || (stored > expected && item_bytes_ && !is_in_other_files_))
    refuse_rows(stored > expected);
}

void Storage::refuse_rows(bool holds_more) const {
  throw DatasetFault(fmt::format("claims {} rows, but the file {}", shape_.empty() ? 1 : shape_[0],
                                 holds_more ? "holds more" : "does not hold them all"));
}

void Storage::check_rows(hsize_t first, hsize_t count) {
  if (chunk_.empty()) return;
  for (hsize_t band = first / chunk_[0]; band * chunk_[0] < first + count; ++band) {
    if (is_checked_.at(band)) continue;
    std::array<hsize_t, 2> corner = {band * chunk_[0], 0};
    for (; corner[1] < (shape_.size() == 2 ? shape_[1] : 1); corner[1] += chunk_.back())
      check_chunk(corner.data());
    is_checked_[band] = true;
  }
}

void Storage::check_chunk(const hsize_t* corner) const {
  if (filters_.empty()) {
    stored_bytes(corner);
    return;
  }
  const StoredChunk chunk = read_chunk(corner);
  // A filter is skipped only where it would not have saved space.
  if (chunk.skipped_filters != 0 && chunk.bytes.size() < chunk_bytes_) throw Failure("a chunk is too short");
  if (chunk.skipped_filters == 0 && filters_.back() == kEcfFilter) check_ecf_count(chunk.bytes, corner[0]);
}

void Storage::check_ecf_count(const std::string& chunk, hsize_t first_row) const {
  const hsize_t events = ecf_event_count({reinterpret_cast<const uint8_t*>(chunk.data()), chunk.size()});
  if (events > kMostEcfEvents)
    throw DatasetFault(
        fmt::format("has an ECF chunk of {} events, past the limit of {}", events, kMostEcfEvents));
  // Prophesee's writer ends the last chunk with the last row, and HDF5 fills it up.
  const hsize_t rows = std::min(chunk_[0], shape_[0] - first_row);
  if (events != rows && events != chunk_[0]) refuse_rows(events > rows);
}

hsize_t Storage::stored_bytes(const hsize_t* corner) const {
  hsize_t bytes = 0;
  checked(H5Dget_chunk_storage_size(dataset_, corner, &bytes));
  if (bytes == 0) throw Failure("a chunk is missing");
  return bytes;
}

Storage::StoredChunk Storage::read_chunk(const hsize_t* corner) const {
  size_t bytes = stored_bytes(corner);
  if (bytes > 2 * chunk_bytes_ + (1 << 16)) throw Failure("a chunk is too long");
  StoredChunk chunk{std::string(bytes, '\0')};
#if H5_VERSION_GE(2, 0, 0)
  checked(H5Dread_chunk2(dataset_, H5P_DEFAULT, corner, &chunk.skipped_filters, chunk.bytes.data(), &bytes));
#else
  checked(H5Dread_chunk(dataset_, H5P_DEFAULT, corner, &chunk.skipped_filters, chunk.bytes.data()));
#endif
  return chunk;
}

std::string Storage::digest() const {
  if (chunk_.size() != 1 || filters_.empty()) return "";
  std::string digest = std::to_string(shape_[0]);
  for (hsize_t row = 0; row < shape_[0]; row += chunk_[0]) {
    allow_time_for(static_cast<double>(chunk_bytes_));
    digest = checksum_of(digest.append(checksum_of(read_chunk(&row).bytes)));
  }
  return digest;
}

}  // namespace isokern::detail::hdf5
