#include "isokern/dtype.hpp"

#include <array>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern {
namespace {

constexpr std::array<std::string_view, 13> kNames = {"bool",    "int8",      "uint8",     "int16",  "uint16",
                                                     "int32",   "uint32",    "int64",     "uint64", "float32",
                                                     "float64", "complex64", "complex128"};

}  // namespace

std::string_view dtype_name(DType dtype) { return kNames.at(static_cast<size_t>(dtype)); }

DType parse_dtype(std::string_view name) { return detail::parse_choice<DType>("dtype", name, kNames); }

int64_t itemsize(DType dtype) {
  if (detail::is_complex(dtype)) return 2 * itemsize(detail::part_dtype(dtype));
  return detail::visit_dtype(dtype, [](auto value) { return int64_t{sizeof(value)}; });
}

void detail::refuse_complex(DType dtype) {
  throw InvalidArgument("the dtype " + std::string(dtype_name(dtype)) +
                        " is only for signals; take the real or the imaginary parts");
}

}  // namespace isokern
