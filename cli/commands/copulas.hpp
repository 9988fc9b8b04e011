#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace isokern::cli {

struct TableArguments {
  std::string path;
  bool returns = false;
  bool drop_missing = false;
  std::optional<std::string> decimal;
};

struct CopulaFitArguments {
  TableArguments table;
  std::string output;
  std::vector<std::string> columns;
  std::vector<std::string> families;
  std::string criterion = "aic";
  std::optional<int> truncation;
  std::optional<std::string> plot;
};
int run_copula_fit(const CopulaFitArguments& arguments);

struct CopulaLogpdfArguments {
  std::string model;
  TableArguments table;
  std::string output;
  std::optional<double> clip_eps;
};
int run_copula_logpdf(const CopulaLogpdfArguments& arguments);

struct CopulaSampleArguments {
  std::string model;
  std::string output;
  int64_t count = 0;
  uint64_t seed = 1;
  int64_t start = 0;
  TableArguments margins;
};
int run_copula_sample(const CopulaSampleArguments& arguments);

}  // namespace isokern::cli
