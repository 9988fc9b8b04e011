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
  bool keep_missing = false;
  std::optional<std::string> decimal;
};

struct TailArguments {
  std::optional<std::string> kind;
  std::optional<double> share;
};

struct CopulaFitArguments {
  TableArguments table;
  std::string output;
  std::vector<std::string> columns;
  std::vector<std::string> families;
  std::string criterion = "aic";
  std::optional<int> truncation;
  std::optional<std::string> plot;
  TailArguments tails;
  bool no_margins = false;
  std::vector<std::string> discrete;
  std::optional<std::string> weights;
  std::optional<std::string> structure;
  std::vector<std::string> given;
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
  TailArguments tails;
  bool scenarios = false;
  std::vector<std::string> given;
  bool qmc = false;
};
int run_copula_sample(const CopulaSampleArguments& arguments);

struct CopulaRiskArguments {
  std::string model;
  std::vector<std::string> weights;
  std::vector<std::string> levels;
  std::optional<int64_t> count;
  uint64_t seed = 1;
  int64_t start = 0;
  std::optional<int64_t> chunk;
  TableArguments margins;
  TailArguments tails;
  bool json = false;
  std::vector<std::string> given;
  bool qmc = false;
};
int run_copula_risk(const CopulaRiskArguments& arguments);

}  // namespace isokern::cli
