#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace isokern::cli {

struct ScanArguments {
  std::string input;
  std::string output;
  std::string op = "sum";
  bool exclusive = false;
  std::optional<std::string> segments;
  int axis = -1;
  std::optional<std::string> dtype;
};
int run_scan(const ScanArguments& arguments);

struct ReduceArguments {
  std::string input;
  std::optional<std::string> output;
  std::string op = "sum";
  bool exact = false;
  std::optional<int> axis;
  std::optional<std::string> dtype;
};
int run_reduce(const ReduceArguments& arguments);

struct ProductArguments {
  std::string first;
  std::string second;
  std::string output;
  std::optional<std::string> dtype;
  // Of conv2d.
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;
  int64_t groups = 1;
};
int run_matmul(const ProductArguments& arguments);
int run_conv2d(const ProductArguments& arguments);

}  // namespace isokern::cli
