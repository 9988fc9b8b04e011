#include "io/hdf5/library.hpp"

#include <array>

#include "core/process_local.hpp"

namespace isokern::detail::hdf5 {
namespace {

struct Lock {
  std::recursive_mutex mutex;

  // At exit HDF5 would crash on a file that a full disk had kept from closing.
  Lock() { H5dont_atexit(); }
};

}  // namespace

Access::Access() : lock_(process_local<Lock>().mutex) {
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Access::~Access() { H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_); }

Handle::Handle(hid_t id) {
  if (id < 0) return;
  id_.reset(new hid_t(id), [](const hid_t* held) {
    const Access access;
    // Only H5Dclose forgets a dataset that fails to flush. Else closing its file would read freed memory.
    (H5Iget_type(*held) == H5I_DATASET ? H5Dclose : H5Idec_ref)(*held);
    delete held;
  });
}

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
  return cause.substr(0, cause.find('\n'));
}

hid_t native_type(DType dtype) {
  const std::array types = {H5T_NATIVE_UINT8,  H5T_NATIVE_INT8,  H5T_NATIVE_UINT8,  H5T_NATIVE_INT16,
                            H5T_NATIVE_UINT16, H5T_NATIVE_INT32, H5T_NATIVE_UINT32, H5T_NATIVE_INT64,
                            H5T_NATIVE_UINT64, H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
  return types.at(static_cast<size_t>(dtype));
}

}  // namespace isokern::detail::hdf5
