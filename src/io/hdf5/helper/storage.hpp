#pragma once

#include <vector>

#include "io/hdf5/helper/library.hpp"

namespace isokern::detail::hdf5 {

/// Something is wrong with a dataset. The text follows "has a dataset that".
class DatasetFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// How a dataset's bytes lie in its file. HDF5 reads what it cannot find as zeros, and believes most sizes,
/// so this checks them against each other.
class Storage {
 public:
  /// `item_bytes` is unknown for items that point elsewhere in the file.
  Storage(const Handle& dataset, std::vector<hsize_t> shape, std::optional<size_t> item_bytes);

  /// 0 without chunks.
  hsize_t chunk_rows() const { return chunk_.empty() ? 0 : chunk_[0]; }
  /// What a chunk decodes to; 0 without filters.
  size_t chunk_bytes() const { return chunk_bytes_; }
  bool is_in_other_files() const { return is_in_other_files_; }

  /// For a vector or a matrix.
  void check_rows(hsize_t first, hsize_t count);

  /// Of a vector's length and its chunks as they are stored; empty for anything else.
  std::string digest() const;

 private:
  struct StoredChunk {
    std::string bytes;
    uint32_t skipped_filters = 0;
  };

  void check_filters(hid_t creation);
  void check_chunk_count();
  void check_stored_bytes(double items) const;
  void check_chunk(const hsize_t* corner) const;
  void check_ecf_count(const std::string& chunk, hsize_t first_row) const;
  hsize_t stored_bytes(const hsize_t* corner) const;
  StoredChunk read_chunk(const hsize_t* corner) const;
  [[noreturn]] void refuse_rows(bool holds_more) const;

  Handle dataset_;
  std::vector<hsize_t> shape_;
  std::optional<size_t> item_bytes_;
  std::vector<H5Z_filter_t> filters_;
  std::vector<hsize_t> chunk_;
  size_t chunk_bytes_ = 0;
  bool is_in_other_files_ = false;
  /// For each row of chunks.
  std::vector<bool> is_checked_;
};

}  // namespace isokern::detail::hdf5
