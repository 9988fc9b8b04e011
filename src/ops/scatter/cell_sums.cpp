#include "ops/scatter/cell_sums.hpp"

#include <algorithm>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "ops/scatter/accumulate.hpp"

namespace isokern::detail {
namespace {

// Digits of 32 bits leave room for so many.
constexpr int64_t kRowsAtOnce = 1 << 29;

}  // namespace

int64_t CellSums::plane_size() const {
  return checked_size(result.shape, result.dtype) * (is_complex(result.dtype) ? 2 : 1);
}

bool CellSums::has_floats() const { return !is_integral(result.dtype); }

CellSums CellSums::of(const scatter::Contributions& given, const ArraySpec& result) {
  CellSums empty{result, 0, {}, {}};
  if (empty.has_floats()) {
    const scatter::Places places = given.places();
    const int lowest = places.lowest & -kDigitBits;
    empty.format = {lowest, kDigitBits,
                    static_cast<int>(std::max<int64_t>(ceil_div(places.end - lowest, kDigitBits), 1)),
                    places.has_specials};
  }
  empty.words.resize(empty.format.planes() * empty.plane_size());
  CellSums total = empty;
  for (int64_t first = 0; first < given.rows(); first += kRowsAtOnce) {
    scatter::Contributions rows = given;
    rows.index = given.index.slice(first, std::min(first + kRowsAtOnce, given.rows()));
    if (given.has_values) rows.values = given.values.slice(first, first + rows.rows());
    CellSums part = empty;
    part.count = rows.rows();
    const Array all =
        Array::wrap(part.words.data(), {part.format.planes(), given.size, given.width()}, DType::int64);
    for_each_part_of_planes(rows, part.format, [&](const Array& planes, int64_t cell, int64_t column) {
      copy(all.slice(cell, cell + planes.shape()[1], 1).slice(column, column + planes.shape()[2], 2), planes);
    });
    total.add(part);
  }
  return total;
}

CellSums CellSums::widened(int lowest, int wanted_end, bool has_specials) const {
  if (!has_floats()) return *this;
  CellSums wide{result, count, format, {}};
  wide.format.lowest = std::min(lowest, format.lowest);
  wide.format.digits = (std::max(wanted_end, end()) - wide.format.lowest) / kDigitBits;
  wide.format.has_specials = has_specials || format.has_specials;
  const int64_t size = plane_size();
  wide.words.resize(wide.format.planes() * size);
  const auto specials = words.begin() + format.digits * size;
  std::copy(words.begin(), specials,
            wide.words.begin() + (format.lowest - wide.format.lowest) / kDigitBits * size);
  std::copy(specials, words.end(), wide.words.begin() + wide.format.digits * size);
  return wide;
}

// A carry is cut towards zero, so that a negative sum needs no more planes than a positive one.
void CellSums::carry() {
  constexpr int64_t kBase = int64_t{1} << kDigitBits;
  const int64_t size = plane_size();
  for (int plane = 0; plane < format.digits && has_floats(); ++plane) {
    for (int64_t place = plane * size; place < (plane + 1) * size; ++place) {
      if (words[place] / kBase == 0) continue;
      if (plane + 1 == format.digits) *this = widened(format.lowest, end() + kDigitBits, false);
      words[place + size] += words[place] / kBase;
      words[place] %= kBase;
    }
  }
  for (int64_t& special : std::span(words).subspan(format.digits * size))
    special = std::min<int64_t>(special, 1);
}

void CellSums::add(const CellSums& other) {
  *this = widened(other.format.lowest, other.end(), other.format.has_specials);
  std::ranges::transform(words, other.widened(format.lowest, end(), format.has_specials).words, words.begin(),
                         [](uint64_t a, uint64_t b) { return static_cast<int64_t>(a + b); });
  count += other.count;
  carry();
}

Array CellSums::rounded() const {
  Array sums = Array::empty(result.shape, result.dtype);
  if (sums.size() == 0) return sums;
  scatter::round_planes(
      Array::wrap(const_cast<int64_t*>(words.data()), {format.planes(), plane_size()}, DType::int64), format,
      (is_complex(result.dtype) ? parts_of(sums) : sums).reshape({plane_size()}));
  return sums;
}

}  // namespace isokern::detail
