#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isokern/copula/margins.hpp"
#include "isokern/copula/pair.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {
struct VineAccess;
struct [[gnu::visibility("hidden")]] VineModel;
}  // namespace isokern::detail

namespace isokern::copula {

/// The copula of two variables, counted from 0, given some others. Tree t has the edges with t others.
struct Edge {
  int first = 0;
  int second = 0;
  std::vector<int> given{};
  Pair pair{};
};

struct VineFitOptions {
  /// The candidates for each edge; none means all but TLL.
  std::vector<Family> families{};
  Criterion criterion = Criterion::aic;
  /// The most trees to fit.
  std::optional<int> truncation{};
  /// Of the variables, for messages and for the model.
  std::vector<std::string> names{};
  double clip_eps = 1e-10;
  std::optional<Device> device{};
  /// Is told of each constant column, which is taken as independent of the others, and of edges that lack
  /// complete rows.
  std::function<void(const std::string&)> on_warning{};
  /// Is told what share of the edges is done. Both are called on the caller's thread.
  std::function<void(double)> on_progress{};
  /// One for each variable, or none if all are continuous.
  std::vector<VarType> var_types{};
  /// One for each row. Only their ratios matter, and a row of weight 0 is left out.
  std::optional<Array> weights{};
  /// The edges of the first trees, such as another vine's; their copulas do not matter. Any later trees are
  /// selected.
  std::vector<Edge> structure{};
  /// Variables that sample() must be able to take as given, all at once.
  std::vector<int> given{};
};

struct VineOptions {
  /// Bounds the input and each edge's h-functions, as for a Pair.
  double clip_eps = 1e-10;
  std::optional<Device> device{};
  /// It may be the input, and must not overlap it otherwise.
  std::optional<Array> out{};
  /// For rosenblatt(): a discrete variable gets a point within its interval, by a draw from this seed.
  /// Otherwise it gets the interval's upper end, which is not uniform.
  bool randomize_discrete = true;
  uint64_t seed = 1;
};

struct CdfOptions {
  /// How many Sobol samples are counted.
  int64_t samples = 10'000;
  uint64_t seed = 1;
  double clip_eps = 1e-10;
  std::optional<Device> device{};
  std::optional<Array> out{};
};

struct SampleOptions {
  uint64_t seed = 1;
  /// The number of the first sample.
  int64_t start = 0;
  double clip_eps = 1e-10;
  std::optional<Device> device{};
  /// Without it, the samples are on the host.
  std::optional<Array> out{};
  /// Continuous variables that are held at a probability. The others are drawn from their exact conditional
  /// distribution, and InvalidArgument is thrown if the vine's structure has none. One variable can always be
  /// given.
  std::map<int, double> given{};
  /// Takes scrambled Sobol points for the uniforms.
  bool qmc = false;
};

/// A regular vine copula, which never changes. It takes tables with a column for each variable, and works in
/// float64. A NaN, or a number further than 2^-16 outside [0, 1], makes its whole row of the result NaN.
///
/// If variables are discrete, their left limits follow in further columns: one for each discrete variable, or
/// one for each variable. Samples and inverse_rosenblatt() are those of the continuous copula, and have none.
class Vine {
 public:
  static constexpr int kMaxVariables = 4096;

  /// The edges, in any order, must be the whole of the first trees. The trees after those are independent.
  Vine(int variables, const std::vector<Edge>& edges, std::vector<std::string> names = {},
       std::vector<VarType> var_types = {});

  /// Dissmann's selection from a table of numbers from 0 to 1: each tree is the one with the greatest sum of
  /// |tau|, and each of its edges is fitted as by Pair::fit. An edge leaves out the rows in which one of its
  /// variables is NaN.
  static Vine fit(const Array& u, const VineFitOptions& options = {});

  /// In vinecopulib's format, which may also be CBOR, or that of a pair. A malformed model throws
  /// FormatError.
  static Vine from_json(std::string_view text);
  std::string to_json() const;
  static Vine load(const std::filesystem::path& path);
  void save(const std::filesystem::path& path) const;

  int variables() const;
  int trees() const;
  /// Empty, or one for each variable.
  const std::vector<std::string>& names() const;
  /// One for each variable.
  std::vector<VarType> var_types() const;
  /// The Rosenblatt transform conditions each of these variables on those after it.
  const std::vector<int>& order() const;
  /// Tree by tree.
  std::vector<Edge> edges() const;
  /// None unless it comes from a fit.
  const std::optional<FitSummary>& fitted() const;

  /// The variables' own distributions, which are saved with the vine. Its other methods work on probabilities
  /// either way.
  const std::optional<Margins>& margins() const;
  /// The same copula with these margins, or with none. The margin of a discrete variable becomes discrete,
  /// and loses its Pareto tails.
  Vine with_margins(std::optional<Margins> margins) const;

  /// With at most this many trees.
  Vine truncated(int trees) const;

  Array log_pdf(const Array& u, const VineOptions& options = {}) const;
  /// The sum() of log_pdf(), as an array of no axes.
  Array log_likelihood(const Array& u, const VineOptions& options = {}) const;
  /// The distribution function at each row, estimated by the share of samples that lie below it.
  Array cdf(const Array& u, const CdfOptions& options = {}) const;
  /// To independent uniform variables, and back.
  Array rosenblatt(const Array& u, const VineOptions& options = {}) const;
  Array inverse_rosenblatt(const Array& w, const VineOptions& options = {}) const;

  /// A table of `count` rows. Sample i depends only on the model, the options and i.
  Array sample(int64_t count, const SampleOptions& options = {}) const;

 private:
  friend struct detail::VineAccess;

  explicit Vine(detail::VineModel model);

  std::shared_ptr<const detail::VineModel> model_;
};

}  // namespace isokern::copula

#pragma GCC visibility pop
