#include "ops/dsp/iir/tables.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/dtypes.hpp"
#include "isokern/detail/threads.hpp"
#include "ops/dsp/iir/sections.hpp"
#include "ops/dsp/iir/wide.hpp"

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

/// Of a weight, beside one of 1. It is far below what a state's two words resolve.
template <class T>
constexpr double kNegligible = double{std::numeric_limits<T>::epsilon()} * std::numeric_limits<T>::epsilon() *
                               std::numeric_limits<T>::epsilon();

/// `from` and `to` are the sizes of the numbers that it takes and gives, which a section's gain may set far
/// apart. A decayed entry is dropped, since its products would be subnormal.
template <class T>
T* put_matrix(const Matrix& matrix, const std::vector<double>& from, const std::vector<double>& to,
              T* table) {
  constexpr double kLeastNormal = std::numeric_limits<T>::min();
  const size_t states = matrix.size();
  for (size_t column = 0; column < states; ++column, table += 2 * states) {
    for (size_t row = 0; row < states; ++row) {
      const double scale = to[row] < from[column] ? to[row] / from[column] : 1;
      const auto words = matrix[column][row].normalised().words;
      table[row] = unless_below<T>(std::max(kLeastNormal, kNegligible<T> * scale), words[0]);
      if (table[row] != 0)
        table[states + row] = unless_below<T>(kLeastNormal, words[0] - table[row] + words[1]);
    }
  }
  return table;
}

template <class T>
void compute_joins(const Form& form, const std::vector<double>& weights, Tables& tables) {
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
    return;

  tables.joins_blocks = true;
  tables.basis = Array::empty({kBlock, states}, dtype_of<T>());
  tables.matrices = Array::zeros({1 + kLevels, states, 2, states}, dtype_of<T>());
  Matrix basis = responses_of(form, weights);
  std::vector<double> sizes;
  for (const std::vector<Wide>& response : basis) sizes.push_back(largest_of(response));
  T* next =
      put_matrix(orthogonalise(basis), std::vector<double>(states, 1), sizes, tables.matrices.data<T>());
  // What has overflowed stays so.
  if (largest_of(powers.back()) > 1) powers.resize(kLevels, powers.back());
  for (const Matrix& power : powers) next = put_matrix(power, sizes, sizes, next);
  for (int64_t k = 0; k < kBlock * states; ++k)
    tables.basis.data<T>()[k] = unless_below<T>(kNegligible<T>, basis[k % states][k / states].words[0]);
}

}  // namespace

std::shared_ptr<const Tables> tables_of(const Device& device, const Form& form,
                                        const std::vector<double>& weights, DType dtype,
                                        bool has_whole_block) {
  const auto make = [&] {
    auto tables = std::make_unique<Tables>();
    if (has_whole_block) {
      with_standard_floats(
          [&] { visit_float(dtype, [&]<class T>(T) { compute_joins<T>(form, weights, *tables); }); });
    }
    tables->weights = array_of({weights.begin(), weights.end()}, dtype);
    for (Array* table : {&tables->weights, &tables->basis, &tables->matrices}) *table = table->to(device);
    return tables;
  };
  TablesKey key{.length = has_whole_block ? kBlock : 0, .dtype = dtype, .order = form.order};
  for (const double weight : weights) key.weights.push_back(std::bit_cast<uint64_t>(weight));
  return std::static_pointer_cast<const Tables>(cached_tables(device, key, make));
}

}  // namespace isokern::detail::iir
