#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "backends/webgpu/imports.hpp"

namespace isokern::detail::webgpu {

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>;

template <class Handle>
Owned<Handle> own(Handle handle, void (*release)(Handle)) {
  return {handle, release};
}

inline WGPUStringView view_of(std::string_view text) { return {text.data(), text.size()}; }

inline std::string text_of(WGPUStringView view) {
  if (view.data == nullptr) return {};
  return view.length == WGPU_STRLEN ? std::string(view.data) : std::string(view.data, view.length);
}

}  // namespace isokern::detail::webgpu
