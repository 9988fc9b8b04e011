#include "isokern/shape.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern {

int64_t Shape::at(size_t index) const {
  if (index >= size())
    throw std::out_of_range(fmt::format("the shape {} has no axis {}", detail::format_shape(*this), index));
  return data()[index];
}

void Shape::resize(size_t count, int64_t value) {
  if (count > kHeld) {
    if (spilled_.empty()) spilled_.assign(held_, held_ + count_);
    spilled_.resize(count, value);
    return;
  }
  if (!spilled_.empty()) {
    std::copy_n(spilled_.begin(), count, held_);
    spilled_.clear();
  } else if (count > count_) {
    std::fill(held_ + count_, held_ + count, value);
  }
  count_ = count;
}

Shape::iterator Shape::insert(const_iterator place, const Shape& values) {
  const auto index = place - begin();
  const size_t added = values.size();
  for (size_t k = 0; k < added; ++k) push_back(values[k]);
  std::rotate(begin() + index, end() - added, end());
  return begin() + index;
}

Shape::iterator Shape::erase(const_iterator first, const_iterator last) {
  const auto index = first - begin();
  resize(std::copy(begin() + (last - begin()), end(), begin() + index) - begin());
  return begin() + index;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() < b.size() ? b : a;
  const Shape& shorter = a.size() < b.size() ? a : b;
  int64_t* extent = result.end() - shorter.size();
  for (const int64_t other : shorter) {
    if (*extent == 1) *extent = other;
    if (other != 1 && other != *extent) {
      throw InvalidArgument(fmt::format("the shapes {} and {} do not broadcast", detail::format_shape(a),
                                        detail::format_shape(b)));
    }
    ++extent;
  }
  return result;
}

}  // namespace isokern
