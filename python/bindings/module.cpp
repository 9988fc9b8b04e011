#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "core/plugin.hpp"
#include "isokern/error.hpp"
#include "isokern/version.hpp"

namespace isokern::python {
namespace {

void raise_as(const char* type_name, const Error& error) {
  const nb::object type = nb::module_::import_("isokern._errors").attr(type_name);
  // A path in the message need not be UTF-8.
  PyErr_SetObject(type.ptr(), nb::steal(PyUnicode_DecodeFSDefault(error.what())).ptr());
}

const char* file_error_name(const FileError& error) {
  if (error.code() == std::errc::no_such_file_or_directory) return "_MissingFile";
  return error.code() == std::errc::permission_denied ? "_ForbiddenFile" : "FileError";
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InvalidArgument& error) {
    raise_as("InvalidArgument", error);
  } catch (const DeviceUnavailable& error) {
    raise_as("DeviceUnavailable", error);
  } catch (const Unsupported& error) {
    raise_as("Unsupported", error);
  } catch (const OutOfMemory& error) {
    raise_as("OutOfMemory", error);
  } catch (const BackendError& error) {
    raise_as("BackendError", error);
  } catch (const FormatError& error) {
    raise_as("FormatError", error);
  } catch (const FileError& error) {
    raise_as(file_error_name(error), error);
  }
}

}  // namespace

NB_MODULE(_core, module) {
  // Arrays that are still alive at exit are no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  numpy::load();
  module.def("version", version);
  module.def("prefer_libraries", detail::prefer_libraries);
  module.def("integer",
             [](const char* name, Given value, int bits) { return integer_of_bits(name, value, bits); });
  bind_buffers(module);
  bind_devices(module);
  bind_arrays(module);
  bind_sorting(module);
  bind_graph(module);
  bind_fused(module);
  bind_random(module);
  bind_events(module);
  bind_event_filters(module);
  bind_event_files(module);
  bind_representations(module);
  bind_simulator(module);
  bind_signals(module);
  bind_spectra(module);
  bind_recursive_filters(module);
  bind_signal_files(module);
  bind_copulas(module);
  bind_risk(module);
  bind_mpi(module);
  bind_scatter(module);
  bind_operations(module);
  bind_kernels(module);
  bind_products(module);
}

}  // namespace isokern::python
