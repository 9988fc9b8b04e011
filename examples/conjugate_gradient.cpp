// Solves Poisson's equation on a square by conjugate gradients, with the matrix in compressed rows.
// Every iterate has the same bits on each device; the last line is a digest of them all.
#include <cmath>
#include <vector>

#include "options.hpp"

namespace ik = isokern;
using Vector = ik::View<double, 1>;

struct SparseMatrix {
  ik::View<int64_t, 1> row_starts;
  ik::View<int64_t, 1> columns;
  Vector values;
};

/// The five-point Laplacian. A scan finds where each row starts, and fills it in.
SparseMatrix laplacian(const ik::Device& device, int64_t side) {
  const int64_t n = side * side;
  const SparseMatrix a{ik::View<int64_t, 1>(device, n + 1), ik::View<int64_t, 1>(device, 5 * n),
                       Vector(device, 5 * n)};
  ik::parallel_scan(
      ik::Range(device, n), ik::Sum<int64_t>(), ISOKERN_LAMBDA(int64_t row, int64_t& entries, bool is_final) {
        const int64_t neighbours[] = {row - side, row % side > 0 ? row - 1 : -1, row,
                                      row % side < side - 1 ? row + 1 : -1, row + side};
        for (const int64_t column : neighbours) {
          if (column < 0 || column >= n) continue;
          if (is_final) {
            a.columns(entries) = column;
            a.values(entries) = column == row ? 4 : -1;
          }
          ++entries;
        }
        if (is_final) a.row_starts(row + 1) = entries;
      });
  return a;
}

void solve(const ik::Device& device) {
  const int64_t side = 150;
  const ik::Range rows(device, side * side);
  const SparseMatrix a = laplacian(device, side);
  const Vector x(device, rows.end());
  const Vector residual(device, rows.end());
  const Vector direction(device, rows.end());
  const Vector image(device, rows.end());
  ik::deep_copy(residual, 1.0);
  ik::deep_copy(direction, residual);

  std::vector<uint8_t> history;
  auto squared_norm = static_cast<double>(rows.size());
  int iterations = 0;
  for (; squared_norm > 1e-16; ++iterations) {
    const double curvature = ik::parallel_reduce(
        rows, ik::Sum<double>(), ISOKERN_LAMBDA(int64_t i, double& sum) {
          double product = 0;
          for (int64_t k = a.row_starts(i); k < a.row_starts(i + 1); ++k)
            product += a.values(k) * direction(a.columns(k));
          image(i) = product;
          sum += direction(i) * product;
        });
    const double stride = squared_norm / curvature;
    const double next_norm = ik::parallel_reduce(
        rows, ik::Sum<double>(), ISOKERN_LAMBDA(int64_t i, double& sum) {
          x(i) += stride * direction(i);
          residual(i) -= stride * image(i);
          sum += residual(i) * residual(i);
        });
    const double kept = next_norm / squared_norm;
    ik::parallel_for(rows, ISOKERN_LAMBDA(int64_t i) { direction(i) = residual(i) + kept * direction(i); });
    squared_norm = next_norm;
    for (const char digit : ik::digest(x)) history.push_back(digit);
  }
  std::printf("%d iterations, residual %.3g, peak %.6f\n", iterations, std::sqrt(squared_norm),
              ik::max(x).item<double>());
  std::printf("%s\n", ik::digest(ik::Array::from(history)).c_str());
}

int main(int argc, char** argv) { return run_example(argc, argv, solve); }
