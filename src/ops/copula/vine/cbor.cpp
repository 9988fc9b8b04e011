#include "ops/copula/vine/cbor.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstdint>

#include "core/json_depth.hpp"
#include "isokern/detail/portability.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

enum class CborType : uint8_t { natural, negative, bytes, text, array, map, tag, simple };

class CborReader {
 public:
  explicit CborReader(std::string_view bytes) : bytes_(bytes) {}

  nlohmann::json document() {
    nlohmann::json root = item(0);
    if (next_ != bytes_.size()) refuse();
    return root;
  }

 private:
  [[noreturn]] void refuse() const {
    throw FormatError(
        fmt::format("the model is neither JSON nor CBOR: it breaks off or goes wrong at byte {}", next_));
  }

  std::string_view take(uint64_t count) {
    if (count > bytes_.size() - next_) refuse();
    next_ += count;
    return bytes_.substr(next_ - count, count);
  }

  uint64_t argument(unsigned code) {
    if (code < 24) return code;
    if (code > 27) refuse();
    uint64_t value = 0;
    for (const char byte : take(1U << (code - 24))) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }

  nlohmann::json simple(unsigned code, uint64_t bits) const {
    if (code == 20 || code == 21) return code == 21;
    // Half precision serves only for NaN and the infinities.
    if (code == 22 || (code == 25 && (bits & 0x7C00) == 0x7C00)) return nullptr;
    if (code != 26 && code != 27) refuse();
    const double number = code == 26 ? bit_cast<float>(static_cast<uint32_t>(bits)) : bit_cast<double>(bits);
    return std::isfinite(number) ? nlohmann::json(number) : nlohmann::json();
  }

  nlohmann::json item(int depth) {
    if (depth > kDeepestJson)
      throw FormatError(fmt::format("the model nests past the limit of {} levels", kDeepestJson));
    const auto head = static_cast<uint8_t>(take(1)[0]);
    const uint64_t value = argument(head & 31U);
    nlohmann::json items;
    switch (static_cast<CborType>(head >> 5)) {
      case CborType::natural: return value;
      case CborType::negative: return -1 - static_cast<double>(value);
      case CborType::text: return std::string(take(value));
      case CborType::simple: return simple(head & 31U, value);
      case CborType::array:
        items = nlohmann::json::array();
        for (uint64_t k = 0; k < value; ++k) items.push_back(item(depth + 1));
        return items;
      case CborType::map:
        items = nlohmann::json::object();
        for (uint64_t k = 0; k < value; ++k) {
          const nlohmann::json key = item(depth + 1);
          if (!key.is_string()) refuse();
          items[key.get<std::string>()] = item(depth + 1);
        }
        return items;
      default: refuse();
    }
  }

  std::string_view bytes_;
  size_t next_ = 0;
};

}  // namespace

bool is_cbor_map(std::string_view bytes) {
  return !bytes.empty() && static_cast<CborType>(static_cast<uint8_t>(bytes[0]) >> 5) == CborType::map;
}

nlohmann::json parse_cbor(std::string_view bytes) { return CborReader(bytes).document(); }

}  // namespace isokern::detail
