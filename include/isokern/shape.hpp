#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <vector>

#pragma GCC visibility push(default)

namespace isokern {

/// Extents, strides or axis numbers. It is used like a std::vector<int64_t> and converts to and from one, but
/// holds up to six numbers without allocating.
class Shape {
 public:
  using value_type = int64_t;
  using iterator = int64_t*;
  using const_iterator = const int64_t*;

  Shape() = default;
  Shape(std::initializer_list<int64_t> values) : Shape(values.begin(), values.end()) {}
  Shape(const std::vector<int64_t>& values) : Shape(values.begin(), values.end()) {}
  explicit Shape(size_t count, int64_t value = 0) { resize(count, value); }
  template <std::input_iterator Iterator>
  Shape(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(static_cast<int64_t>(*first));
  }

  operator std::vector<int64_t>() const { return {begin(), end()}; }

  size_t size() const { return spilled_.empty() ? count_ : spilled_.size(); }
  bool empty() const { return size() == 0; }
  int64_t* data() { return spilled_.empty() ? held_ : spilled_.data(); }
  const int64_t* data() const { return spilled_.empty() ? held_ : spilled_.data(); }
  iterator begin() { return data(); }
  iterator end() { return data() + size(); }
  const_iterator begin() const { return data(); }
  const_iterator end() const { return data() + size(); }
  auto rbegin() const { return std::reverse_iterator(end()); }
  auto rend() const { return std::reverse_iterator(begin()); }

  int64_t& operator[](size_t index) { return data()[index]; }
  const int64_t& operator[](size_t index) const { return data()[index]; }
  /// Throws std::out_of_range.
  int64_t at(size_t index) const;
  int64_t& front() { return *begin(); }
  int64_t& back() { return end()[-1]; }
  const int64_t& front() const { return *begin(); }
  const int64_t& back() const { return end()[-1]; }

  void resize(size_t count, int64_t value = 0);
  void clear() { resize(0); }
  void pop_back() { resize(size() - 1); }
  void push_back(int64_t value) {
    if (count_ == kHeld || !spilled_.empty()) return resize(size() + 1, value);
    held_[count_++] = value;
  }

  iterator insert(const_iterator place, const Shape& values);
  iterator insert(const_iterator place, int64_t value) { return insert(place, Shape{value}); }
  iterator insert(const_iterator place, size_t count, int64_t value) {
    return insert(place, Shape(count, value));
  }
  template <std::input_iterator Iterator>
  iterator insert(const_iterator place, Iterator first, Iterator last) {
    return insert(place, Shape(first, last));
  }
  iterator erase(const_iterator first, const_iterator last);
  iterator erase(const_iterator place) { return erase(place, place + 1); }

  friend bool operator==(const Shape& a, const Shape& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  static constexpr size_t kHeld = 6;

  int64_t held_[kHeld] = {};
  size_t count_ = 0;
  std::vector<int64_t> spilled_;  // All the numbers, if there are more than kHeld.
};

/// The shape to which NumPy would broadcast both. Throws InvalidArgument if there is none.
Shape broadcast_shapes(const Shape& a, const Shape& b);

}  // namespace isokern

#pragma GCC visibility pop
