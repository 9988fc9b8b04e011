#include "io/npy_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <regex>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr int64_t kLongestHeader = 10'000;  // NumPy's own limit.
constexpr int64_t kLongestRecord = 1 << 20;

std::string read_header(const InputFile& file, FunctionRef<std::string(int64_t)> read) {
  const std::string start = read(kMagic.size() + 2);
  if (start.starts_with("PK")) file.refuse("is a zip or .npz archive; extract the .npy file from it");
  if (!start.starts_with(kMagic)) file.refuse(start.empty() ? "is empty" : "is not a NumPy .npy file");
  if (start.size() < kMagic.size() + 2) file.refuse("is cut off in its header");
  const int version = static_cast<uint8_t>(start[kMagic.size()]);
  if (version < 1 || version > 3) file.refuse(fmt::format("has the unknown .npy version {}", version));
  uint32_t length = 0;
  const int64_t length_bytes = version == 1 ? 2 : 4;
  const std::string stored = read(length_bytes);
  stored.copy(reinterpret_cast<char*>(&length), sizeof(length));
  if (std::ssize(stored) < length_bytes) file.refuse("is cut off in its header");
  if (length > kLongestHeader)
    file.refuse(fmt::format("has a header of {} bytes; the limit is {}", length, kLongestHeader));
  std::string header = read(length);
  if (header.size() < length) file.refuse("is cut off in its header");
  return header;
}

/// What `value` captures where it follows `key` in the header's dictionary.
std::string entry(const InputFile& file, const std::string& header, std::string_view key,
                  std::string_view value) {
  std::smatch match;
  if (!std::regex_search(header, match, std::regex(fmt::format(R"(['"]{}['"]:{})", key, value)))) {
    file.refuse(fmt::format("has a damaged header, with no valid {}", key));
  }
  return match[1];
}

std::optional<NpyElement> element_of(std::string_view code) {
  const bool is_big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const auto dtype = find_dtype([&](const DTypeInfo& row) { return row.numpy_code == code; });
  if (!dtype || code.empty()) return {};
  return NpyElement{*dtype, is_big_endian};
}

void parse_fields(const InputFile& file, const std::string& text, NpyHeader& header) {
  static const std::regex field(
      R"(\(['"]([^'"]{0,200})['"],['"]([<>|=]?([a-zA-Z])([0-9]{1,5})(?:\[\w{1,9}\])?)['"](?:,\(([0-9]{1,5}),\))?\),?)");
  auto next = text.begin() + static_cast<int64_t>(text.find('[')) + 1;
  for (std::smatch match;
       std::regex_search(next, text.end(), match, field, std::regex_constants::match_continuous);
       next = match[0].second) {
    header.fields.push_back(
        {match.str(1), header.record_bytes, match[5].matched ? std::nullopt : element_of(match.str(2))});
    header.record_bytes += std::stoll(match.str(4)) * (match.str(3) == "U" ? 4 : 1) *
                           (match[5].matched ? std::stoi(match.str(5)) : 1);
  }
  if (header.fields.empty() || next == text.end() || *next != ']' || header.record_bytes > kLongestRecord)
    file.refuse(
        fmt::format("holds records whose field {} is an object, a matrix or nested, or that are too long",
                    header.fields.size()));
}

Shape parse_shape(const InputFile& file, const std::string& header) {
  Shape shape;
  const std::string extents = entry(file, header, "shape", R"(\(([0-9,L]{0,700})\))");
  for (size_t start = 0; start < extents.size();) {
    const size_t end = std::min(extents.find(',', start), extents.size());
    std::string_view digits = std::string_view(extents).substr(start, end - start);
    if (digits.ends_with('L')) digits.remove_suffix(1);  // As Python 2 wrote long integers.
    const auto extent = parse_integer(digits);
    if (!extent) file.refuse("has a damaged header, with no valid shape");
    shape.push_back(*extent);
    start = end + 1;
  }
  return shape;
}

}  // namespace

NpyHeader read_npy_header(InputFile& file) {
  return read_npy_header(file, [&](int64_t bytes) { return file.read_text(bytes); });
}

NpyHeader read_npy_header(const InputFile& file, FunctionRef<std::string(int64_t)> read) {
  std::string text = read_header(file, read);
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n' || letter == '\t'; });
  NpyHeader header;
  // Repeats are bounded because std::regex recurses for each character.
  const std::string type = entry(file, text, "descr", R"((\[|['"][^'"]{1,32}['"]))");
  if (type == "[") {
    parse_fields(file, text, header);
  } else {
    const std::string code = type.substr(1, type.size() - 2);
    const std::optional<NpyElement> element = element_of(code);
    if (!element) {
      file.refuse(fmt::format(
          "holds the dtype {}; only bool, integers, and real or complex floats of 32 or 64 bits can be read",
          detail::quoted(code.substr(code.find_first_of("<>|=") == 0 ? 1 : 0))));
    }
    header.element = *element;
  }
  header.fortran_order = entry(file, text, "fortran_order", "(True|False)") == "True";
  header.shape = parse_shape(file, text);
  return header;
}

std::string npy_description(DType dtype) {
  const std::string_view code = info_of(dtype).numpy_code;
  if (code.empty())
    throw InvalidArgument(fmt::format("a .npy file cannot hold {}; convert to float32", dtype_name(dtype)));
  return fmt::format("'{}{}'", itemsize(dtype) == 1 ? '|' : '<', code);
}

std::string format_npy_header(std::string_view description, const Shape& shape, size_t least_bytes,
                              bool fortran_order) {
  constexpr size_t kBeforeText = kMagic.size() + 4;
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}", description,
                                 fortran_order ? "True" : "False", format_shape(shape));
  text.resize(std::max((kBeforeText + text.size()) / 64 * 64 + 64, least_bytes) - kBeforeText - 1, ' ');
  text.push_back('\n');
  return std::string(kMagic) + '\1' + '\0' + static_cast<char>(text.size()) +
         static_cast<char>(text.size() >> 8) + text;
}

}  // namespace isokern::detail
