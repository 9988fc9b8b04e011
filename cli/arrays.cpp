#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <complex>

#include "commands/arrays.hpp"
#include "isokern/astype.hpp"
#include "isokern/npy.hpp"
#include "isokern/products.hpp"
#include "isokern/reduce.hpp"
#include "terminal.hpp"

namespace isokern::cli {
namespace {

/// Calls `body(chunk)` for a file's elements in order, and once if it has none.
template <class Body>
void for_each_chunk(NpyReader& file, std::string_view activity, const Body& body) {
  constexpr int64_t kChunk = 1 << 22;
  Progress progress(activity);
  for (int64_t first = 0; first == 0 || first < file.size(); first += kChunk) {
    progress.show(static_cast<double>(first) / static_cast<double>(file.size() + 1));
    body(file.read(kChunk));
  }
}

/// Whether a running scan or reduction can take the file in chunks.
bool comes_in_order(const NpyReader& file, std::optional<int> axis) {
  if (file.dtype() == DType::complex64 || file.dtype() == DType::complex128) return false;
  return axis ? file.shape().size() == 1 && (axis == 0 || axis == -1) : file.is_c_order();
}

/// The shortest digits that read back as the same value. The sign of a NaN may differ between devices.
template <class T>
std::string digits_of(T value) {
  return std::isnan(value) ? "nan" : fmt::format("{}", value);
}

/// As in Python.
template <class T>
std::string digits_of(std::complex<T> value) {
  const std::string imaginary = digits_of(value.imag());
  return fmt::format("{}{}{}j", digits_of(value.real()), imaginary.starts_with('-') ? "" : "+", imaginary);
}

/// A line for each row.
template <class T>
void print_as(const Array& result) {
  const Array values = astype(result, dtype_of<T>());
  const int64_t row = values.rank() < 2 ? 1 : values.shape().back();
  for (int64_t i = 0; i < values.size(); ++i)
    fmt::print("{}{}", digits_of(values.data<T>()[i]), (i + 1) % row == 0 ? '\n' : ' ');
}

/// Halves print as the float32 that they equal.
void print_values(const Array& result) {
  switch (result.dtype()) {
    case DType::float16:
    case DType::bfloat16:
    case DType::float32: return print_as<float>(result);
    case DType::float64: return print_as<double>(result);
    case DType::complex64: return print_as<std::complex<float>>(result);
    case DType::complex128: return print_as<std::complex<double>>(result);
    case DType::uint64: return print_as<uint64_t>(result);
    default: return print_as<int64_t>(result);
  }
}

std::optional<DType> dtype_named(const std::optional<std::string>& name) {
  return name ? std::optional(parse_dtype(*name)) : std::nullopt;
}

Array reduce_file(NpyReader& input, const ReduceArguments& arguments) {
  const Op op = parse_op(arguments.op);
  const std::optional<DType> dtype = dtype_named(arguments.dtype);
  if (op == Op::prod || !comes_in_order(input, arguments.axis)) {
    return reduce(input.read_all(), op, {.axis = arguments.axis, .exact = arguments.exact, .dtype = dtype});
  }
  RunningReduce running({.op = op, .exact = arguments.exact, .dtype = dtype});
  for_each_chunk(input, "reducing", [&](const Array& chunk) { running.add(chunk); });
  return running.result();
}

template <class Options>
int run_product(Array (*product)(const Array&, const Array&, const Options&),
                const ProductArguments& arguments, Options options) {
  output_format(arguments.output, {".npy"});
  options.dtype = dtype_named(arguments.dtype);
  const Array first = load_npy(arguments.first);
  const Array result = product(first, load_npy(arguments.second), options);
  save_npy(arguments.output, result);
  report_written(arguments.output, result.shape(), result.dtype());
  return 0;
}

}  // namespace

int run_scan(const ScanArguments& arguments) {
  output_format(arguments.output, {".npy"});
  const Op op = parse_op(arguments.op);
  NpyReader input(arguments.input);
  std::optional<NpyReader> heads;
  if (arguments.segments) heads.emplace(*arguments.segments);
  const std::optional<DType> dtype = dtype_named(arguments.dtype);
  // A scan of no elements checks the options and tells the dtype, before the file is read.
  const DType result = scan(Array::empty(Shape(input.shape().size()), input.dtype()),
                            {.op = op, .axis = arguments.axis, .dtype = dtype})
                           .dtype();
  const auto in_place = [&](const Array& values) {
    return result == input.dtype() ? std::optional(values) : std::nullopt;
  };
  NpyWriter output(arguments.output, input.shape(), result);

  if (op != Op::prod && comes_in_order(input, arguments.axis) &&
      (!heads || heads->shape() == input.shape())) {
    RunningScan running({.op = op, .exclusive = arguments.exclusive, .dtype = dtype});
    for_each_chunk(input, "scanning", [&](const Array& chunk) {
      output.write(
          running.process(chunk, {.segments = heads ? std::optional(heads->read(chunk.size())) : std::nullopt,
                                  .out = in_place(chunk)}));
    });
  } else {
    const Array values = input.read_all();
    output.write(scan(values, {.op = op,
                               .exclusive = arguments.exclusive,
                               .segments = heads ? std::optional(heads->read_all()) : std::nullopt,
                               .axis = arguments.axis,
                               .dtype = dtype,
                               .out = in_place(values)}));
  }
  output.commit();
  report_written(arguments.output, input.shape(), result);
  return 0;
}

int run_reduce(const ReduceArguments& arguments) {
  if (arguments.output) output_format(*arguments.output, {".npy"});
  NpyReader input(arguments.input);
  const Array result = reduce_file(input, arguments);
  if (arguments.output) {
    save_npy(*arguments.output, result);
    report_written(*arguments.output, result.shape(), result.dtype());
  } else {
    print_values(result);
  }
  return 0;
}

int run_matmul(const ProductArguments& arguments) { return run_product(matmul, arguments, {}); }

int run_conv2d(const ProductArguments& arguments) {
  return run_product(conv2d, arguments,
                     {.stride = arguments.stride,
                      .padding = arguments.padding,
                      .dilation = arguments.dilation,
                      .groups = arguments.groups});
}

}  // namespace isokern::cli
