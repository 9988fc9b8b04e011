#include "io/hdf5/layouts.hpp"

#include <fmt/format.h>

#include "core/sensor.hpp"
#include "core/text.hpp"

namespace isokern::detail::hdf5 {
namespace {

Handle object_at(hid_t file, const std::string& path) { return H5Oopen(file, path.c_str(), H5P_DEFAULT); }

bool exists(hid_t file, const std::string& path) { return object_at(file, path) >= 0; }

std::string text_attribute(hid_t file, const char* name) {
  const Handle attribute = H5Aopen(file, name, H5P_DEFAULT);
  const Handle type = H5Aget_type(attribute);
  if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1)
    return "";
  if (H5Tis_variable_str(type) > 0) {
    char* letters = nullptr;
    H5Aread(attribute, type, static_cast<void*>(&letters));
    const std::unique_ptr<char, herr_t (*)(void*)> owner(letters, H5free_memory);
    return letters != nullptr ? letters : "";
  }
  std::string text(H5Tget_size(type), '\0');
  H5Aread(attribute, type, text.data());
  return text.substr(0, text.find('\0'));
}

std::optional<events::Sensor> sensor_of(const InputFile& input, hid_t file) {
  const std::string geometry = folded(text_attribute(file, "geometry"));
  if (geometry.empty()) return {};
  const size_t cross = geometry.find('x');
  const int64_t width = parse_integer(trimmed(geometry.substr(0, cross))).value_or(0);
  const int64_t height = parse_integer(trimmed(geometry.substr(cross + 1))).value_or(0);
  if (cross == std::string::npos || !is_valid_sensor(width, height))
    input.refuse(fmt::format("gives the sensor size {}, but each side must be from 1 to {}",
                             detail::quoted(geometry), kLongestSensorSide));
  return checked_sensor(width, height);
}

DType numbers_in(const Dataset& dataset, hid_t type) {
  const std::optional<DType> dtype = dtype_for(type);
  if (!dtype) dataset.refuse("does not hold plain numbers");
  return *dtype;
}

Handle copy_of(DType dtype) { return H5Tcopy(native_type(dtype)); }

class Finder {
 public:
  Finder(const Recording& recording, hid_t file) : recording_(recording), file_(file) {
    table_.rules.time_unit = parse_time_unit(recording.options.time_unit);
  }

  EventTable find() {
    const std::optional<std::string>& stream = recording_.options.stream;
    std::string camera = stream.value_or("left");
    camera.erase(0, camera.find_first_not_of('/'));
    std::vector<std::string> paths = {"/davis/" + camera + "/events", "/prophesee/" + camera,
                                      "/" + camera + "/events", "/" + camera};
    if (!stream) paths.insert(paths.begin(), {"/CD/events", "/events", "/"});
    for (const std::string& path : paths) {
      const H5I_type_t kind = H5Iget_type(object_at(file_, path));
      if (kind == H5I_DATASET) take_dataset(path);
      if (kind == H5I_GROUP) take_group(path);
      if (!table_.parts.empty()) return std::move(table_);
    }
    recording_.file.refuse(fmt::format(
        "has no events {}; a group of columns needs one of each of these names: {}",
        stream ? "under " + detail::quoted(*stream)
               : "in /CD/events, /events, /davis/left/events or the root, so name their path as the stream",
        kColumnNames));
  }

 private:
  void take_group(const std::string& path) {
    std::vector<std::string> names;
    const auto note = [](hid_t, const char* name, const H5L_info_t*, void* list) {
      static_cast<std::vector<std::string>*>(list)->emplace_back(name);
      return herr_t{0};
    };
    H5Literate(object_at(file_, path), H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, note, &names);
    const std::optional<ColumnOrder> columns = find_columns(names);
    if (!columns) return;
    for (const Role role : {kT, kX, kY, kP}) {
      const Dataset dataset(recording_.file, file_,
                            (path == "/" ? path : path + "/") + names[columns->at(role)]);
      if (dataset.shape().size() != 1)
        dataset.refuse(fmt::format("must be a vector, not of shape {}", format_shape(dataset.shape())));
      const DType dtype = numbers_in(dataset, dataset.type());
      table_.parts.push_back({dataset, copy_of(dtype)});
      table_.fields.at(role) = {nullptr, itemsize(dtype), dtype};
      if (dataset.shape()[0] != table_.rows())
        dataset.refuse(
            fmt::format("has {} rows, where the times have {}", dataset.shape()[0], table_.rows()));
    }
    table_.is_sorted = exists(file_, "/ms_to_idx") || text_attribute(file_, "sorted") == "t";
    for (const std::string& group : {path, path.substr(0, path.rfind('/')), std::string()}) {
      if (exists(file_, group + "/t_offset")) return take_offset(group + "/t_offset");
    }
  }

