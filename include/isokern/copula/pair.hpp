#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isokern/array.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {
struct [[gnu::visibility("hidden")]] PairConstants;
struct PairAccess;
}  // namespace isokern::detail

// Copulas of two variables. The arguments u1 and u2 have one shape, which is that of the result. They and
// every probability that comes out are clamped to [clip_eps, 1 - clip_eps]. A NaN, or an argument further
// than 2^-16 outside [0, 1], gives NaN in its place only.
namespace isokern::copula {

/// All but `tll` are parametric.
enum class Family : uint8_t {
  indep,
  gaussian,
  student,
  clayton,
  gumbel,
  frank,
  joe,
  bb1,
  bb6,
  bb7,
  bb8,
  tawn,
  tll
};

/// Takes an enumerator's name, or "independence".
Family parse_family(std::string_view name);
std::string_view family_name(Family family);

/// A discrete variable comes as two numbers: F(x), and the left limit F(x-).
enum class VarType : uint8_t { continuous, discrete };

/// They are spelled "c" and "d".
VarType parse_var_type(std::string_view name);
std::string_view var_type_name(VarType type);

enum class Criterion : uint8_t { aic, bic };

Criterion parse_criterion(std::string_view name);

struct GaussianPairResult {
  Array log_pdf;
  /// P(U1 <= u1 | U2 = u2), which is hfunc2.
  Array cond_on_first;
  /// P(U2 <= u2 | U1 = u1), which is hfunc1.
  Array cond_on_second;
};

struct GaussianPairOptions {
  /// Between 0 and 0.5. It is raised to 2^-23 in float32, and to 1e-300 in float64.
  double clip_eps = 1e-12;
  /// float32 or float64. By default float32 only if both arguments are.
  std::optional<DType> dtype{};
  std::optional<Device> device{};
  /// Each may be one of the arguments, and must not overlap anything otherwise.
  std::optional<GaussianPairResult> out{};
};

/// The Gaussian copula's log density and both conditional distribution functions, in one pass.
GaussianPairResult gaussian_pair(const Array& u1, const Array& u2, double rho,
                                 const GaussianPairOptions& options = {});

/// As GaussianPairOptions.
struct PairOptions {
  double clip_eps = 1e-12;
  std::optional<DType> dtype{};
  std::optional<Device> device{};
  std::optional<Array> out{};
};

/// How well a model fits the rows that it was fitted to.
struct FitSummary {
  int64_t observations = 0;
  /// A whole number unless there is a TLL copula.
  double parameter_count = 0;
  double log_likelihood = 0;

  double aic() const;
  double bic() const;
};

struct PairFitOptions {
  /// The candidates; none means all but TLL.
  std::vector<Family> families{};
  /// For the families that have them. None means 0 and 180 if Kendall's tau is positive, else 90 and 270.
  std::vector<int> rotations{};
  Criterion criterion = Criterion::aic;
  double clip_eps = 1e-10;
  std::optional<Device> device{};
  /// Is told of a constant argument, which gives the independence copula.
  std::function<void(const std::string&)> on_warning{};
  /// One for each row. Only their ratios matter, and a row of weight 0 is left out.
  std::optional<Array> weights{};
  /// F(x-) of each argument that is discrete.
  std::array<std::optional<Array>, 2> left_limits{};
};

class Pair {
 public:
  /// The independence copula.
  Pair() : Pair(Family::indep) {}

  /// The parameters are vinecopulib's: rho for the Gaussian, rho and nu for Student's, theta and delta for
  /// the BB families, psi1, psi2 and theta for Tawn's, and else theta. TLL takes a square grid of densities,
  /// with a row for each u1. The families from Clayton's to Tawn's, except Frank's, may be rotated: by 90 to
  /// reflect u1, by 270 to reflect u2, or by 180 for both. The first two also swap the arguments, which
  /// matters to Tawn's alone.
  explicit Pair(Family family, std::vector<double> parameters = {}, int rotation = 0);

  /// The copula with this Kendall's tau. Student's needs `nu` too, and the families after Joe's are refused.
  static Pair from_tau(Family family, double tau, int rotation = 0, std::optional<double> nu = {});

  /// Fits each candidate by maximum likelihood to two vectors of numbers from 0 to 1, and returns that of the
  /// lowest criterion. It works in float64. Heavy ties count as the ranges of ranks that they share, and rows
  /// with a NaN are left out.
  static Pair fit(const Array& u1, const Array& u2, const PairFitOptions& options = {});

  /// In the format of vinecopulib's Bicop. A malformed text throws FormatError.
  static Pair from_json(std::string_view text);
  std::string to_json() const;

  Family family() const { return family_; }
  const std::vector<double>& parameters() const { return parameters_; }
  int rotation() const { return rotation_; }
  /// For TLL, the degrees of freedom of its fit.
  double parameter_count() const { return parameter_count_; }
  double tau() const;
  /// None unless it comes from a fit.
  const std::optional<FitSummary>& fitted() const { return fitted_; }

  /// The copula of (U2, U1).
  Pair swapped() const;

  Array log_pdf(const Array& u1, const Array& u2, const PairOptions& options = {}) const;
  /// P(U1 <= u1, U2 <= u2), which is not clamped.
  Array cdf(const Array& u1, const Array& u2, const PairOptions& options = {}) const;
  /// P(U2 <= u2 | U1 = u1)
  Array hfunc1(const Array& u1, const Array& u2, const PairOptions& options = {}) const;
  /// P(U1 <= u1 | U2 = u2)
  Array hfunc2(const Array& u1, const Array& u2, const PairOptions& options = {}) const;
  /// The u2 at which hfunc1 is p.
  Array hinv1(const Array& u1, const Array& p, const PairOptions& options = {}) const;
  /// The u1 at which hfunc2 is p.
  Array hinv2(const Array& p, const Array& u2, const PairOptions& options = {}) const;

 private:
  friend struct detail::PairAccess;

  Family family_;
  std::vector<double> parameters_;
  int rotation_;
  double parameter_count_;
  std::optional<FitSummary> fitted_;
  std::shared_ptr<const detail::PairConstants> constants_;
};

}  // namespace isokern::copula

#pragma GCC visibility pop
