#pragma once

#include "isokern/view.hpp"

#pragma GCC visibility push(default)

namespace isokern {

/// The indices of an axis from `begin` up to but excluding `end`.
struct Slice {
  int64_t begin;
  int64_t end;
};

/// A whole axis: pass `All{}`.
struct All {};

namespace detail {

enum class Cut : uint8_t { index, slice, all };

template <class Argument>
constexpr Cut cut_of() {
  static_assert(
      std::is_integral_v<Argument> || std::is_same_v<Argument, Slice> || std::is_same_v<Argument, All>,
      "subview takes an index, a Slice or All for each axis");
  if (std::is_integral_v<Argument>) return Cut::index;
  return std::is_same_v<Argument, Slice> ? Cut::slice : Cut::all;
}

/// A packed view stays so if, from its slowest axis on, indices come first and then whole axes, of which
/// the first may be a slice.
template <Layout L, class... Arguments>
constexpr Layout layout_after() {
  constexpr int kCount = sizeof...(Arguments);
  constexpr Cut kCuts[] = {cut_of<Arguments>()..., Cut::all};
  bool has_kept = false;
  for (int k = 0; k != kCount; ++k) {
    const Cut cut = kCuts[L == Layout::left ? kCount - 1 - k : k];
    if (has_kept && cut != Cut::all) return Layout::stride;
    has_kept |= cut != Cut::index;
  }
  return L;
}

template <class T, Layout L, class... Arguments>
struct SubviewType {
  using Type = View<T, (0 + ... + (std::is_integral_v<Arguments> ? 0 : 1)), layout_after<L, Arguments...>()>;
};

/// Takes the parent's axes in turn.
template <class Parent, int Rank>
struct Cutter {
  const Parent& parent;
  Indices<Rank> extents{};
  Indices<Rank> strides{};
  int64_t offset = 0;
  int axis = 0;
  int kept = 0;

  ISOKERN_FUNCTION void take(int64_t index) {
    check_index(ViewAccess::owner(parent), axis, index, parent.extent(axis));
    offset += index * parent.stride(axis++);
  }

  ISOKERN_FUNCTION void take(Slice slice) {
    if (slice.begin < 0 || slice.begin > slice.end || slice.end > parent.extent(axis)) {
#ifdef __CUDA_ARCH__
      printf("view \"%s\": the slice %lld to %lld of axis %d is outside its extent %lld\n",
             ViewAccess::owner(parent).name(), static_cast<long long>(slice.begin),
             static_cast<long long>(slice.end), axis, static_cast<long long>(parent.extent(axis)));
      __trap();
#else
      refuse_slice(parent.label().c_str(), axis, slice.begin, slice.end, parent.extent(axis));
#endif
    }
    extents[kept] = slice.end - slice.begin;
    strides[kept++] = parent.stride(axis);
    offset += slice.begin * parent.stride(axis++);
  }

  ISOKERN_FUNCTION void take(All /*all*/) { take(Slice{0, parent.extent(axis)}); }
};

}  // namespace detail

/// Part of a view, which shares its elements and their ownership. An index drops its axis, and a Slice or
/// All keeps it. The layout stays the parent's where the part is packed too. Bounds are always checked.
template <class T, int Rank, Layout L, class... Arguments>
ISOKERN_FUNCTION auto subview(const View<T, Rank, L>& view, Arguments... arguments) {
  static_assert(sizeof...(Arguments) == Rank, "subview takes one argument for each axis of the view");
  using Part = typename detail::SubviewType<T, L, Arguments...>::Type;
  detail::Cutter<View<T, Rank, L>, Part::kRank> cutter{view};
  (cutter.take(arguments), ...);
  return detail::ViewAccess::part_of<Part>(view, view.size() > 0 ? cutter.offset : 0, cutter.extents,
                                           cutter.strides);
}

}  // namespace isokern

#pragma GCC visibility pop