  void take_offset(const std::string& path) {
    const Dataset offset(recording_.file, file_, path);
    if ((!offset.shape().empty() && offset.shape() != Shape{1}) || H5Tget_class(offset.type()) != H5T_INTEGER)
      offset.refuse("must be one integer, in microseconds");
    table_.rules.time_offset = *static_cast<const int64_t*>(offset.read(0, 1, H5T_NATIVE_INT64).raw_data());
  }

  void take_dataset(const std::string& path) {
    const Dataset dataset(recording_.file, file_, path);
    const Shape& shape = dataset.shape();
    if (H5Tget_class(dataset.type()) == H5T_COMPOUND && shape.size() == 1) {
      table_.is_sorted = path == "/CD/events" && exists(file_, "/CD/indexes");
      return take_records(dataset);
    }
    if (shape.size() != 2 || shape[1] != 4)
      dataset.refuse(
          fmt::format("must be a vector of records or of shape (N, 4), not {}", format_shape(shape)));
    const std::optional<std::string> order =
        recording_.options.order || !path.starts_with("/davis/") ? recording_.options.order : "xytp";
    const DType dtype = numbers_in(dataset, dataset.type());
    table_.parts.push_back({dataset, copy_of(dtype)});
    table_.fields.fill({nullptr, 4 * itemsize(dtype), dtype});
    table_.rules.order_is_assumed = !order;
    std::ranges::transform(parse_column_order(order), table_.offsets.begin(),
                           [&](int column) { return column * itemsize(dtype); });
  }

  /// Records are read as they are stored, which spares HDF5's slow conversion of members.
  void take_records(const Dataset& dataset) {
    const hid_t type = dataset.type();
    std::vector<std::string> names;
    for (int member = 0; member < H5Tget_nmembers(type); ++member) {
      const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(type, member), H5free_memory);
      names.emplace_back(name ? name.get() : "");
    }
    const std::optional<ColumnOrder> columns = find_columns(names);
    if (!columns) dataset.refuse(fmt::format("needs one member of each of these names: {}", kColumnNames));
    if (H5Tdetect_class(type, H5T_VLEN) > 0) dataset.refuse("has members of varying length");
    const auto stride = static_cast<int64_t>(H5Tget_size(type));
    for (const Role role : {kT, kX, kY, kP}) {
      const Handle member = H5Tget_member_type(type, columns->at(role));
      const DType dtype = numbers_in(dataset, member);
      const auto offset = static_cast<int64_t>(H5Tget_member_offset(type, columns->at(role)));
      if (static_cast<int64_t>(H5Tget_size(member)) != itemsize(dtype) || offset < 0 ||
          offset > stride - itemsize(dtype))
        dataset.refuse("has members of an unusual size");
      table_.fields.at(role) = {nullptr, stride, dtype, H5Tget_order(member) == H5T_ORDER_BE};
      table_.offsets.at(role) = offset;
    }
    table_.parts.push_back({dataset, H5Tcopy(type)});
  }

  const Recording& recording_;
  hid_t file_;
  EventTable table_;
};

}  // namespace

EventTable find_events(Recording& recording) {
  register_filters();
  // The file stays open for as long as a dataset of it does.
  const Handle file = H5Fopen(recording.path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  if (file < 0) recording.file.refuse(fmt::format("cannot be opened as HDF5: {}", last_error()));
  if (!recording.options.sensor) recording.sensor = sensor_of(recording.file, file);
  return Finder(recording, file).find();
}

}  // namespace isokern::detail::hdf5
