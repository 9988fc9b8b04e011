#pragma once

#include <cstdint>
#include <type_traits>

#include "isokern/detail/function_ref.hpp"
#include "isokern/events/representations.hpp"

#pragma GCC visibility push(default)

namespace isokern::detail {

/// A representation with its options.
using Render = FunctionRef<Array(const events::Input&)>;

struct PartialGridAccess;

}  // namespace isokern::detail

namespace isokern::events {

/// The exact cells of a representation for some events, before they are finished. Parts may be added in any
/// order and on any machine, and give the bits of one call on all the events.
class PartialGrid {
 public:
  /// Such as PartialGrid(voxel_grid, events, {.t_start = 0, .t_end = 50'000}). The options or the events'
  /// window must fix the time axis, if the representation has one.
  template <class Options>
  PartialGrid(Array (*representation)(const Input&, const Options&), const Events& events,
              const std::type_identity_t<Options>& options = {})
      : PartialGrid([&](const Input& input) { return representation(input, options); }, events) {}

  /// Throws InvalidArgument unless both have one representation, sensor and options.
  PartialGrid operator+(const PartialGrid& other) const;

  /// On the host.
  Array result() const;
  /// The events so far, those that were left out included.
  int64_t count() const;

  /// A host vector of int64 to store or send, and the way back, which throws FormatError for anything else.
  Array state() const;
  static PartialGrid from_state(const Array& state);

 private:
  friend struct detail::PartialGridAccess;

  PartialGrid() = default;
  PartialGrid(detail::Render render, const Events& events);

  Array words_;
};

}  // namespace isokern::events

#pragma GCC visibility pop
