// AXPY over a Range, GEMV with a team to each few rows, and GEMM with tiles in scratch memory.
#include "options.hpp"

namespace ik = isokern;
using Vector = ik::View<double, 1>;
using Matrix = ik::View<double, 2>;

void axpy(const ik::Device& device, double a, const Vector& x, const Vector& y) {
  ik::parallel_for(ik::Range(device, x.size()), ISOKERN_LAMBDA(int64_t i) { y(i) += a * x(i); });
}

// The vector length is given, not kAuto, so that each row is summed in the same order on every device.
void gemv(const ik::Device& device, const Matrix& a, const Vector& x, const Vector& y) {
  constexpr int64_t kRows = 8;
  ik::parallel_for(
      ik::Team(device, (y.size() + kRows - 1) / kRows, ik::kAuto, 32),
      ISOKERN_LAMBDA(const ik::Member& team) {
        const int64_t first = team.league_rank() * kRows;
        ik::parallel_for(
            ik::TeamThreadRange(team, first, first + kRows < y.size() ? first + kRows : y.size()),
            [&](int64_t i) {
              const double dot = ik::parallel_reduce(ik::ThreadVectorRange(team, x.size()), ik::Sum<double>(),
                                                     [&](int64_t j, double& sum) { sum += a(i, j) * x(j); });
              ik::single(ik::PerThread(team), [&] { y(i) = dot; });
            });
      });
}

// Adds a b to c.
void gemm(const ik::Device& device, const Matrix& a, const Matrix& b, const Matrix& c) {
  constexpr int64_t kTile = 16;
  const int64_t across = (c.extent(1) + kTile - 1) / kTile;
  const ik::Team teams = ik::Team(device, (c.extent(0) + kTile - 1) / kTile * across)
                             .with_scratch(0, {.per_team = 2 * ik::scratch_bytes<double>(kTile, kTile)});
  ik::parallel_for(
      teams, ISOKERN_LAMBDA(const ik::Member& team) {
        const int64_t top = team.league_rank() / across * kTile;
        const int64_t left = team.league_rank() % across * kTile;
        const auto a_tile = team.team_scratch<double>(0, kTile, kTile);
        const auto b_tile = team.team_scratch<double>(0, kTile, kTile);
        const ik::TeamVectorMDRange tile(team, kTile, kTile);
        for (int64_t depth = 0; depth < a.extent(1); depth += kTile) {
          ik::parallel_for(tile, [&](int64_t i, int64_t j) {
            a_tile(i, j) = top + i < a.extent(0) && depth + j < a.extent(1) ? a(top + i, depth + j) : 0;
            b_tile(i, j) = depth + i < b.extent(0) && left + j < b.extent(1) ? b(depth + i, left + j) : 0;
          });
          team.team_barrier();
          ik::parallel_for(tile, [&](int64_t i, int64_t j) {
            double sum = 0;
            for (int64_t k = 0; k < kTile; ++k) sum += a_tile(i, k) * b_tile(k, j);
            if (top + i < c.extent(0) && left + j < c.extent(1)) c(top + i, left + j) += sum;
          });
          team.team_barrier();
        }
      });
}

void multiply(const ik::Device& device) {
  const int64_t n = 203;
  const Matrix hilbert(device, n, n);
  ik::parallel_for(
      ik::MDRange<2>(device, {n, n}),
      ISOKERN_LAMBDA(int64_t i, int64_t j) { hilbert(i, j) = 1.0 / (i + j + 1); });
  const Vector x(device, n);
  const Vector y(device, n);
  const Matrix square(device, n, n);
  ik::deep_copy(x, 1.0);
  axpy(device, 2, ik::subview(hilbert, 0, ik::All{}), x);
  gemv(device, hilbert, x, y);
  gemm(device, hilbert, hilbert, square);
  for (const ik::Array& result : {ik::Array(x), ik::Array(y), ik::Array(square)})
    std::printf("%.9f %s\n", ik::sum(result).item<double>(), ik::digest(result).c_str());
}

int main(int argc, char** argv) { return run_example(argc, argv, multiply); }
