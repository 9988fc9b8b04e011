#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/file.hpp"
#include "isokern/array.hpp"
#include "isokern/detail/function_ref.hpp"

namespace isokern::detail {

struct NpyElement {
  DType dtype{};
  bool is_big_endian = false;
};

struct NpyField {
  std::string name;
  int64_t offset;
  /// None for padding, text and the like.
  std::optional<NpyElement> element;
};

/// Of an array of elements, or else of records with `fields`.
struct NpyHeader {
  NpyElement element;
  std::vector<NpyField> fields;
  int64_t record_bytes = 0;
  Shape shape;
  bool fortran_order = false;
};

/// Leaves the file at the first element.
NpyHeader read_npy_header(InputFile& file);
/// The same for an array within `file`, of which `read` gives so many more bytes, or fewer at its end.
NpyHeader read_npy_header(const InputFile& file, FunctionRef<std::string(int64_t)> read);

/// A dtype as a header has it, in its quotes.
std::string npy_description(DType dtype);

/// A whole header, of at least `least_bytes`.
std::string format_npy_header(std::string_view description, const Shape& shape, size_t least_bytes = 0,
                              bool fortran_order = false);

}  // namespace isokern::detail
