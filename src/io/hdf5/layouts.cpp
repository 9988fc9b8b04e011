#include "io/hdf5/layouts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "io/events/enclosing.hpp"

namespace isokern::detail::hdf5 {
namespace {

using Kind = Object::Kind;

std::optional<events::Sensor> sensor_of(const InputFile& input, const Input& file) {
  const std::optional<std::string> text = file.text("geometry");
  if (!text) return {};
  const std::string geometry = folded(*text);
  const size_t cross = geometry.find('x');
  if (cross == std::string::npos)
    input.refuse(
        fmt::format("has a geometry {} that is no sensor size such as 640x480; give the sensor (--sensor)",
                    detail::quoted(geometry)));
  return stated_sensor(input, geometry.substr(0, cross), geometry.substr(cross + 1));
}

class Finder {
 public:
  Finder(const events::ReadOptions& options, EventTable& table)
      : options_(options), file_(*table.file), table_(table) {}

  void find() {
    const std::optional<std::string>& stream = options_.stream;
    std::string camera = stream.value_or("left");
    camera.erase(0, camera.find_first_not_of('/'));
    std::vector<std::string> paths = {"/davis/" + camera + "/events", "/prophesee/" + camera,
                                      "/" + camera + "/events", "/" + camera};
    if (!stream) paths.insert(paths.begin(), {"/CD/events", "/events", "/"});
    for (const std::string& path : paths) {
      const Kind kind = file_.object(path).kind;
      if (kind == Kind::dataset) take_dataset(path);
      if (kind == Kind::group) take_group(path);
      if (!table_.parts.empty()) return;
    }
    file_.refuse(fmt::format(
        "has no events {}; a group of columns needs one of each of these names: {}",
        stream ? "under " + detail::quoted(*stream)
               : "in /CD/events, /events, /davis/left/events or the root, so name their path as the stream",
        kColumnNames));
  }

  void find_triggers() {
    const std::string path = "/EXT_TRIGGER/events";
    if (file_.object(path).kind != Kind::dataset) return;
    const Dataset& dataset = table_.parts.emplace_back(file_.dataset(path));
    for (const auto& [role, name] : {std::pair{kT, "t"}, {kX, "id"}, {kP, "p"}}) {
      const auto member = std::ranges::find(dataset.members, std::string(name), &Member::name);
      if (member == dataset.members.end() || dataset.shape.size() != 1)
        file_.refuse(dataset, "must be a vector of records with the members t, id and p");
      take_member(dataset, *member, role);
    }
  }

 private:
  DType numbers_in(const Dataset& dataset, std::optional<DType> dtype) const {
    if (!dtype) file_.refuse(dataset, "does not hold plain numbers");
    return *dtype;
  }

  void take_group(const std::string& path) {
    const std::vector<std::string> names = file_.names_in(path);
    const std::optional<ColumnOrder> columns = find_columns(names);
    if (!columns) return;
    for (const Role role : {kT, kX, kY, kP}) {
      const Dataset& dataset = table_.parts.emplace_back(
          file_.dataset((path == "/" ? path : path + "/") + names[columns->at(role)]));
      if (dataset.shape.size() != 1)
        file_.refuse(dataset, fmt::format("must be a vector, not of shape {}", format_shape(dataset.shape)));
      table_.fields.at(role) = {nullptr, dataset.item_bytes, numbers_in(dataset, dataset.dtype)};
      if (dataset.shape[0] != table_.rows())
        file_.refuse(dataset,
                     fmt::format("has {} rows, where the times have {}", dataset.shape[0], table_.rows()));
    }
    for (const std::string& group : {path, path.substr(0, path.rfind('/')), std::string()}) {
      if (file_.object(group + "/t_offset").kind != Kind::none)
        return take_offset(file_.dataset(group + "/t_offset"));
    }
  }

  void take_offset(const Dataset& offset) {
    if ((!offset.shape.empty() && offset.shape != Shape{1}) || !offset.dtype || is_float(*offset.dtype))
      file_.refuse(offset, "must be one integer, in microseconds");
    file_.read({&offset, 1}, 0, 1, [&](std::span<const uint8_t* const> bytes) {
      visit_dtype(numbers_in(offset, offset.dtype), [&]<class T>(T value) {
        std::memcpy(&value, bytes[0], sizeof(value));
        table_.rules.time_offset = static_cast<int64_t>(value);  // NOLINT(bugprone-signed-char-misuse)
      });
    });
  }

