#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "isokern/copula/ranks.hpp"
#include "isokern/copula/vine.hpp"
#include "ops/copula/kernels/kernels.hpp"
#include "ops/output.hpp"

// Each `run` takes the model and the options that its plan was made from.
namespace isokern::detail {

enum class PairFunction : uint8_t { log_pdf, hfunc1, hfunc2, hinv1, hinv2, cdf };

struct PairPlan {
  PairFunction function;
  ArraySpec result;
  Clip clip;

  PairPlan(PairFunction wanted, const ArraySpec& u1, const ArraySpec& u2, const copula::PairOptions& options);
  void run(const copula::Pair& pair, const Array& u1, const Array& u2, const copula::PairOptions& options,
           const Array& output) const;
};

struct GaussianPairPlan {
  PairConstants constants;
  std::array<ArraySpec, 3> results;  ///< In the order of GaussianPairResult.
  Clip clip{};

  GaussianPairPlan(const ArraySpec& u1, const ArraySpec& u2, double rho,
                   const copula::GaussianPairOptions& options);
  void run(const Array& u1, const Array& u2, const copula::GaussianPairOptions& options,
           const copula::GaussianPairResult& outputs) const;
};

struct PseudoObsPlan {
  int64_t width;
  ArraySpec result;

  PseudoObsPlan(const ArraySpec& table, const copula::PseudoObsOptions& options);
  void run(const Array& table, const copula::PseudoObsOptions& options, const Array& output) const;
};

struct EmpiricalQuantilePlan {
  int64_t width;
  ArraySpec result;

  EmpiricalQuantilePlan(const ArraySpec& table, const ArraySpec& u);
  void run(const Array& table, const Array& u, const copula::RankOptions& options, const Array& output) const;
};

struct KendallTauPlan {
  ArraySpec result{{}, DType::float64};

  KendallTauPlan(const ArraySpec& x, const ArraySpec& y);
  void run(const Array& x, const Array& y, const copula::RankOptions& options, const Array& output) const;
};

struct KendallTauMatrixPlan {
  int64_t width;
  ArraySpec result;

  explicit KendallTauMatrixPlan(const ArraySpec& table);
  void run(const Array& table, const copula::RankOptions& options, const Array& output) const;
};

enum class VineFunction : uint8_t { log_pdf, log_likelihood, rosenblatt, inverse_rosenblatt };

struct VinePlan {
  VineFunction function;
  /// Empty unless the table has left limits.
  std::vector<uint32_t> left_columns;
  ArraySpec result;
  Clip clip;

  VinePlan(const copula::Vine& vine, VineFunction wanted, const ArraySpec& table,
           const copula::VineOptions& options);
  void run(const copula::Vine& vine, const Array& table, const copula::VineOptions& options,
           const Array& output) const;
};

struct SamplePlan {
  ArraySpec result;
  Clip clip{};
  /// The same vine with the given variables last in its order, unless they are so already.
  std::shared_ptr<const VineModel> reordered;

  SamplePlan(const copula::Vine& vine, int64_t count, const copula::SampleOptions& options);
  void run(const copula::Vine& vine, const copula::SampleOptions& options, const Array& output) const;
};

struct CdfPlan {
  SamplePlan sampling;
  ArraySpec result;

  CdfPlan(const copula::Vine& vine, const ArraySpec& table, const copula::CdfOptions& options);
  void run(const copula::Vine& vine, const Array& table, const copula::CdfOptions& options,
           const Array& output) const;
};

}  // namespace isokern::detail
