#pragma once

#include <array>
#include <cmath>

namespace isokern::detail::iir {

/// A sum of ever smaller doubles. The powers of a direct form cancel so much that two would not do.
struct Wide {
  static constexpr int kWords = 4;
  std::array<double, kWords> words{};

  void add(double term, int first = 0) {
    for (int k = first; k < kWords - 1; ++k) {
      const double sum = words[k] + term;
      const double taken = sum - words[k];
      term = (words[k] - (sum - taken)) + (term - taken);
      words[k] = sum;
    }
    words.back() += term;
  }

  void add_product(const Wide& a, const Wide& b) {
    for (int i = 0; i < kWords && a.words[i] != 0; ++i) {
      for (int j = 0; i + j < kWords && b.words[j] != 0; ++j) {
        const double product = a.words[i] * b.words[j];
        add(product, i + j);
        if (i + j < kWords - 1) add(std::fma(a.words[i], b.words[j], -product), i + j + 1);
      }
    }
  }

  /// Each pass brings at least one more word into its place.
  Wide normalised() const {
    Wide sum = *this;
    for (int pass = 1; pass < kWords; ++pass) {
      Wide next;
      for (const double word : sum.words) next.add(word);
      sum = next;
    }
    return sum;
  }
};

}  // namespace isokern::detail::iir
