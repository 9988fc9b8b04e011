#include "commands/arrays.hpp"

#include "options/command_line.hpp"

namespace isokern::cli {
namespace {

void add_dtype(CLI::App& command, std::optional<std::string>& dtype) {
  command.add_option("--dtype", dtype,
                     "That of a sum, such as int32, in which it wraps [64 bits for integers]");
}

void add_product_commands(CommandLine& line) {
  auto& given = line.kept<ProductArguments>();
  CLI::App& matmul = line.add(line.app(), "matmul", "The product of two matrices, or of batches of them",
                              [&] { return run_matmul(given); });
  matmul.add_option("a", given.first, "A .npy file")->required();
  matmul.add_option("b", given.second, "A .npy file")->required();
  CLI::App& conv2d = line.add(line.app(), "conv2d", "Images convolved with filters, as in PyTorch",
                              [&] { return run_conv2d(given); });
  conv2d.add_option("images", given.first, "A .npy file of (images, channels, height, width)")->required();
  conv2d.add_option("filters", given.second, "A .npy file of (filters, channels / groups, height, width)")
      ->required();
  add_integer(conv2d, "--stride", given.stride, "The pixels from one output to the next [1]");
  add_integer(conv2d, "--padding", given.padding, "The zeros on each side [0]");
  add_integer(conv2d, "--dilation", given.dilation, "The pixels from one tap to the next [1]");
  add_integer(conv2d, "--groups", given.groups,
              "Separate convolutions, into which channels and filters are cut [1]");
  for (CLI::App* command : {&matmul, &conv2d}) {
    command->add_option("-o,--output", given.output, "The .npy file to write")->required();
    command->add_option("--dtype", given.dtype, "That of the additions and the result [NumPy's]");
  }
}

}  // namespace

void add_array_commands(CommandLine& line) {
  auto& scanning = line.kept<ScanArguments>();
  auto& reducing = line.kept<ReduceArguments>();
  CLI::App& scan = line.add(line.app(), "scan", "Prefix sums, minima or maxima of an array",
                            [&] { return run_scan(scanning); });
  scan.add_option("input", scanning.input, "A .npy file")->required();
  scan.add_option("-o,--output", scanning.output, "The .npy file to write")->required();
  scan.add_option("--op", scanning.op, "sum, prod, min or max [sum]");
  scan.add_flag("--exclusive", scanning.exclusive, "Leave each element out of its own result");
  scan.add_option("--segments", scanning.segments, "A .npy file that is non-zero where a segment starts");
  add_integer(scan, "--axis", scanning.axis, "The axis to scan [the last]");
  add_dtype(scan, scanning.dtype);

  CLI::App& reduce = line.add(line.app(), "reduce", "The sum, an extreme or its index",
                              [&] { return run_reduce(reducing); });
  reduce.add_option("input", reducing.input, "A .npy file")->required();
  reduce.add_option("-o,--output", reducing.output, "Write a .npy file instead of printing");
  reduce.add_option("--op", reducing.op, "sum, prod, min, max, argmin or argmax [sum]");
  reduce.add_flag("--exact", reducing.exact,
                  "Round a sum of floats once, and refuse one of integers that does not fit");
  add_integer(reduce, "--axis", reducing.axis, "The axis to remove [all of them]");
  add_dtype(reduce, reducing.dtype);

  add_product_commands(line);
}

}  // namespace isokern::cli
