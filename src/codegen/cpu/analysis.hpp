#pragma once

#include <cstdint>
#include <vector>

#include "codegen/code.hpp"

namespace isokern::detail::codegen::cpu {

enum class Variation : uint8_t {
  invariant,  ///< One value for the launch, which may be computed ahead of all regions.
  uniform,    ///< One value at a time for the elements that run together, as a loop's counter has.
  varying,
};

/// That of each value and variable. For `when` and `loop` it is that of the condition.
std::vector<Variation> variations_of(const Code& code);

/// About how many vector instructions an element takes, with a guess at the turns of loops.
int64_t cost_of(const Code& code);

/// From where to where each value of a program must be kept. The program is shown to it in order.
class Lifetimes {
 public:
  struct Span {
    int first = -1;
    int last = -1;
  };

  explicit Lifetimes(size_t values) : spans_(values) {}

  /// The value is written or read. One from outside a loop is kept until that ends.
  void touch(int value, int place);
  void open_loop(int place) { loops_.push_back({place, {}}); }
  void close_loop(int place);

  Span& operator[](int value) { return spans_[value]; }

 private:
  struct Loop {
    int first;
    std::vector<int> kept;
  };

  std::vector<Span> spans_;
  std::vector<Loop> loops_;
};

/// Numbered places in memory, each for one value at a time.
class Slots {
 public:
  /// A slot for the span. Spans must come in the order of their starts.
  int take(Lifetimes::Span span);
  int count() const { return static_cast<int>(ends_.size()); }

 private:
  std::vector<std::pair<int, int>>
      ends_;  // A heap of each slot's last use and its number, the earliest on top.
};

}  // namespace isokern::detail::codegen::cpu
