#include "backends/opencl/program.hpp"

#include <fmt/format.h>

#include <map>

#include "backends/program_cache.hpp"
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

class Builder {
 public:
  Builder(cl_context context, cl_device_id device, jit::Author author)
      : context_(context), device_(device), author_(author) {
    if (author == jit::Author::user) options_ += " -cl-kernel-arg-info";
    if (has_in_float32(device, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT))
      options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
  }

  /// A binary does not describe its arguments, and a user's source may include files that change. PoCL
  /// compiles a program again when it is asked for the binary, and has a cache of its own.
  bool keeps_binaries() const {
    return author_ == jit::Author::library &&
           (device_info<cl_device_type>(device_, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) == 0;
  }

  Owned<cl_program> from_source(const std::string& source) const {
    cl_int status = CL_SUCCESS;
    const char* text = source.c_str();
    Owned<cl_program> program(api().clCreateProgramWithSource(context_, 1, &text, nullptr, &status),
                              api().clReleaseProgram);
    if (status == CL_SUCCESS) status = build(program.get());
    if (status == CL_SUCCESS) return program;
    const auto log =
        query<std::string>(api().clGetProgramBuildInfo, program.get(), device_, CL_PROGRAM_BUILD_LOG);
    throw BackendError(
        fmt::format("OpenCL could not compile a kernel ({}):\n{}", status_name(status), trimmed(log)));
  }

  Owned<cl_program> by_way_of_disk(const std::string& source) const {
    const auto about = [&](cl_device_info question) { return device_info<std::string>(device_, question); };
    const std::string model = fmt::format("{} {}", about(CL_DEVICE_NAME), options_);
    const std::string driver = fmt::format("{} {}", about(CL_DEVICE_VERSION), about(CL_DRIVER_VERSION));
    const ProgramKey key{source, model, driver};
    const ProgramCache cache;
    if (const auto binary = cache.find(key)) {
      if (Owned<cl_program> program = from_binary(*binary)) return program;
    }
    Owned<cl_program> program = from_source(source);
    if (cache.folder().empty()) return program;
    if (const std::string binary = binary_of(program.get()); !binary.empty()) cache.store(key, binary);
    return program;
  }

 private:
  cl_int build(cl_program program) const {
    return api().clBuildProgram(program, 1, &device_, options_.c_str(), nullptr, nullptr);
  }

  /// Null if the driver refuses it.
  Owned<cl_program> from_binary(const std::string& binary) const {
    const size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    cl_int status = CL_SUCCESS;
    Owned<cl_program> program(
        api().clCreateProgramWithBinary(context_, 1, &device_, &size, &bytes, nullptr, &status),
        api().clReleaseProgram);
    if (status != CL_SUCCESS || build(program.get()) != CL_SUCCESS) program.reset();
    return program;
  }

  /// Empty if the driver gives none.
  static std::string binary_of(cl_program program) {
    std::string binary(query<size_t>(api().clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), '\0');
    char* bytes = binary.data();
    const cl_int status = api().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(bytes),
                                                 static_cast<void*>(&bytes), nullptr);
    return status == CL_SUCCESS ? binary : "";
  }

  cl_context context_;
  cl_device_id device_;
  jit::Author author_;
  std::string options_ = "-w";
};

}  // namespace

Program::Program(cl_context context, cl_device_id device, const std::string& source, const std::string& entry,
                 jit::Author author) {
  const Builder builder(context, device, author);
  const Owned<cl_program> program =
      builder.keeps_binaries() ? builder.by_way_of_disk(source) : builder.from_source(source);
  cl_int status = CL_SUCCESS;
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
