#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>

#include "core/dtypes.hpp"
#include "core/text.hpp"
#include "io/events/encoder.hpp"
#include "io/events/npy_table.hpp"
#include "io/events/table.hpp"
#include "io/npy.hpp"
#include "isokern/npy.hpp"

namespace isokern::detail {
namespace {

/// The arrays of an archive, by their names without ".npy".
class NpzArrays {
 public:
  NpzArrays(const EventFile& recording, std::string_view notes)
      : file_(recording.file), archive_(std::make_shared<ZipArchive>(file_, recording.path, notes)) {
    for (const std::string& name : archive_->names()) {
      if (name.ends_with(".npy")) names_.push_back(name.substr(0, name.size() - 4));
    }
  }

  const std::shared_ptr<const ZipArchive>& archive() const { return archive_; }
  const std::vector<std::string>& names() const { return names_; }

  std::optional<std::string> find(std::string_view wanted) const {
    const auto found = std::ranges::find(names_, folded(wanted), folded);
    return found != names_.end() ? std::optional(*found) : std::nullopt;
  }

  StoredArray open(const std::string& name) const { return {file_, archive_->open(name + ".npy")}; }

  /// An array of one number, as text.
  std::string number(const std::string& name) const {
    StoredArray array = open(name);
    const auto [dtype, is_big_endian] = array.header.element;
    if (!array.header.fields.empty() || is_half(dtype) || is_complex(dtype) ||
        array.bytes.size != array.data_start + itemsize(dtype))
      file_.refuse(fmt::format("has a {} that is not one number; give the sensor (--sensor)", name));
    const Array value = Array::empty({}, dtype);
    array.bytes.read(array.data_start,
                     {static_cast<char*>(value.raw_data()), static_cast<size_t>(itemsize(dtype))});
    if (is_big_endian) reverse_bytes(value);
    return number_as_text(value.raw_data(), dtype);
  }

 private:
  const InputFile& file_;
  std::shared_ptr<const ZipArchive> archive_;
  std::vector<std::string> names_;
};

/// The four columns, or the one table.
std::vector<std::string> arrays_of_events(const EventFile& recording, const NpzArrays& arrays) {
  const std::vector<std::string>& names = arrays.names();
  const std::optional<std::string>& stream = recording.options.stream;
  if (stream) {
    if (std::ranges::count(names, *stream) > 0) return {*stream};
  } else {
    if (const auto columns = find_columns(names)) {
      const auto [t, x, y, p] = *columns;
      return {names[t], names[x], names[y], names[p]};
    }
    if (const auto table = arrays.find("events")) return {*table};
    std::vector<std::string> others = names;
    std::erase_if(others,
                  [](const std::string& name) { return is_among(folded(name), {"width", "height"}); });
    if (others.size() == 1) return others;
  }
  const std::string held = detail::quoted(fmt::format("{}", fmt::join(names, ", ")));
  if (stream) recording.file.refuse(fmt::format("has no array {}; it has {}", detail::quoted(*stream), held));
  recording.file.refuse(fmt::format(
      "has the arrays {}; name a table of events as the stream, or save one array of each of these names: {}",
      held, kColumnNames));
}

/// An array that waits in a temporary file, since the members of an archive come one after the other.
struct WaitingArray {
  WaitingArray(const std::filesystem::path& beside, DType dtype)
      : place(beside), rows(place.temporary_path(), dtype, {}) {}

  OutputFile place;
  NpyStack rows;
};

class NpzEncoder final : public Encoder {
 public:
  NpzEncoder(const std::filesystem::path& path, events::Sensor sensor)
      : path_(path), file_(path), sensor_(sensor) {
    expect_zip_built();
    for (const DType dtype : kOwnColumnDtypes) columns_.emplace_back(path, dtype);
  }

  void write(const events::Events& events, int64_t) override {
    const std::array columns = {events.t(), events.x(), events.y(), events.p()};
    for (const Role role : {kT, kX, kY, kP}) columns_[role].rows.append(columns.at(role));
  }

  void commit() override {
    std::vector<ZipSource> members;
    for (const Role role : {kT, kX, kY, kP}) {
      columns_[role].rows.commit();
      members.push_back({fmt::format("{}.npy", "txyp"[role]), columns_[role].place.temporary_path()});
    }
    std::deque<OutputFile> sides;
    for (const auto& [name, side] : {std::pair{"width.npy", sensor_.width}, {"height.npy", sensor_.height}}) {
      members.push_back({name, sides.emplace_back(path_).temporary_path()});
      save_npy(members.back().path, Array::from(std::vector<int64_t>{side}).reshape({}));
    }
    write_zip(file_, members);
  }

 private:
  std::filesystem::path path_;
  OutputFile file_;
  events::Sensor sensor_;
  std::deque<WaitingArray> columns_;
};

}  // namespace

std::unique_ptr<Decoder> open_npz(EventFile& recording, std::string_view notes) {
  const NpzArrays arrays(recording, notes);
  const auto width = arrays.find("width");
  const auto height = arrays.find("height");
  if (width && height && !recording.options.sensor)
    recording.sensor = stated_sensor(recording.file, arrays.number(*width), arrays.number(*height));
  std::vector<StoredArray> table;
  for (const std::string& name : arrays_of_events(recording, arrays)) table.push_back(arrays.open(name));
  return open_npy_table(recording, std::move(table), width && height, arrays.archive());
}

std::unique_ptr<Encoder> npz_encoder(const std::filesystem::path& path, events::Sensor sensor) {
  return std::make_unique<NpzEncoder>(path, sensor);
}

}  // namespace isokern::detail