  void take_dataset(const std::string& path) {
    const Dataset& dataset = table_.parts.emplace_back(file_.dataset(path));
    const Shape& shape = dataset.shape;
    if (!dataset.members.empty() && shape.size() == 1) return take_records(dataset);
    if (shape.size() != 2 || shape[1] != 4)
      file_.refuse(dataset, fmt::format("must be a vector of records or of shape (N, 4), not {}",
                                        format_shape(shape)));
    const std::optional<std::string> order =
        options_.order || !path.starts_with("/davis/") ? options_.order : "xytp";
    table_.fields.fill({nullptr, 4 * dataset.item_bytes, numbers_in(dataset, dataset.dtype)});
    table_.rules.order_is_assumed = !order;
    std::ranges::transform(parse_column_order(order), table_.offsets.begin(),
                           [&](int column) { return column * dataset.item_bytes; });
  }

  void take_records(const Dataset& dataset) {
    std::vector<std::string> names(dataset.members.size());
    std::ranges::transform(dataset.members, names.begin(), &Member::name);
    const std::optional<ColumnOrder> columns = find_columns(names);
    if (!columns)
      file_.refuse(dataset, fmt::format("needs one member of each of these names: {}", kColumnNames));
    for (const Role role : {kT, kX, kY, kP}) take_member(dataset, dataset.members[columns->at(role)], role);
  }

  void take_member(const Dataset& dataset, const Member& member, Role role) {
    const DType dtype = numbers_in(dataset, member.dtype);
    if (member.offset < 0 || member.offset > dataset.item_bytes - itemsize(dtype))
      file_.refuse(dataset, "has a member outside its record");
    table_.fields.at(role) = {nullptr, dataset.item_bytes, dtype, member.is_big_endian};
    table_.offsets.at(role) = member.offset;
  }

