#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isokern/copula/ranks.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {
struct MarginsAccess;
struct [[gnu::visibility("hidden")]] MarginsModel;
}  // namespace isokern::detail

namespace isokern::copula {

/// How far outside [0, 1] rounding may carry a probability.
inline constexpr double kProbabilitySlack = 0x1p-16;

/// Which ends of a margin follow a generalised Pareto distribution: neither, both, or one. An empirical end
/// stops at the outermost observation.
enum class Tails : uint8_t { empirical, pareto, pareto_lower, pareto_upper };

Tails parse_tails(std::string_view name);
std::string_view tails_name(Tails tails);

/// The distance of a number beyond the threshold has SciPy's `genpareto(shape, scale=scale)`.
struct ParetoTail {
  double threshold = 0;
  double scale = 1;
  double shape = 0;
  /// How many observations lie beyond the threshold.
  int64_t exceedances = 0;
};

struct MarginsFitOptions {
  Tails tails = Tails::empirical;
  /// The share of a column's observations that each Pareto tail is fitted to; above 0 and below 0.5.
  double tail_share = 0.1;
  /// The numbers are ratios of successive prices. No quantile is then below 0, and risk() counts from 1.
  bool ratios = false;
  /// One for each column, or none. A discrete column's quantiles are its own numbers, and it has no Pareto
  /// tails. Its cdf() is the share of its numbers that are no greater.
  std::vector<VarType> var_types{};
  /// Of the columns, for messages.
  std::vector<std::string> names{};
  std::optional<Device> device{};
  /// Is told of each tail that stays empirical because its observations tie.
  std::function<void(const std::string&)> on_warning{};
};

/// The distribution of each column of a table, which never changes. Observation i of n, in ascending order,
/// has the probability i / (n + 1), and quantiles run straight from one to the next. Results are float64.
class Margins {
 public:
  /// A NaN is a missing number, and each column needs one that is not. Pareto tails are fitted by maximum
  /// likelihood, to at least 10 observations each.
  static Margins fit(const Array& table, const MarginsFitOptions& options = {});

  /// What a vine's JSON holds under "var_margins". A malformed text throws FormatError.
  static Margins from_json(std::string_view text);
  std::string to_json() const;

  int variables() const;
  bool ratios() const;
  /// The ends at which some column has a Pareto tail, and the share that those were fitted to. With these two
  /// as its options, fit() gives another table the same kind of margins.
  Tails tails() const;
  double tail_share() const;
  /// A new host table with each column in ascending order, and NaN after the end of a shorter one.
  Array observations() const;
  /// None where that end is empirical.
  std::optional<ParetoTail> lower_tail(int variable) const;
  std::optional<ParetoTail> upper_tail(int variable) const;

  /// The margins of these variables, in this order.
  Margins select(std::span<const int> variables) const;

  // The last axis of the argument has an item for each variable; one variable takes any shape. `out` may be
  // the argument itself.

  /// A NaN, or a number further than kProbabilitySlack outside [0, 1], gives NaN.
  Array quantile(const Array& u, const RankOptions& options = {}) const;
  /// The inverse. Tied observations get their mean rank, as in pseudo_obs(). A number beyond an empirical end
  /// gets 0 or 1, which no sample takes as given.
  Array cdf(const Array& x, const RankOptions& options = {}) const;

 private:
  friend struct detail::MarginsAccess;

  explicit Margins(detail::MarginsModel model);

  std::shared_ptr<const detail::MarginsModel> model_;
};

}  // namespace isokern::copula

#pragma GCC visibility pop
