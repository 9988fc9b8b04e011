#include "io/hdf5/helper/library.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace isokern::detail::hdf5 {
namespace {

std::string last_error() {
  std::string cause = "HDF5 gave no reason";
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  // A failed system call is told with its time, its addresses and more.
  constexpr std::string_view kLead = "error message = '";
  if (const size_t lead = cause.find(kLead); lead != std::string::npos)
    cause = cause.substr(lead + kLead.size(), cause.find('\'', lead + kLead.size()) - lead - kLead.size());
  // It may quote a damaged name.
  cause.erase(std::ranges::find_if(cause, [](unsigned char byte) { return byte < ' ' || byte > '~'; }),
              cause.end());
  return cause;
}

}  // namespace

Failure::Failure() : std::runtime_error(last_error()) {}

Handle::Handle(hid_t id)
    : id_(new hid_t(checked(id)), [](const hid_t* held) {
        // Only H5Dclose forgets a dataset that fails to flush. Else closing its file would read freed memory.
        (H5Iget_type(*held) == H5I_DATASET ? H5Dclose : H5Idec_ref)(*held);
        delete held;
      }) {}

hid_t native_type(DType dtype) {
  const std::map<DType, hid_t> types = {
      {DType::boolean, H5T_NATIVE_UINT8}, {DType::int8, H5T_NATIVE_INT8},
      {DType::uint8, H5T_NATIVE_UINT8},   {DType::int16, H5T_NATIVE_INT16},
      {DType::uint16, H5T_NATIVE_UINT16}, {DType::int32, H5T_NATIVE_INT32},
      {DType::uint32, H5T_NATIVE_UINT32}, {DType::int64, H5T_NATIVE_INT64},
      {DType::uint64, H5T_NATIVE_UINT64}, {DType::float32, H5T_NATIVE_FLOAT},
      {DType::float64, H5T_NATIVE_DOUBLE}};
  return types.at(dtype);
}

// Processor time, so that a slow disk or a busy machine is not taken for a hang.
void allow_time_for(double bytes) {
  constexpr double kLeastBytesPerSecond = 4 << 20;
  platform::limit_processor_time(
      std::chrono::seconds(1 + static_cast<int64_t>(bytes / kLeastBytesPerSecond)));
}

void allow_memory_for(size_t bytes) {
  constexpr int64_t kForHeadersAndCaches = 1 << 30;
  platform::limit_memory_growth(kForHeadersAndCaches + static_cast<int64_t>(bytes));
}

std::string checksum_of(std::string_view bytes) {
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

}  // namespace isokern::detail::hdf5
