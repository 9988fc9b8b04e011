#pragma once

#include <string>
#include <vector>

// A library that only a file format or a back end needs is not linked. A plugin beside isokern links it, and
// is loaded when one of its functions is first called. cmake/Plugins.cmake builds the plugins.
namespace isokern::detail {

/// Throws Unsupported if the plugin, or a library that it links, cannot be loaded.
void* plugin_function(const char* plugin, const char* name);

/// Has these libraries loaded ahead of the first plugin, so that they stand in for others of their names.
void prefer_libraries(std::vector<std::string> paths);

template <class Function, auto kFind>
struct Imported;

template <class Result, class... Arguments, bool kNoexcept, auto kFind>
struct Imported<Result(Arguments...) noexcept(kNoexcept), kFind> {
  static Result call(Arguments... arguments) {
    static const auto function = reinterpret_cast<Result (*)(Arguments...)>(kFind());
    return function(arguments...);
  }
};

}  // namespace isokern::detail

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
/// Within the namespace, hides a C function behind one of the same name and type that calls into the plugin.
#define ISOKERN_IMPORT(plugin, name)                                                        \
  inline void* find_##name() { return ::isokern::detail::plugin_function(#plugin, #name); } \
  inline constexpr auto name = &::isokern::detail::Imported<decltype(::name), find_##name>::call
// NOLINTEND(bugprone-macro-parentheses)