  const events::ReadOptions& options_;
  const Input& file_;
  EventTable& table_;
};

/// From an attribute of the times, else of their group, else of the file.
std::optional<int> stated_time_unit(const EventTable& table) {
  const std::string& times = table.parts[kT].path;
  const std::string group = std::filesystem::path(times).parent_path();
  for (const auto& [path, name, text] :
       table.file->texts({times, group, "/"}, {"time_unit", "unit", "units"})) {
    const std::vector<std::string> words = words_in(text);
    const auto unit =
        std::ranges::find_if(words, [](const auto& word) { return unit_called(word).has_value(); });
    const auto is_factor = [](const std::string& word) { return is_digit(word[0]); };
    if (unit != words.end() && std::none_of(words.begin(), unit, is_factor)) return unit_called(*unit);
    // Elsewhere it may be the unit of something else.
    if (unit != words.end() || name == "time_unit" || (path == times && table.parts.size() > 1)) {
      table.file->refuse(fmt::format("has an attribute {} of {} that is not s, ms, us or ns; {}", name,
                                     detail::quoted(path), kGiveTimeUnit));
    }
  }
  return {};
}

/// From an attribute of a group, or from a dataset of one number in it.
std::optional<std::string> side_named(const Input& file, const std::string& group, const std::string& name) {
  if (const auto found = file.texts({group}, {name}); !found.empty()) return found[0][2];
  const std::string path = std::filesystem::path(group) / name;
  if (const Object object = file.object(path); object.kind != Kind::dataset || object.elements != 1)
    return {};
  const Dataset side = file.dataset(path);
  if (!side.dtype || side.shape.size() > 1) file.refuse(side, "is no number; give the sensor (--sensor)");
  std::string text;
  file.read({&side, 1}, 0, 1, [&](std::span<const uint8_t* const> bytes) {
    text = number_as_text(bytes[0], side.dtype.value());
  });
  return text;
}

/// The files with ts, xs, ys and ps have an attribute of the height and the width. Some writers swap those.
std::optional<events::Sensor> sensor_of_resolution(const EventTable& table) {
  constexpr int64_t kSampledRows = 1 << 14;
  const std::vector<std::string> sides = words_in(table.file->text("sensor_resolution").value_or(""));
  if (sides.size() != 2) return {};
  const int64_t height = parse_integer(sides[0]).value_or(0);
  const int64_t width = parse_integer(sides[1]).value_or(0);
  if (!is_valid_sensor(width, height)) return {};
  EventBuffer sample(0);
  table.append(sample, 0, std::min(table.rows(), kSampledRows));
  events::Sensor least{1, 1};
  widen_to_hold(least, sample);
  const bool is_swapped = least.width > width && least.width <= height && least.height <= width;
  return is_swapped ? checked_sensor(height, width) : checked_sensor(width, height);
}

/// A width and a height beside the events, or in any group above them.
std::optional<events::Sensor> sensor_beside(const InputFile& input, const EventTable& table) {
  const std::filesystem::path times = table.parts[kT].path;
  for (auto group = table.parts.size() == 1 ? times : times.parent_path();; group = group.parent_path()) {
    const auto width = side_named(*table.file, group, "width");
    const auto height = width ? side_named(*table.file, group, "height") : std::nullopt;
    if (width && height) return stated_sensor(input, *width, *height);
    if (!group.has_relative_path()) return sensor_of_resolution(table);
  }
}

bool has_own_columns(const EventTable& table) {
  constexpr std::array kDtypes = {DType::int64, DType::uint16, DType::uint16, DType::uint8};
  return std::ranges::equal(table.parts, kDtypes, {}, &Dataset::dtype) &&
         table.parts[kT].path == "/events/t" && table.parts[kT].chunk_rows == kVectorChunk;
}

/// HDF5 passes over an attribute whose header is damaged. Its name is then still near the start of the file.
void check_geometry_is_absent(const InputFile& file) {
  using namespace std::string_view_literals;
  std::string start(1 << 16, '\0');
  file.read_at(0, start.data(), std::ssize(start));
  if (start.find("geometry\0"sv) != std::string::npos)
    file.refuse("is damaged, or has its geometry elsewhere than in the root; give the sensor (--sensor)");
}

/// From an index with an entry for each `period_us`.
OrderClaim claim_of_index(const Object& index, uint64_t period_us, uint64_t jitter_us) {
  if (index.kind != Kind::dataset) return {};
  // Writers differ in what they note at either end.
  return {Trust::stated, jitter_us, (static_cast<uint64_t>(index.elements) + 2) * period_us};
}

}  // namespace

EventTable find_events(EventFile& recording) {
  const std::optional<int> time_unit = parse_time_unit(recording.options.time_unit);
  EventTable table{.file = std::make_unique<Input>(recording.file, recording.path), .rules = {time_unit}};
  if (!recording.options.sensor) recording.sensor = sensor_of(recording.file, *table.file);
  Finder(recording.options, table).find();
  if (!time_unit) table.rules.time_unit = stated_time_unit(table);
  if (!recording.options.sensor && !recording.sensor) recording.sensor = sensor_beside(recording.file, table);
  const bool should_have_geometry = table.parts[kT].path == "/CD/events" || has_own_columns(table);
  if (should_have_geometry && !recording.options.sensor && !recording.sensor)
    check_geometry_is_absent(recording.file);
  return table;
}

EventTable find_triggers(EventFile& recording) {
  EventTable table{.file = std::make_unique<Input>(recording.file, recording.path), .rules = {0}};
  Finder(recording.options, table).find_triggers();
  if (table.parts.empty() && table.file->object("/CD").kind == Kind::none)
    recording.refuse_triggers("; in HDF5, only Prophesee's layout has them");
  return table;
}

bool has_own_layout(const EventTable& table) {
  return has_own_columns(table) && table.file->text("geometry");
}

OrderClaim find_order_claim(const EventTable& table) {
  // Prophesee's cameras may step back within the low 12 bits of their clock.
  constexpr uint64_t kCameraJitter = 1 << 12;
  const Input& file = *table.file;
  const Dataset& times = table.parts[kT];
  if (times.path == "/CD/events") return claim_of_index(file.object("/CD/indexes"), 2000, kCameraJitter);
  if (table.parts.size() == 1) return {};
  if (const std::optional<std::string> digest = file.text(kSortedDigest))
    return {!digest->empty() && *digest == file.digest(times) ? Trust::proven : Trust::none};
  if (const Object index = file.object("/ms_to_idx"); index.kind != Kind::none)
    return claim_of_index(index, 1000, 0);
  // The attribute `sorted` alone does not tell which times it was written for.
  return {};
}

}  // namespace isokern::detail::hdf5
