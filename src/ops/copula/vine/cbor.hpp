#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

namespace isokern::detail {

/// Whether the bytes start with a map of CBOR, as no JSON text does.
bool is_cbor_map(std::string_view bytes);

/// Reads the kinds of items that vinecopulib writes, and takes NaN for null as its JSON does. nlohmann's own
/// reader has no limit to its depth. Throws FormatError.
nlohmann::json parse_cbor(std::string_view bytes);

}  // namespace isokern::detail
