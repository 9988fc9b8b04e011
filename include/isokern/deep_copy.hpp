#pragma once

#include <type_traits>

#include "isokern/stream.hpp"
#include "isokern/view.hpp"

#pragma GCC visibility push(default)

namespace isokern {

/// Assigns by index, between any layouts and devices, in the order of `stream`. The extents must match.
/// A copy onto itself does nothing, and any other shared element throws InvalidArgument.
template <class T, int Rank, Layout L, class U, int OtherRank, Layout M>
void deep_copy(const Stream& stream, const View<T, Rank, L>& destination,
               const View<U, OtherRank, M>& source) {
  static_assert(!std::is_const_v<T>, "deep_copy cannot write a view of const elements");
  static_assert(std::is_same_v<const T, const U>, "deep_copy takes views of one element type");
  static_assert(Rank == OtherRank, "deep_copy takes views of one rank");
  const StreamScope scope(stream);
  detail::copy_view(detail::ViewAccess::bytes(destination), detail::ViewAccess::bytes(source));
}

/// Gives every element one value, in the order of `stream`.
template <class T, int Rank, Layout L>
void deep_copy(const Stream& stream, const View<T, Rank, L>& destination,
               const std::type_identity_t<T>& value) {
  static_assert(!std::is_const_v<T>, "deep_copy cannot write a view of const elements");
  const StreamScope scope(stream);
  detail::fill_view(detail::ViewAccess::bytes(destination), &value);
}

/// Without a stream, a copy or fill follows the work on the current streams, and is complete on return.
template <class T, int Rank, Layout L, class U, int OtherRank, Layout M>
void deep_copy(const View<T, Rank, L>& destination, const View<U, OtherRank, M>& source) {
  deep_copy(Stream::current(destination.device()), destination, source);
  fence(destination.device());
}

template <class T, int Rank, Layout L>
void deep_copy(const View<T, Rank, L>& destination, const std::type_identity_t<T>& value) {
  deep_copy(Stream::current(destination.device()), destination, value);
  fence(destination.device());
}

/// Reads a view of no axes.
template <class T, Layout L>
void deep_copy(std::remove_const_t<T>& value, const View<T, 0, L>& source) {
  deep_copy(View<std::remove_const_t<T>, 0>::wrap(&value, {}), source);
}

/// A new view on `device` with the same extents and layout, and zeros. A strided view's mirror has no gaps.
template <class T, int Rank, Layout L>
View<std::remove_const_t<T>, Rank, L> create_mirror(const View<T, Rank, L>& view, const Device& device = {}) {
  return {device, view.extents(), {.label = view.label()}};
}

/// The view itself if `device` can reach it, else a mirror. It copies no values.
template <class T, int Rank, Layout L>
View<T, Rank, L> create_mirror_view(const View<T, Rank, L>& view, const Device& device = {}) {
  if (detail::shares_memory(view.device(), device)) return view;
  return create_mirror(view, device);
}

/// The same with the view's values.
template <class T, int Rank, Layout L>
View<T, Rank, L> create_mirror_view_and_copy(const View<T, Rank, L>& view, const Device& device = {}) {
  if (detail::shares_memory(view.device(), device)) return view;
  const View<std::remove_const_t<T>, Rank, L> mirror(device, view.extents(),
                                                     {.label = view.label(), .zeroed = false});
  deep_copy(mirror, view);
  return mirror;
}

}  // namespace isokern

#pragma GCC visibility pop
