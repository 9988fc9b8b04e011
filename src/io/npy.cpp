#include "io/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <regex>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"
#include "isokern/npy.hpp"

namespace isokern::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr int64_t kLongestHeader = 10'000;  // NumPy's own limit.

// In the order of DType.
constexpr std::array<std::string_view, 11> kTypeCodes = {"b1", "i1", "u1", "i2", "u2", "i4",
                                                         "u4", "i8", "u8", "f4", "f8"};

std::string read_header(InputFile& file) {
  const std::string start = file.read_text(kMagic.size() + 2);
  if (start.starts_with("PK")) file.refuse("is a zip or .npz archive; extract the .npy file from it");
  if (!start.starts_with(kMagic)) file.refuse(start.empty() ? "is empty" : "is not a NumPy .npy file");
  if (start.size() < kMagic.size() + 2) file.refuse("is cut off in its header");
  const int version = static_cast<uint8_t>(start[kMagic.size()]);
  if (version < 1 || version > 3) file.refuse(fmt::format("has the unknown .npy version {}", version));
  uint32_t length = 0;
  const int64_t length_bytes = version == 1 ? 2 : 4;
  if (file.read(&length, length_bytes) < length_bytes) file.refuse("is cut off in its header");
  if (length > kLongestHeader)
    file.refuse(fmt::format("has a header of {} bytes; the limit is {}", length, kLongestHeader));
  std::string header = file.read_text(length);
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

template <class T>
void reverse_bytes(void* data, int64_t count) {
  auto* bytes = static_cast<unsigned char*>(data);
  for (int64_t i = 0; i < count; ++i, bytes += sizeof(T)) std::reverse(bytes, bytes + sizeof(T));
}

}  // namespace

NpyReader::NpyReader(const std::filesystem::path& path) : file_(path) {
  parse_header(read_header(file_));
  try {
    size_ = checked_size(shape_, dtype_);
  } catch (const Error& error) {
    file_.refuse(fmt::format("has a damaged header: {}", error.what()));
  }
  const int64_t present = file_.size() - file_.position();
  if (present < size_ * itemsize(dtype_)) {
    file_.refuse(fmt::format("is cut off: its shape {} needs {} bytes of data and it has {}",
                             format_shape(shape_), size_ * itemsize(dtype_), present));
  }
}

void NpyReader::parse_header(std::string_view padded) {
  std::string header(padded);
  std::erase_if(header, [](char letter) { return letter == ' ' || letter == '\n' || letter == '\t'; });

  // Repeats are bounded because std::regex recurses for each character.
  const std::string type = entry(file_, header, "descr", R"((\[|['"][^'"]{1,32}['"]))");
  if (type == "[") file_.refuse("holds records with named fields; save one plain array");
  std::string_view code = std::string_view(type).substr(1, type.size() - 2);
  big_endian_ = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const auto* found = std::ranges::find(kTypeCodes, code);
  if (found == kTypeCodes.end()) {
    file_.refuse(fmt::format("holds the dtype {}; only bool, integers, float32 and float64 can be read",
                             detail::quoted(code)));
  }
  dtype_ = static_cast<DType>(found - kTypeCodes.begin());
  fortran_order_ = entry(file_, header, "fortran_order", "(True|False)") == "True";

  const std::string extents = entry(file_, header, "shape", R"(\(([0-9,L]{0,700})\))");
  for (size_t start = 0; start < extents.size();) {
    const size_t end = std::min(extents.find(',', start), extents.size());
    std::string_view digits = std::string_view(extents).substr(start, end - start);
    if (digits.ends_with('L')) digits.remove_suffix(1);  // As Python 2 wrote long integers.
    const auto extent = parse_integer(digits);
    if (!extent) file_.refuse("has a damaged header, with no valid shape");
    shape_.push_back(*extent);
    start = end + 1;
  }
}

Array NpyReader::read(int64_t count) {
  constexpr int64_t kStep = 1 << 23;
  Array elements = Array::empty({count}, dtype_);
  for (int64_t first = 0; first < count; first += kStep) {
    InterruptScope::poll();
    const Array part = elements.slice(first, std::min(first + kStep, count));
    if (file_.read(part.raw_data(), part.size_bytes()) < part.size_bytes())
      file_.refuse("was cut off while it was read");
    if (big_endian_) visit_dtype(dtype_, [&]<class T>(T) { reverse_bytes<T>(part.raw_data(), part.size()); });
  }
  return elements;
}

Array NpyReader::read_all() {
  const Array elements = read(size_);
  if (is_c_order()) return elements.reshape(shape_);
  Shape strides(shape_.size(), 1);
  for (size_t axis = 1; axis < shape_.size(); ++axis) strides[axis] = strides[axis - 1] * shape_[axis - 1];
  return Array::wrap(elements.raw_data(), shape_, dtype_, {}, strides, std::make_shared<Array>(elements))
      .contiguous();
}

NpyWriter::NpyWriter(const std::filesystem::path& path, const Shape& shape, DType dtype) : file_(path) {
  constexpr size_t kBeforeText = kMagic.size() + 4;
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                                 itemsize(dtype) == 1 ? '|' : '<', kTypeCodes.at(static_cast<size_t>(dtype)),
                                 format_shape(shape));
  text.append(63 - (kBeforeText + text.size()) % 64, ' ').push_back('\n');
  const std::array<uint16_t, 2> version_and_length = {1, static_cast<uint16_t>(text.size())};
  file_.write(kMagic.data(), kMagic.size());
  file_.write(version_and_length.data(), sizeof(version_and_length));
  file_.write(text.data(), std::ssize(text));
}

void NpyWriter::write(const Array& part) {
  const Array host = part.to(Device()).contiguous();
  file_.write(host.raw_data(), host.size_bytes());
}

}  // namespace isokern::detail

namespace isokern {

Array load_npy(const std::filesystem::path& path) { return detail::NpyReader(path).read_all(); }

void save_npy(const std::filesystem::path& path, const Array& array) {
  detail::NpyWriter writer(path, array.shape(), array.dtype());
  writer.write(array);
  writer.commit();
}

}  // namespace isokern
