#include "ops/order/words.hpp"

#include <memory>

#include "core/dtypes.hpp"

namespace isokern::detail::order {

int parts_in(DType dtype) { return is_complex(dtype) ? 2 : 1; }

Array words_of(const Array& array, int part) {
  const int parts = parts_in(array.dtype());
  const int64_t bytes = itemsize(array.dtype()) / parts;
  const DType word = visit_word(bytes, []<class Word>(Word) { return dtype_of<Word>(); });
  Shape strides = array.strides();
  for (int64_t& stride : strides) stride *= parts;
  return Array::wrap(static_cast<char*>(array.raw_data()) + (part % parts) * bytes, array.shape(), word,
                     array.device(), strides, std::make_shared<Array>(array));
}

void take_along(const Array& lines, const Array& indices, const Array& taken) {
  const auto take = [](std::span<const Traced> given) {
    return TracedList{given[0].at_clamped({line_numbers(given[1]), given[1]})};
  };
  for (int part = 0; part < parts_in(lines.dtype()); ++part)
    run_inner(take, {words_of(lines, part), indices}, {words_of(taken, part)});
}

Traced Keyed::key_of(const Traced& word) const {
  return rule().key_of(word, [](const Traced& condition, const Traced& yes, const Traced& no) {
    return isokern::where(condition, yes, no);
  });
}

Traced Keyed::nan_class(const Traced& real, const Traced& imaginary) const {
  const auto is_nan = [&](const Traced& word) {
    return (key_of(word) == rule().beyond).astype(DType::uint8);
  };
  return 2 * is_nan(real) + is_nan(imaginary);
}

TracedList Keyed::keys_of(const Traced& real, const Traced& imaginary, bool is_complex) const {
  if (!is_complex) return {key_of(real)};
  return {nan_class(real, imaginary), key_of(real), key_of(imaginary)};
}

}  // namespace isokern::detail::order
