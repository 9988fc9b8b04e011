#pragma once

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

}  // namespace isokern::cli
