#include "backends/opencl/program.hpp"

#include <fmt/format.h>

#include <map>

#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern::detail::opencl {
namespace {

std::optional<DType> dtype_named(std::string type) {
  static const std::map<std::string, DType> dtypes = {{"char", DType::int8},     {"uchar", DType::uint8},
                                                      {"short", DType::int16},   {"ushort", DType::uint16},
                                                      {"int", DType::int32},     {"uint", DType::uint32},
                                                      {"long", DType::int64},    {"ulong", DType::uint64},
                                                      {"float", DType::float32}, {"double", DType::float64}};
  std::erase_if(type, [](char c) { return c == '*' || c == ' '; });
  const auto found = dtypes.find(type);
  return found != dtypes.end() ? std::optional(found->second) : std::nullopt;
}

jit::Slot slot_of(cl_kernel kernel, cl_uint index) {
  using Kind = jit::Slot::Kind;
  const auto ask = api().clGetKernelArgInfo;
  const auto name = query<std::string>(ask, kernel, index, CL_KERNEL_ARG_NAME);
  const auto space =
      query<cl_kernel_arg_address_qualifier>(ask, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  const auto qualifiers =
      query<cl_kernel_arg_type_qualifier>(ask, kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER);
  const auto access =
      query<cl_kernel_arg_access_qualifier>(ask, kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER);
  if (space == CL_KERNEL_ARG_ADDRESS_LOCAL || access != CL_KERNEL_ARG_ACCESS_NONE) {
    throw InvalidArgument(fmt::format(
        "the kernel's argument {} is local memory or an image; it may take arrays and numbers", name));
  }
  const bool constant =
      space == CL_KERNEL_ARG_ADDRESS_CONSTANT || (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0;
  const Kind kind =
      space == CL_KERNEL_ARG_ADDRESS_PRIVATE ? Kind::value : (constant ? Kind::read : Kind::written);
  const auto type = query<std::string>(ask, kernel, index, CL_KERNEL_ARG_TYPE_NAME);
  const std::string element = type.substr(0, type.find_first_of("123468"));
  const bool holds_vectors = element != type && is_among(element, {"float", "double"});
  return {kind, name, dtype_named(holds_vectors ? element : type), holds_vectors};
}

}  // namespace

Program::Program(cl_context context, cl_device_id device, const std::string& source, const std::string& entry,
                 jit::Author author) {
  std::string options = "-w -cl-kernel-arg-info";
  if (has_in_float32(device, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT))
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  cl_int status = CL_SUCCESS;
  const char* text = source.c_str();
  const Owned<cl_program> program(api().clCreateProgramWithSource(context, 1, &text, nullptr, &status),
                                  api().clReleaseProgram);
  if (status == CL_SUCCESS)
    status = api().clBuildProgram(program.get(), 1, &device, options.c_str(), nullptr, nullptr);
  if (status != CL_SUCCESS) {
    const auto log =
        query<std::string>(api().clGetProgramBuildInfo, program.get(), device, CL_PROGRAM_BUILD_LOG);
    throw BackendError(
        fmt::format("OpenCL could not compile a kernel ({}):\n{}", status_name(status), trimmed(log)));
  }
  kernel.reset(api().clCreateKernel(program.get(), entry.c_str(), &status));
  if (status == CL_INVALID_KERNEL_NAME)
    throw InvalidArgument(fmt::format("the OpenCL source has no kernel {}", detail::quoted(entry)));
  if (status != CL_SUCCESS)
    throw BackendError(fmt::format("OpenCL could not load a kernel: {}", status_name(status)));
  if (author == jit::Author::library) return;
  const auto count = query<cl_uint>(api().clGetKernelInfo, kernel.get(), CL_KERNEL_NUM_ARGS);
  for (cl_uint index = 0; index < count; ++index) slots.push_back(slot_of(kernel.get(), index));
}

}  // namespace isokern::detail::opencl
