#pragma once

#include <set>
#include <string>
#include <vector>

#include "io/hdf5/helper/library.hpp"

// Finding things in a file. What is absent is told apart from what is damaged, which throws.
namespace isokern::detail::hdf5 {

Handle open_file(const std::string& path);

/// Of the file that holds `object`.
platform::FileVersion version_of(hid_t object);

/// Starts the clock on a walk through an index, which may be much of the file that holds `object`.
void allow_time_for_index(hid_t object);

/// Since the last reply. Links and external storage lead to other files than the one that was named.
inline std::set<std::string> files_reached;

std::optional<Handle> find_object(hid_t file, const std::string& path);

std::vector<std::string> names_in(hid_t group, size_t most = SIZE_MAX);

/// An attribute; empty if it is no text.
std::optional<std::string> find_text(hid_t object, const std::string& name);

}  // namespace isokern::detail::hdf5
