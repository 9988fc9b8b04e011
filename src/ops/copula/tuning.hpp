#pragma once

#include <array>
#include <cstdint>

// The copulas' tuning constants.
namespace isokern::detail::tuning {

// These decide the bits of fits, and so never change.

// Each grid runs from one bound of the fit to the other, in about even steps of tau.
inline constexpr std::array kRhoGrid = {-0.9999, -0.97, -0.8, -0.45, 0.0, 0.45, 0.8, 0.97, 0.9999};
inline constexpr std::array kClaytonGrid = {1e-10, 0.3, 1.0, 2.5, 7.0, 28.0};
inline constexpr std::array kGumbelGrid = {1.0, 1.15, 1.5, 2.3, 5.0, 50.0};
inline constexpr std::array kJoeGrid = {1.0, 1.25, 1.9, 3.4, 8.0, 30.0};
inline constexpr std::array kFrankGrid = {-35.0, -12.0, -4.0, 0.0, 4.0, 12.0, 35.0};
inline constexpr std::array kInverseNuGrid = {0.02, 0.1, 0.25, 0.5};
// A miss by these, times 1 - rho^2 and 1 + |theta|, costs about 1e-12 a row.
inline constexpr double kRhoTolerance = 1e-6;
inline constexpr double kThetaTolerance = 5e-7;
inline constexpr double kInverseNuTolerance = 1e-5;
// A factor for those. Ranges make each trial dear, and leave the parameters less sure.
inline constexpr double kRangeSlack = 100;
// The best rho moves less than this, times 1 - rho^2, from one nu to the next.
inline constexpr double kRhoReach = 0.04;

/// The bounds of a parameter in Newton's method, which works on log|parameter - pole|. A pole near a bound
/// spreads out the stretch in which the likelihood turns fastest.
struct SearchRange {
  double least;
  double most;
  double pole;
};
// The bounds lie within those of the models that vinecopulib loads. Its BB1 has no density at theta = 0.
inline constexpr std::array<SearchRange, 2> kBb1Ranges = {{{1e-4, 7, -1}, {1, 7, 0.5}}};
inline constexpr std::array<SearchRange, 2> kBb6Ranges = {{{1, 6, 0.5}, {1, 8, 0.5}}};
inline constexpr std::array<SearchRange, 2> kBb7Ranges = {{{1, 6, 0.5}, {0.01, 25, -1}}};
inline constexpr std::array<SearchRange, 2> kBb8Ranges = {{{1, 8, 0.5}, {1e-4, 1, 1.1}}};
// With a smaller psi, Tawn's copula would pass a ridge through a few rows of any table.
inline constexpr std::array<SearchRange, 3> kTawnRanges = {{{0.1, 1, -0.3}, {0.1, 1, -0.3}, {1, 60, 0.5}}};
// So would a great theta through a short table. Its bound grows with the rows, from vinecopulib's for fits.
inline constexpr double kLeastTawnBound = 7;
inline constexpr double kRowsPerTawnTheta = 50;
// Second differences over this step are well above the rounding of a discrete likelihood.
inline constexpr double kDifferenceStep = 1e-3;
// The starts come from tau, and seldom lie further than this from the maximum.
inline constexpr double kFirstRadius = 0.5;
// Gains in log-likelihood: one that is not worth a trial, and one after which the next would not be.
inline constexpr double kLeastGain = 1e-7;
inline constexpr double kLastGain = 1e-4;
inline constexpr int kMostNewtonSteps = 60;

// vinecopulib's grid and bandwidth for TLL: normal quantiles up to this reach, and a correlation up to this.
inline constexpr int kGridSize = 30;
inline constexpr double kGridReach = 3.25;
inline constexpr double kMostBandwidthRho = 0.95;
// Alternating expectations and the scaling of margins stop at this change, or after so many turns.
inline constexpr double kGridTolerance = 1e-11;
inline constexpr int kMostAceTurns = 100;
inline constexpr int kMostScalingTurns = 2000;

// With missing values, fewer complete rows would fit anything. vinecopulib has the same bound.
inline constexpr int64_t kLeastCompleteRows = 10;

// Lighter ties hardly move a fit. Of all pairs of rows, this is one number in 18% of the rows, or 31 even
// levels.
inline constexpr double kHeavyShare = 1.0 / 32;
// Fewer ties at an end of a short column are chance.
inline constexpr int64_t kLeastHeavyRows = 8;
// A narrower range of ranks counts as a point, for the difference of h-functions would be mostly rounding.
inline constexpr double kLeastRangeWidth = 1e-7;
// For the same reason, no range is less likely than this under a copula.
inline constexpr double kLeastRangeChance = 1e-15;
// The error of a range's quadrature counts once for each row, and is negligible with so many panels.
inline constexpr double kMostPanels = 64;
// Metropolis steps that take tied numbers from uniform to the first tree, and that follow each new fit.
inline constexpr int kFirstMetropolisSteps = 8;
inline constexpr int kMetropolisStepsPerRound = 2;
// Rounds of stochastic EM. The more the ties hide, the less a round gains.
inline constexpr int kLeastEmRounds = 4;
inline constexpr int kEmRoundsIfAllTie = 16;
// A weaker implied dependence may have either sign by chance.
inline constexpr double kClearTau = 0.1;

// These change only the speed.

// The least that the CPU gives a thread: of pairs, of numbers to rank, and of a vine's time.
inline constexpr int64_t kPairsPerThread = 4096;
inline constexpr int64_t kRanksPerThread = 2048;
inline constexpr double kVineNsPerThread = 300'000;
// What a row of discrete variables costs, with its four distribution functions.
inline constexpr int64_t kPairsPerDiscrete = 16;
// From here on, one likelihood keeps all threads busy. Shorter ones run side by side.
inline constexpr int64_t kManyRows = 1 << 18;
// The rows of the edges that are fitted together, which bounds the memory of their ranges.
inline constexpr int64_t kRowsPerGroup = 1 << 22;
// The terms of one launch of a fit or of Vine::cdf: a few milliseconds of a GPU, and 256 MiB.
inline constexpr int64_t kTermsPerLaunch = 1 << 25;
// A loop on the host looks for Ctrl-C after so many turns, which take milliseconds even if each misses the
// cache.
inline constexpr int64_t kTurnsPerPoll = 1 << 16;
// The steps of a vine between two such looks.
inline constexpr int64_t kCpuStepsPerChunk = 1 << 24;
inline constexpr int64_t kGpuStepsPerChunk = int64_t{1} << 33;
// So many rows of a vine fill a GPU, and their slots get at most this much memory.
inline constexpr int64_t kMostLanes = 1 << 17;
inline constexpr int64_t kMostSlotBytes = 256 << 20;

// Kendall's tau on a GPU compares each item of a small block with all before it. The fewer the items, the
// larger the blocks for which that costs less than more launches.
inline constexpr int64_t kLeastComparedBlock = 64;
inline constexpr int64_t kMostComparedBlock = 1024;
inline constexpr int64_t kCheapComparisons = 1 << 27;
// So many numbers to rank keep a GPU busy.
inline constexpr int64_t kRanksPerLaunch = 1 << 23;

// These are the estimates by which `auto` chooses: nanoseconds on one core in float64, and waits for a GPU.

struct FamilyCost {
  double forward;
  double inverse;
};
// In the order of copula::Family.
inline constexpr std::array<FamilyCost, 13> kFamilyCosts = {{{5, 4},
                                                             {12, 13},
                                                             {29, 33},
                                                             {13, 16},
                                                             {17, 32},
                                                             {7, 16},
                                                             {16, 57},
                                                             {30, 80},
                                                             {35, 90},
                                                             {35, 90},
                                                             {27, 70},
                                                             {25, 150},
                                                             {25, 35}}};
inline constexpr double kFloat32Share = 0.4;
// An edge of a vine gives its h-functions too, which share most of the density's terms.
inline constexpr double kEdgeShare = 1.4;
// One thread of a GPU takes a row through all edges, and needs a wait's time for this much of a core's.
inline constexpr double kRowNsPerWait = 300;
// For each number and each halving of its column.
inline constexpr double kSortNs = 3;
// For each number of a sample and each row of Vine::cdf.
inline constexpr double kComparisonNs = 0.3;
inline constexpr int64_t kRankWaits = 2;
inline constexpr int64_t kTauWaits = 6;
// For each row of an edge: with the families up to Joe's, and for each later one.
inline constexpr double kBasicFitNs = 2000;
inline constexpr double kExtendedFitNs = 1500;
// For each tree. The host waits for every round of trials, and Student's profile needs the most.
inline constexpr int64_t kFitWaits = 400;

}  // namespace isokern::detail::tuning
