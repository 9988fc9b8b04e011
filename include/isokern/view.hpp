#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "isokern/detail/view_storage.hpp"

/// Whether each access to a view checks its indices. Define it alike in all files of a program.
#ifndef ISOKERN_CHECK_BOUNDS
#ifdef NDEBUG
#define ISOKERN_CHECK_BOUNDS 0
#else
#define ISOKERN_CHECK_BOUNDS 1
#endif
#endif

#pragma GCC visibility push(default)

namespace isokern {

enum class Layout : uint8_t {
  right,   ///< Packed, with the last index running fastest, as in C and NumPy.
  left,    ///< Packed, with the first index running fastest, as in Fortran.
  stride,  ///< Any stride of 0 or more for each axis.
};

/// One number for each axis.
template <int Rank>
struct Indices {
  Indices() = default;
  template <class... Integers>
    requires(sizeof...(Integers) == Rank && Rank > 0 && (std::is_integral_v<Integers> && ...))
  ISOKERN_FUNCTION Indices(Integers... numbers) : values{static_cast<int64_t>(numbers)...} {}

  ISOKERN_FUNCTION int64_t& operator[](int axis) { return values[axis]; }
  ISOKERN_FUNCTION int64_t operator[](int axis) const { return values[axis]; }

  int64_t values[Rank > 0 ? Rank : 1] = {};
};

struct ViewOptions {
  /// Names the view in error messages.
  std::string_view label{};
  /// Otherwise the elements start with unspecified values.
  bool zeroed = true;
};

namespace detail {

struct ViewAccess;

ISOKERN_INLINE void check_index(const ViewOwner& owner, int axis, int64_t index, int64_t extent) {
  if (index >= 0 && index < extent) return;
#ifdef __CUDA_ARCH__
  printf("view \"%s\": index %lld of axis %d is outside its extent %lld\n", owner.name(),
         static_cast<long long>(index), axis, static_cast<long long>(extent));
  __trap();
#else
  refuse_index(owner.label().c_str(), axis, index, extent);
#endif
}

}  // namespace detail

/// A handle to an array of `Rank` axes that loop bodies index. Copies share the elements, the last owner
/// frees them, and a const handle can still write them; `View<const T, ...>` cannot.
template <class T, int Rank, Layout L = Layout::right>
class View {
  static_assert(Rank >= 0 && Rank <= 8, "a view has 0 to 8 axes");
  static_assert(std::is_trivially_copyable_v<T>, "a view's elements must be trivially copyable");
  static_assert(alignof(T) <= 64, "a view's elements may be aligned to 64 bytes at most");

 public:
  using Element = T;
  static constexpr int kRank = Rank;
  static constexpr Layout kLayout = L;

  /// No elements.
  View() = default;

  /// Zeros on `device`, with one extent for each axis.
  template <class... Integers>
    requires(std::is_integral_v<Integers> && ...)
  explicit View(const Device& device, Integers... extents)
      : View(device, indices_of(extents...), ViewOptions{}) {}

  View(const Device& device, const Indices<Rank>& extents, const ViewOptions& options = {})
      : extents_(extents), strides_(packed_strides(extents)) {
    allocate(device, options);
  }

  View(const Device& device, const Indices<Rank>& extents, const Indices<Rank>& strides,
       const ViewOptions& options)
    requires(L == Layout::stride)
      : extents_(extents), strides_(strides) {
    allocate(device, options);
  }

  /// A view of the caller's memory on `device`. It owns nothing.
  static View wrap(T* data, const Indices<Rank>& extents, const Device& device = {}) {
    return View(data, extents, packed_strides(extents), device);
  }

  static View wrap(T* data, const Indices<Rank>& extents, const Indices<Rank>& strides, const Device& device)
    requires(L == Layout::stride)
  {
    return View(data, extents, strides, device);
  }

  /// Shares an array's elements. Throws InvalidArgument unless it has this dtype, rank and layout.
  explicit View(const Array& array, std::string_view label = {}) {
    detail::check_viewable(array, dtype_of<T>(), Rank);
    const Shape strides = array.strides();
    for (int axis = 0; axis != Rank; ++axis) extents_[axis] = array.shape()[axis];
    strides_ = packed_strides(extents_);
    for (int axis = 0; axis != Rank && array.size() > 0; ++axis) {
      if (extents_[axis] == 1 || strides_[axis] == strides[axis]) continue;
      if (L != Layout::stride) detail::refuse_layout(array);
      strides_[axis] = strides[axis];
    }
    data_ = static_cast<T*>(array.raw_data());
    owner_ = {array, array.device(), label, ISOKERN_CHECK_BOUNDS};
  }

  /// To const elements, and to a layout that says no more than this one does.
  template <class U, Layout M>
    requires((std::is_same_v<T, U> || std::is_same_v<T, const U>) &&
             (L == M || L == Layout::stride || (Rank <= 1 && M != Layout::stride)))
  ISOKERN_FUNCTION View(const View<U, Rank, M>& other)
      : data_(other.data_), extents_(other.extents_), strides_(other.strides_), owner_(other.owner_) {}

  /// Or it would go through an Array, which knows no const.
  template <class U, int OtherRank, Layout M>
    requires(OtherRank != Rank || (std::is_const_v<U> && !std::is_const_v<T>))
  View(const View<U, OtherRank, M>& other) = delete;

  /// The same elements, for the built-in operations.
  operator Array() const
    requires(std::is_arithmetic_v<T> || detail::ComplexNumber<T>)
  {
    return Array::wrap(const_cast<std::remove_const_t<T>*>(data_),
                       Shape(extents_.values, extents_.values + Rank), dtype_of<T>(), device(),
                       Shape(strides_.values, strides_.values + Rank), owner_.share());
  }

