#include <bit>
#include <cmath>
#include <limits>

#include "support/arrays.hpp"

namespace isokern::testing {
namespace {

template <class T>
struct Item {
  T value;
  int64_t index;
  bool head;
};

template <class T>
Item<T> join(Op op, const Item<T>& a, const Item<T>& b) {
  if (b.head) return b;
  if (op == Op::sum) {
    if constexpr (std::is_integral_v<T>) {
      return {static_cast<T>(static_cast<uint64_t>(a.value) + static_cast<uint64_t>(b.value)), 0, a.head};
    } else {
      return {a.value + b.value, 0, a.head};
    }
  }
  const bool better = op == Op::min || op == Op::argmin ? b.value < a.value : b.value > a.value;
  const Item<T>& kept = !std::isnan(a.value) && (std::isnan(b.value) || better) ? b : a;
  return {kept.value, kept.index, a.head};
}

/// Joins `item(first)` and those that follow, split at the largest power of two below `count`.
template <class Items>
auto total(Op op, const Items& item, int64_t first, int64_t count) {
  if (count == 1) return item(first);
  const auto left = static_cast<int64_t>(std::bit_floor<uint64_t>(count - 1));
  return join(op, total(op, item, first, left), total(op, item, first + left, count - left));
}

template <class T>
T identity(Op op) {
  using Limits = std::numeric_limits<T>;
  if (op == Op::sum) return 0;
  if (op == Op::min) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
}

/// Calls `body(line number, offset of its first element, stride, length)`.
template <class Body>
void for_each_line(const Array& array, int axis, const Body& body) {
  const int64_t length = array.shape()[axis];
  const int64_t stride = array.strides()[axis];
  for (int64_t line = 0; line * length < array.size(); ++line) {
    body(line, line / stride * length * stride + line % stride, stride, length);
  }
}

template <class T>
void scan_typed(const Array& input, const ScanOptions& options, const Array& output) {
  const int axis = (options.axis + input.rank()) % input.rank();
  const auto heads =
      options.segments ? options.segments->to_vector<uint8_t>() : std::vector<uint8_t>(input.size());
  std::optional<Item<T>> initial;
  if (options.initial)
    initial = {std::visit([](auto given) { return static_cast<T>(given); }, options.initial->value()), 0,
               false};
  const T* values = input.data<T>();
  T* results = output.data<T>();
  for_each_line(input, axis, [&](int64_t, int64_t first, int64_t stride, int64_t length) {
    // A prefix is made of one block for each set bit of its length, joined from the right.
    std::vector<Item<T>> blocks;
    std::optional<Item<T>> prefix = initial;
    for (int64_t i = 0; i < length; ++i) {
      const int64_t at = first + i * stride;
      const bool head = i > 0 && heads[std::ssize(heads) == input.size() ? at : i] != 0;
      const auto before = prefix;
      Item<T> sum{values[at], i, head};
      for (int64_t carry = i; carry % 2 == 1; carry /= 2, blocks.pop_back())
        sum = join(options.op, blocks.back(), sum);
      blocks.push_back(sum);
      for (size_t k = blocks.size() - 1; k > 0; --k) sum = join(options.op, blocks[k - 1], sum);
      prefix = initial ? join(options.op, *initial, sum) : sum;
      const auto& shown = options.exclusive ? before : prefix;
      results[at] = !shown || (options.exclusive && head) ? identity<T>(options.op) : shown->value;
    }
  });
}

}  // namespace

Array model_scan(const Array& input, const ScanOptions& options) {
  Array output = Array::empty(input.shape(), input.dtype());
  detail::visit_dtype(input.dtype(), [&]<class T>(T) { scan_typed<T>(input, options, output); });
  return output;
}

Array model_reduce(const Array& input, Op op, std::optional<int> axis) {
  if (!axis) return model_reduce(input.reshape({input.size()}), op, 0);
  const bool locates = op == Op::argmin || op == Op::argmax;
  Shape shape = input.shape();
  shape.erase(shape.begin() + *axis);
  Array output = Array::zeros(shape, locates ? DType::int64 : input.dtype());
  detail::visit_dtype(input.dtype(), [&]<class T>(T) {
    const T* values = input.data<T>();
    for_each_line(input, *axis, [&](int64_t line, int64_t first, int64_t stride, int64_t length) {
      const auto item = [&](int64_t i) { return Item<T>{values[first + i * stride], i, false}; };
      const Item<T> result = total(op, item, 0, length);
      if (locates) {
        output.data<int64_t>()[line] = result.index;
      } else {
        output.data<T>()[line] = result.value;
      }
    });
  });
  return output;
}

}  // namespace isokern::testing
