#include "io/events/indexed_file.hpp"

#include <fmt/format.h>

#include <map>
#include <thread>

#include "backends/program_cache.hpp"
#include "core/process_local.hpp"
#include "core/sensor.hpp"

namespace isokern::detail {
namespace {

using SharedIndex = std::shared_ptr<const EventIndex>;

// A file below both is indexed in milliseconds, and a data set of many such would flood the cache.
constexpr int64_t kLeastKeptBytes = 4 << 20;
constexpr int64_t kLeastKeptRows = 1 << 20;
constexpr size_t kMostRememberedBytes = 256 << 20;

/// Changes whenever a stored index would mean something else.
constexpr std::string_view kIndexLayout = "event index 1";

bool is_worth_keeping(const InputFile& file, const EventIndex& index) {
  return file.size() >= kLeastKeptBytes || index.rows >= kLeastKeptRows;
}

/// Indexes outlive their readers, because a data loader may open a file again for each range.
class RememberedIndexes {
 public:
  SharedIndex find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = indexes_.find(key);
    return found != indexes_.end() ? found->second : nullptr;
  }

  void keep(const std::string& key, const SharedIndex& index) {
    const std::scoped_lock lock(mutex_);
    if (bytes_ > kMostRememberedBytes) {
      indexes_.clear();
      bytes_ = 0;
    }
    bytes_ += key.size() + sizeof(EventIndex) + index->blocks.size() * sizeof(EventIndex::Block) +
              index->notes.size();
    indexes_[key] = index;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, SharedIndex> indexes_;
  size_t bytes_ = 0;
};

/// Entries have checksums and appear by rename. A folder of their own keeps them from displacing programs.
ProgramCache stored_indexes() {
  const std::filesystem::path folder = ProgramCache().folder();
  return ProgramCache(folder.empty() ? folder : folder / "indexes");
}

ProgramKey entry_for(const std::string& key) { return {key, {}, {}}; }

SharedIndex unpacked(std::string_view bytes) {
  std::optional<EventIndex> index = EventIndex::from_bytes(bytes);
  return index ? std::make_shared<EventIndex>(std::move(*index)) : nullptr;
}

/// The index of a file that has only just been written could not be kept, so that is worth a short wait.
platform::FileVersion version_for_index(const InputFile& file, bool may_wait) {
  platform::FileVersion version = platform::file_version(file.descriptor());
  if (!version.settled && may_wait && file.size() >= kLeastKeptBytes) {
    std::this_thread::sleep_for(platform::kFileClockTick);
    version = platform::file_version(file.descriptor());
  }
  // It has grown since it was opened.
  if (version.bytes != file.size()) version = {};
  return version;
}

}  // namespace

IndexedFile::IndexedFile(const std::filesystem::path& path, const events::ReadOptions& options,
                         bool wanted_soon, std::string_view handover)
    : recording_(path, options), version_(version_for_index(recording_.file, wanted_soon)) {
  if (wanted_soon) find_index(handover);
  at_start_ = open_recording(recording_, index_ ? std::string_view(index_->notes) : "");
  if (options.sensor) recording_.sensor = checked_sensor(options.sensor->width, options.sensor->height);
  check_found_index();
  was_indexed_ = index_ != nullptr;
}

std::string IndexedFile::key_for(const std::string& version) const {
  const events::ReadOptions& options = recording_.options;
  const events::Sensor sensor = options.sensor.value_or(events::Sensor());
  std::string key = fmt::format("{} {} {}x{} {}", kIndexLayout, version, sensor.width, sensor.height,
                                extension_of(recording_.path));
  for (const auto* option : {&options.format, &options.stream, &options.order, &options.time_unit})
    key += *option ? fmt::format(" {}:{}", option->value().size(), option->value()) : " -";
  return key + '\n';
}

void IndexedFile::find_index(std::string_view handover) {
  has_looked_ = true;
  if (version_.settled) {
    const std::string key = key_for(*version_.settled);
    auto& remembered = process_local<RememberedIndexes>();
    index_ = remembered.find(key);
    if (index_) return;
    index_ = unpacked(stored_indexes().find(entry_for(key)).value_or(""));
    if (index_) return remembered.keep(key, index_);
  }
  for (const std::string& key : {key_for(version_.settled.value_or("none")), key_for(version_.content)}) {
    if (handover.starts_with(key)) index_ = unpacked(handover.substr(key.size()));
  }
}

/// Only an open file tells which others it links to.
void IndexedFile::check_found_index() {
  if (index_ && at_start_->linked_version() != index_->linked_version) index_.reset();
  if (index_ && !index_->damage.empty()) recording_.warn(index_->damage);
}

void IndexedFile::make_index() {
  index_ = std::make_shared<EventIndex>(EventIndex::build(recording_, *at_start_));
  if (!version_.settled || !at_start_->linked_version()) return;
  const std::string key = key_for(*version_.settled);
  process_local<RememberedIndexes>().keep(key, index_);
  if (is_worth_keeping(recording_.file, *index_)) stored_indexes().store(entry_for(key), index_->to_bytes());
}

const EventIndex& IndexedFile::index() {
  const std::scoped_lock lock(mutex_);
  if (!has_looked_) {
    find_index({});
    check_found_index();
  }
  if (!index_) make_index();
  return *index_;
}

std::string IndexedFile::handover() const {
  const EventIndex& whole = *index_;
  if (!is_worth_keeping(recording_.file, whole) || version_.content.empty()) return "";
  const std::string key = key_for(version_.settled.value_or(version_.content));
  if (stored_indexes().find(entry_for(key))) return "";
  return key + whole.outline().to_bytes();
}

void IndexedFile::expect_unchanged() const {
  if (platform::file_version(recording_.file.descriptor()).content != version_.content)
    recording_.file.refuse("has changed since it was opened; open it again");
}

}  // namespace isokern::detail
