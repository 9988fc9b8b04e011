#pragma once

#include "event_streams.hpp"

// How batches of events cross to and from Python.
namespace isokern::python {

/// The streams; then the rows, the span and the edges of one stream's windows, or None for a list.
using GivenBatch = std::tuple<std::vector<GivenEvents>, Given, Time, Given>;

/// Rows or edges from int64 of shape (windows, 2).
template <class Pair>
std::vector<Pair> pairs_in(nb::handle given) {
  if (given.is_none()) return {};
  Call call;
  const Array table = call.read(given).to(Device()).contiguous();
  const auto* first = reinterpret_cast<const Pair*>(table.data<int64_t>());
  return {first, first + table.size() / 2};
}

/// The way back.
template <class Pair>
nb::object lend_pairs(const std::vector<Pair>& pairs) {
  const Array table = Array::empty({std::ssize(pairs), 2}, DType::int64);
  std::ranges::copy(pairs, static_cast<Pair*>(table.raw_data()));
  return numpy::share(table);
}

inline std::vector<events::Events> read_streams(Call& call, const std::vector<GivenEvents>& streams) {
  std::vector<events::Events> read;
  read.reserve(streams.size());
  for (const GivenEvents& stream : streams) read.push_back(read_events(call, stream));
  return read;
}

inline events::Batch read_batch(Call& call, const GivenBatch& given) {
  const auto& [streams, rows, span_us, edges] = given;
  std::vector<events::Events> read = read_streams(call, streams);
  if (rows.is_none()) return read;
  return {read.at(0), pairs_in<events::Rows>(rows), span_us, pairs_in<events::Edges>(edges)};
}

inline std::vector<Array> columns_of(const events::Events& stream) {
  return {stream.t(), stream.x(), stream.y(), stream.p()};
}

}  // namespace isokern::python
