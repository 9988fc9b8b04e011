#include "io/hdf5/helper/objects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace isokern::detail::hdf5 {
namespace {

struct Names {
  std::vector<std::string> found;
  size_t most;

  template <class Info>
  static herr_t note(hid_t, const char* name, const Info*, void* list) {
    auto& names = *static_cast<Names*>(list);
    names.found.emplace_back(name);
    return names.found.size() < names.most ? 0 : 1;
  }
};

/// Whether `name` is `wanted` with one byte changed. A few such are names that people choose.
bool is_garbled(std::string name, const std::string& wanted) {
  if (name.size() != wanted.size() ||
      is_among(name, {"x_offset", "y_offset", "z_offset", "T_offset", "Geometry"}))
    return false;
  const auto [found, expected] = std::ranges::mismatch(name, wanted);
  if (found != name.end()) *found = *expected;
  return name == wanted;
}

/// Older files have no checksums, so a look-up may miss a name that is there. Most are then missed aloud, but
/// a file may do without these two.
void check_absent(const std::string& wanted, const std::vector<std::string>& names) {
  const bool is_optional = is_among(wanted, {"geometry", "t_offset"});
  for (const std::string& name : names) {
    if (is_optional ? is_garbled(name, wanted) : name == wanted)
      throw Failure(fmt::format("the name {} is garbled", detail::quoted(wanted)));
  }
}

constexpr size_t kMostNamesChecked = 256;

std::string text_in(hid_t attribute, hid_t type) {
  const H5T_class_t kind = checked(H5Tget_class(type));
  const hssize_t count = checked(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))));
  if ((kind == H5T_INTEGER || kind == H5T_FLOAT) && (count == 1 || count == 2)) {
    std::array<double, 2> numbers{};
    checked(H5Aread(attribute, H5T_NATIVE_DOUBLE, numbers.data()));
    return count == 1 ? fmt::format("{}", numbers[0]) : fmt::format("{} {}", numbers[0], numbers[1]);
  }
  if (kind != H5T_STRING || count != 1) return "";
  if (checked(H5Tis_variable_str(type)) > 0) {
    char* letters = nullptr;
    checked(H5Aread(attribute, type, static_cast<void*>(&letters)));
    const std::unique_ptr<char, herr_t (*)(void*)> owner(letters, H5free_memory);
    return letters != nullptr ? letters : "";
  }
  std::string text(H5Tget_size(type), '\0');
  checked(H5Aread(attribute, type, text.data()));
  return text.substr(0, text.find('\0'));
}

herr_t note_linking_file(const char* file, const char*, const char*, const char*, unsigned*, hid_t, void*) {
  files_reached.insert(file);
  return 0;
}

}  // namespace

Handle open_file(const std::string& path) try {
  const Handle access = H5Pcreate(H5P_FILE_ACCESS);
  checked(H5Pset_fapl_sec2(access));
  return H5Fopen(path.c_str(), H5F_ACC_RDONLY, access);
} catch (const Failure& failure) {
  throw Problem(fmt::format("cannot be opened as HDF5: {}", failure.what()));
}

platform::FileVersion version_of(hid_t object) {
  void* descriptor = nullptr;
  const Handle file = H5Iget_file_id(object);
  checked(H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor));
  return platform::file_version(*static_cast<const int*>(descriptor));
}

void allow_time_for_index(hid_t object) { allow_time_for(static_cast<double>(version_of(object).bytes) / 4); }

std::optional<Handle> find_object(hid_t file, const std::string& path) {
  const Handle links = H5Pcreate(H5P_LINK_ACCESS);
  checked(H5Pset_elink_cb(links, note_linking_file, nullptr));
  Handle object = H5Oopen(file, "/", H5P_DEFAULT);
  for (const std::string name : std::filesystem::path(path).relative_path()) {
    if (name.empty() || name == ".") continue;
    if (H5Iget_type(object) != H5I_GROUP) return {};
    if (checked(H5Lexists(object, name.c_str(), H5P_DEFAULT)) == 0) {
      check_absent(name, names_in(object, kMostNamesChecked));
      return {};
    }
    object = H5Oopen(object, name.c_str(), links);
    files_reached.insert(name_from(H5Fget_name, object));
  }
  return object;
}

std::vector<std::string> names_in(hid_t group, size_t most) {
  Names names{{}, most};
  checked(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, Names::note<H5L_info_t>, &names));
  return std::move(names.found);
}

std::optional<std::string> find_text(hid_t object, const std::string& name) {
  if (checked(H5Aexists(object, name.c_str())) == 0) {
    Names names{{}, kMostNamesChecked};
    checked(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, Names::note<H5A_info_t>, &names));
    check_absent(name, names.found);
    return {};
  }
  const Handle attribute = H5Aopen(object, name.c_str(), H5P_DEFAULT);
  const Handle type = H5Aget_type(attribute);
  std::string text = text_in(attribute, type);
  if (checked(H5Tis_variable_str(type)) > 0 && checked(H5Tget_strpad(type)) == kOwnPadding) {
    const std::optional<std::string> checksum = find_text(object, checksum_name(name));
    if (checksum && *checksum != checksum_of(text))
      throw Failure(fmt::format("the attribute {} does not match its checksum", detail::quoted(name)));
  }
  return text;
}

}  // namespace isokern::detail::hdf5
