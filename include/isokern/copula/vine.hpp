#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "isokern/copula/margins.hpp"
#include "isokern/copula/pair.hpp"

namespace isokern::detail {
struct VineAccess;
struct VineModel;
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
  /// The candidates for each edge; none means all.
  std::vector<Family> families{};
  Criterion criterion = Criterion::aic;
  /// The most trees to fit.
  std::optional<int> truncation{};
  /// Of the columns, for messages and for the model.
  std::vector<std::string> names{};
  double clip_eps = 1e-10;
  std::optional<Device> device{};
  /// Is told of each constant column, which is taken as independent of the others.
  std::function<void(const std::string&)> on_warning{};
  /// Is told what share of the edges is done. Both are called on the caller's thread.
  std::function<void(double)> on_progress{};
};

struct VineOptions {
  /// Bounds the input and each edge's h-functions, as for a Pair.
  double clip_eps = 1e-10;
  std::optional<Device> device{};
  /// It may be the input, and must not overlap it otherwise.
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
};

/// A regular vine copula, which never changes. It takes tables with a column for each variable, and works in
/// float64. A NaN, or a number further than 2^-16 outside [0, 1], makes its whole row of the result NaN.
class Vine {
 public:
  static constexpr int kMaxVariables = 4096;

  /// The edges, in any order, must be the whole of the first trees. The trees after those are independent.
  Vine(int variables, const std::vector<Edge>& edges, std::vector<std::string> names = {});

  /// Dissmann's selection from a table of numbers from 0 to 1: each tree is the one with the greatest sum of
  /// |tau|, and each of its edges is fitted as by Pair::fit.
  static Vine fit(const Array& u, const VineFitOptions& options = {});

  /// In vinecopulib's format. A model that is malformed, or has a family that isokern lacks, throws
  /// FormatError.
  static Vine from_json(std::string_view text);
  std::string to_json() const;
  static Vine load(const std::filesystem::path& path);
  void save(const std::filesystem::path& path) const;

  int variables() const;
  int trees() const;
  /// Empty, or one for each variable.
  const std::vector<std::string>& names() const;
  /// The Rosenblatt transform conditions each of these variables on those after it.
  const std::vector<int>& order() const;
  /// Tree by tree.
  std::vector<Edge> edges() const;
  /// None unless it comes from a fit.
  const std::optional<FitSummary>& fitted() const;

  /// The variables' own distributions, which are saved with the vine. Its other methods work on probabilities
  /// either way.
  const std::optional<Margins>& margins() const;
  /// The same copula with these margins, or with none.
  Vine with_margins(std::optional<Margins> margins) const;

  /// With at most this many trees.
  Vine truncated(int trees) const;

  Array log_pdf(const Array& u, const VineOptions& options = {}) const;
  /// The sum() of log_pdf(), as an array of no axes.
  Array log_likelihood(const Array& u, const VineOptions& options = {}) const;
  /// To independent uniform variables, and back.
  Array rosenblatt(const Array& u, const VineOptions& options = {}) const;
  Array inverse_rosenblatt(const Array& w, const VineOptions& options = {}) const;

  /// A table of `count` rows. Sample i depends only on the model, the seed and i.
  Array sample(int64_t count, const SampleOptions& options = {}) const;

 private:
  friend struct detail::VineAccess;

  explicit Vine(detail::VineModel model);

  std::shared_ptr<const detail::VineModel> model_;
};

}  // namespace isokern::copula
