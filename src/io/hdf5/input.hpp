#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/file.hpp"
#include "io/hdf5/helpers.hpp"
#include "isokern/array.hpp"

namespace isokern::detail::hdf5 {

struct Object {
  enum class Kind : uint8_t { none, group, dataset };

  Kind kind = Kind::none;
  /// Of a dataset.
  int64_t elements = 0;
};

/// Part of a record, as it is stored.
struct Member {
  std::string name;
  /// None unless it is a plain number.
  std::optional<DType> dtype;
  int64_t offset;
  bool is_big_endian;
};

/// A dataset that is known to be whole and readable.
struct Dataset {
  std::string path;
  Shape shape;
  /// None unless it holds plain numbers.
  std::optional<DType> dtype;
  /// None unless it holds records.
  std::vector<Member> members;
  /// Of a number or a record that has been read.
  int64_t item_bytes;
  /// 0 without chunks.
  int64_t chunk_rows;
  /// Changes when the file that holds it or links to it does. None if that cannot be relied on.
  std::optional<std::string> version;
};

/// An HDF5 file that any thread may read, in a forked child too. Faults are refused in the name of `file`.
class Input {
 public:
  Input(const InputFile& file, const std::filesystem::path& path);
  ~Input();
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  Object object(const std::string& path) const;
  std::vector<std::string> names_in(const std::string& group) const;
  /// The path, name and text of each of these attributes that exists. One or two numbers are written out, and
  /// all else is empty.
  std::vector<std::array<std::string, 3>> texts(const std::vector<std::string>& paths,
                                                const std::vector<std::string>& names) const;
  /// One of the root.
  std::optional<std::string> text(const std::string& name) const;
  Dataset dataset(const std::string& path) const;
  /// Of a dataset's shape and compressed chunks, which takes far less time than reading it.
  std::string digest(const Dataset& dataset) const;

  /// How many rows of these vectors or matrices of four columns can be read at once.
  static int64_t most_rows(std::span<const Dataset> datasets);
  /// Lends the same rows of each dataset to `use`.
  void read(std::span<const Dataset> datasets, int64_t first, int64_t rows,
            FunctionRef<void(std::span<const uint8_t* const>)> use) const;

  [[noreturn]] void refuse(std::string_view problem) const { file_->refuse(problem); }
  [[noreturn]] void refuse(const Dataset& dataset, std::string_view problem) const;

 private:
  /// Gives the result to `use`, with the memory that rows are read into.
  void ask(const Message& request, FunctionRef<void(Message&, const uint8_t*)> use) const;
  Message ask(const Message& request) const;
  Message try_to_ask(Helper& helper, const Message& request) const;

  const InputFile* file_;
  std::string path_;
  std::string folder_;
  uint64_t number_;
  /// Of the file as it was first opened.
  Message version_;
};

}  // namespace isokern::detail::hdf5