  /// An element, from code that runs on the view's device.
  template <class... Integers>
  ISOKERN_INLINE T& operator()(Integers... indices) const {
    static_assert(sizeof...(Integers) == Rank, "a view takes one index for each of its axes");
    static_assert((std::is_integral_v<Integers> && ...), "a view's indices are integers");
    return data_[offset_of(std::make_integer_sequence<int, sizeof...(Integers)>(),
                           static_cast<int64_t>(indices)...)];
  }

  ISOKERN_FUNCTION T* data() const { return data_; }
  ISOKERN_FUNCTION const Indices<Rank>& extents() const { return extents_; }
  ISOKERN_FUNCTION int64_t extent(int axis) const { return extents_[axis]; }
  /// In elements.
  ISOKERN_FUNCTION int64_t stride(int axis) const { return strides_[axis]; }

  ISOKERN_FUNCTION int64_t size() const {
    int64_t count = Rank > 0 || data_ != nullptr ? 1 : 0;
    for (int axis = 0; axis != Rank; ++axis) count *= extents_[axis];
    return count;
  }

  /// The elements from the first to the last, gaps included.
  ISOKERN_FUNCTION int64_t span() const {
    int64_t reach = 1;
    for (int axis = 0; axis != Rank; ++axis) reach += (extents_[axis] - 1) * strides_[axis];
    return size() == 0 ? 0 : reach;
  }

  /// Whether the span has no gaps, in whatever order the axes come.
  ISOKERN_FUNCTION bool span_is_contiguous() const {
    int64_t packed = 1;
    for (int pass = 0; pass != Rank; ++pass) {
      for (int axis = 0; axis != Rank; ++axis) {
        if (strides_[axis] == packed) packed *= extents_[axis];
      }
    }
    return size() == 0 || packed == size();
  }

  /// The GPU that holds the elements, or `cpu`.
  Device device() const { return owner_.device(); }
  std::string label() const { return owner_.label(); }

 private:
  template <class, int, Layout>
  friend class View;
  friend struct detail::ViewAccess;

  View(T* data, const Indices<Rank>& extents, const Indices<Rank>& strides, const Device& device)
      : data_(data), extents_(extents), strides_(strides), owner_({}, device, {}, false) {
    detail::check_wrapped_view(bytes(device));
  }

  template <class... Integers>
  static Indices<Rank> indices_of(Integers... extents) {
    static_assert(sizeof...(Integers) == Rank, "a view takes one extent for each of its axes");
    return Indices<Rank>(extents...);
  }

  // Extents too large for any memory wrap here, and are refused afterwards.
  ISOKERN_INLINE static Indices<Rank> packed_strides(const Indices<Rank>& extents) {
    Indices<Rank> strides;
    uint64_t stride = 1;
    for (int k = 0; k != Rank; ++k) {
      const int axis = L == Layout::left ? k : Rank - 1 - k;
      strides[axis] = static_cast<int64_t>(stride);
      stride *= extents[axis];
    }
    return strides;
  }

  void allocate(const Device& device, const ViewOptions& options) {
    const Array memory = detail::allocate_view(bytes(device), options.zeroed);
    data_ = static_cast<T*>(memory.raw_data());
    owner_ = {memory, device, options.label, ISOKERN_CHECK_BOUNDS};
  }

  detail::ViewBytes bytes(const Device& device) const {
    return {const_cast<std::remove_const_t<T>*>(data_),
            sizeof(T),
            Rank,
            extents_.values,
            strides_.values,
            device};
  }

  template <int Axis>
  ISOKERN_INLINE int64_t step(int64_t index) const {
    if constexpr (ISOKERN_CHECK_BOUNDS) detail::check_index(owner_, Axis, index, extents_[Axis]);
    constexpr bool kIsUnit = (L == Layout::right && Axis == Rank - 1) || (L == Layout::left && Axis == 0);
    return kIsUnit ? index : index * strides_[Axis];
  }

  template <int... Axes, class... Integers>
  ISOKERN_INLINE int64_t offset_of(std::integer_sequence<int, Axes...> /*axes*/, Integers... indices) const {
    return (int64_t{0} + ... + step<Axes>(indices));
  }

  T* data_ = nullptr;
  Indices<Rank> extents_;
  Indices<Rank> strides_;
  detail::ViewOwner owner_;
};

namespace detail {

struct ViewAccess {
  template <class V>
  static ViewBytes bytes(const V& view) {
    return view.bytes(view.device());
  }

  template <class V>
  ISOKERN_FUNCTION static const ViewOwner& owner(const V& view) {
    return view.owner_;
  }

  template <class V>
  ISOKERN_INLINE static V unowned(typename V::Element* data, const Indices<V::kRank>& extents) {
    V view;
    view.data_ = data;
    view.extents_ = extents;
    view.strides_ = V::packed_strides(extents);
    return view;
  }

  /// Elements of `parent`, which the result shares.
  template <class Part, class V>
  ISOKERN_FUNCTION static Part part_of(const V& parent, int64_t offset, const Indices<Part::kRank>& extents,
                                       const Indices<Part::kRank>& strides) {
    Part part;
    part.data_ = parent.data_ + offset;
    part.extents_ = extents;
    part.strides_ = strides;
    part.owner_ = parent.owner_;
    return part;
  }
};

}  // namespace detail
}  // namespace isokern

#pragma GCC visibility pop
