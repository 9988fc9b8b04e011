#include "ops/dsp/iir/tables.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <list>

#include "core/dtypes.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/dsp/iir/wide.hpp"
#include "ops/dsp/tuning.hpp"

namespace isokern::detail::iir {
namespace {

// Enough for any length.
constexpr int64_t kLevels = 14;
// Over kRadix blocks. No stable filter's states grow so much, and within one block it is little.
constexpr double kMostGrowth = 0x1p64;

/// By columns.
using Matrix = std::vector<std::vector<Wide>>;

/// What cascade.cl makes of a state.
std::vector<Wide> after_sample(const Form& form, const std::vector<double>& weights, std::vector<Wide> state,
                               double sample) {
  Wide x{{sample}};
  for (int64_t s = 0; s < form.sections; ++s) {
    const double* b = &weights[s * (2 * form.order + 1)];
    Wide* delays = &state[s * form.order];
    Wide y = delays[0];
    y.add_product({{b[0]}}, x);
    y = y.normalised();
    for (int64_t k = 1; k <= form.order; ++k) {
      Wide next = k < form.order ? delays[k] : Wide();
      next.add_product({{b[k]}}, x);
      next.add_product({{-b[form.order + k]}}, y);
      delays[k - 1] = next.normalised();
    }
    x = y;
  }
  return state;
}

Matrix product_of(const Matrix& a, const Matrix& b) {
  Matrix result(a.size(), std::vector<Wide>(a.size()));
  for (size_t column = 0; column < a.size(); ++column) {
    for (size_t k = 0; k < a.size(); ++k) {
      for (size_t row = 0; row < a.size(); ++row) result[column][row].add_product(a[k][row], b[column][k]);
    }
    for (Wide& entry : result[column]) entry = entry.normalised();
  }
  return result;
}

Matrix power_of(const Matrix& matrix, int64_t exponent) {
  if (exponent == 1) return matrix;
  const Matrix half = power_of(matrix, exponent / 2);
  const Matrix even = product_of(half, half);
  return exponent % 2 == 0 ? even : product_of(even, matrix);
}

/// An infinity if there is a NaN.
double largest_of(const std::vector<Wide>& numbers) {
  double largest = 0;
  for (const Wide& number : numbers)
    largest = std::isnan(number.words[0]) ? std::numeric_limits<double>::infinity()
                                          : std::max(largest, std::abs(number.words[0]));
  return largest;
}

double largest_of(const Matrix& matrix) {
  double largest = 0;
  for (const std::vector<Wide>& column : matrix) largest = std::max(largest, largest_of(column));
  return largest;
}

double rough_product(const std::vector<Wide>& a, const std::vector<Wide>& b) {
  double sum = 0;
  for (size_t k = 0; k < a.size(); ++k) sum += a[k].words[0] * b[k].words[0];
  return sum;
}

/// For each delay, what each sample of a block leaves in it at the block's end.
Matrix responses_of(const Form& form, const std::vector<double>& weights) {
  Matrix responses(form.states(), std::vector<Wide>(kBlock));
  std::vector<Wide> state(form.states());
  for (int64_t sample = kBlock - 1; sample >= 0; --sample) {
    state = after_sample(form, weights, state, sample == kBlock - 1 ? 1 : 0);
    for (int64_t k = 0; k < form.states(); ++k) responses[k][sample] = state[k];
  }
  return responses;
}

/// By Gram and Schmidt. Returns the matrix that makes the old vectors of the new, which is exact however
/// rough the projections are.
Matrix orthogonalise(Matrix& vectors) {
  // Each gains the digits of one double.
  constexpr int kPasses = 2;
  Matrix mixture(vectors.size(), std::vector<Wide>(vectors.size()));
  std::vector<double> squares;
  for (size_t k = 0; k < vectors.size(); ++k) {
    for (size_t turn = 0; turn < kPasses * k; ++turn) {
      const size_t earlier = turn % k;
      if (squares[earlier] == 0) continue;
      const double share = rough_product(vectors[k], vectors[earlier]) / squares[earlier];
      mixture[earlier][k].add(share);
      for (int64_t sample = 0; sample < kBlock; ++sample) {
        vectors[k][sample].add_product({{-share}}, vectors[earlier][sample]);
        vectors[k][sample] = vectors[k][sample].normalised();
      }
    }
    const double largest = largest_of(vectors[k]);
    const int exponent = std::isnormal(largest) ? std::ilogb(largest) + 1 : 0;
    for (Wide& number : vectors[k]) {
      for (double& word : number.words) word = std::ldexp(word, -exponent);
    }
    mixture[k][k].words[0] = std::ldexp(1.0, exponent);
    squares.push_back(rough_product(vectors[k], vectors[k]));
  }
  return mixture;
}

/// Subnormal numbers would slow a CPU down, and weigh nothing.
template <class T>
T unless_below(double least, double value) {
  return std::abs(value) < least ? T{0} : static_cast<T>(value);
}

template <class T>
T* put_matrix(const Matrix& matrix, T* table) {
  for (const std::vector<Wide>& column : matrix) {
    for (size_t row = 0; row < column.size(); ++row) {
      const auto words = column[row].normalised().words;
      table[row] = unless_below<T>(std::numeric_limits<T>::min(), words[0]);
      table[column.size() + row] =
          unless_below<T>(std::numeric_limits<T>::min(), words[0] - table[row] + words[1]);
    }
    table += 2 * column.size();
  }
  return table;
}

template <class T>
std::optional<Tables> computed_tables(const Form& form, const std::vector<double>& weights) {
  const int64_t states = form.states();
  Matrix step(states, std::vector<Wide>(states));
  for (int64_t column = 0; column < states; ++column) {
    step[column][column].words[0] = 1;
    step[column] = after_sample(form, weights, step[column], 0);
  }
  std::vector<Matrix> powers{power_of(step, kBlock)};
  while (std::ssize(powers) < kLevels && std::isnormal(static_cast<T>(largest_of(powers.back()))))
    powers.push_back(power_of(powers.back(), kRadix));
  const double first = largest_of(powers[0]);
  if (std::isinf(static_cast<T>(first)) || (powers.size() > 1 && largest_of(powers[1]) > kMostGrowth * first))
    return {};

  Tables tables{Array::empty({kBlock, states}, dtype_of<T>()),
                Array::zeros({1 + kLevels, states, 2, states}, dtype_of<T>())};
  Matrix basis = responses_of(form, weights);
  T* next = put_matrix(orthogonalise(basis), tables.matrices.data<T>());
  // What has overflowed stays so.
  if (largest_of(powers.back()) > 1) powers.resize(kLevels, powers.back());
  for (const Matrix& power : powers) next = put_matrix(power, next);
  constexpr double kUnit = std::numeric_limits<T>::epsilon();
  for (int64_t k = 0; k < kBlock * states; ++k)
    tables.basis.data<T>()[k] =
        unless_below<T>(kUnit * kUnit * kUnit, basis[k % states][k / states].words[0]);
  return tables;
}

}  // namespace

std::optional<Tables> tables_of(const Form& form, const std::vector<double>& weights, DType dtype) {
  struct Entry {
    Form form;
    std::vector<double> weights;
    DType dtype;
    std::optional<Tables> tables;
  };
  // For each thread, so that a forked child meets no lock.
  thread_local std::list<Entry> kept;
  const auto found = std::ranges::find_if(kept, [&](const Entry& entry) {
    return entry.form == form && entry.weights == weights && entry.dtype == dtype;
  });
  if (found != kept.end()) {
    kept.splice(kept.begin(), kept, found);
    return found->tables;
  }
  std::optional<Tables> tables;
  with_standard_floats(
      [&] { visit_float(dtype, [&]<class T>(T) { tables = computed_tables<T>(form, weights); }); });
  if (kept.size() == tuning::dsp::kMostIirTables) kept.pop_back();
  return kept.emplace_front(Entry{form, weights, dtype, tables}).tables;
}

}  // namespace isokern::detail::iir
