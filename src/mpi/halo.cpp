#include "mpi/halo.hpp"

#include "isokern/error.hpp"

namespace isokern::detail::distributed {
namespace {

struct Piece {
  size_t need;
  int64_t in_need;
  int64_t in_part;
  int64_t size;
};

/// What the part of one rank holds of another's needs. Both ends list the pieces in this order.
std::vector<Piece> pieces_of(const std::vector<Interval>& needs, const std::vector<int64_t>& starts,
                             int holder) {
  std::vector<Piece> pieces;
  for (size_t k = 0; k < needs.size(); ++k) {
    for (const int turn : {-1, 0, 1}) {
      const Interval held = Interval{starts[holder], starts[holder + 1]}.shifted(turn * starts.back());
      const Interval both = needs[k].within(held);
      if (both.size() > 0)
        pieces.push_back({k, both.first - needs[k].first, both.first - held.first, both.size()});
    }
  }
  return pieces;
}

/// The pieces to or from each rank in a row, and a buffer for them.
struct Parcel {
  std::vector<Piece> pieces;
  std::vector<int> bytes;
  Array buffer;

  Parcel(int ranks, DType dtype, FunctionRef<std::vector<Piece>(int)> pieces_for) {
    int64_t total = 0;
    for (int rank = 0; rank < ranks; ++rank) {
      const int64_t before = total;
      for (const Piece& piece : pieces_for(rank)) total += pieces.emplace_back(piece).size;
      if (total * itemsize(dtype) > INT32_MAX)
        throw Unsupported("a rank's halos are past the limit of 2 GiB; use fewer taps");
      bytes.push_back(static_cast<int>((total - before) * itemsize(dtype)));
    }
    buffer = Array::empty({total}, dtype);
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (int64_t first = 0; const Piece& piece : pieces) {
      visit(piece, buffer.slice(first, first + piece.size));
      first += piece.size;
    }
  }
};

}  // namespace

std::vector<Array> fetch(Call& call, const Array& part, const std::vector<int64_t>& starts,
                         FunctionRef<std::vector<Interval>(int rank)> needs) {
  const std::vector<Interval> own = needs(call.rank());
  const Parcel sent(call.size(), part.dtype(),
                    [&](int rank) { return pieces_of(needs(rank), starts, call.rank()); });
  const Parcel received(call.size(), part.dtype(), [&](int rank) { return pieces_of(own, starts, rank); });
  sent.for_each([&](const Piece& piece, const Array& place) {
    copy(place, part.slice(piece.in_part, piece.in_part + piece.size));
  });
  call.exchange(sent.buffer, sent.bytes, received.buffer, received.bytes);
  std::vector<Array> stretches;
  stretches.reserve(own.size());
  for (const Interval& need : own) stretches.push_back(Array::empty({need.size()}, part.dtype()));
  received.for_each([&](const Piece& piece, const Array& place) {
    copy(stretches[piece.need].slice(piece.in_need, piece.in_need + piece.size), place);
  });
  return stretches;
}

}  // namespace isokern::detail::distributed
