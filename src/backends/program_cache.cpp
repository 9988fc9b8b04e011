#include "backends/program_cache.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <utility>
#include <vector>

#include "core/platform.hpp"
#include "isokern/version.hpp"

// An entry is named after the hash of its key. It holds a checksum of that name and the program, then the
// program.
namespace isokern::detail {
namespace {

namespace fs = std::filesystem;

constexpr size_t kHashDigits = 32;
constexpr std::string_view kEntrySuffix = ".isokern";

std::string hash_of(std::initializer_list<std::string_view> parts) {
  std::string joined;
  for (const std::string_view part : parts) joined += fmt::format("{}:{}", part.size(), part);
  const XXH128_hash_t hash = XXH3_128bits(joined.data(), joined.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string entry_name(const ProgramKey& key) {
  return hash_of({key.source, key.device, key.driver, version()}).append(kEntrySuffix);
}

/// Also true of a draft, which a process that was killed may have left. The folder may hold other files too.
bool is_entry_name(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == kHashDigits &&
         name.substr(kHashDigits).starts_with(kEntrySuffix);
}

fs::path folder_from_environment() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value == nullptr ? "" : value);
  };
  if (const fs::path named = variable("ISOKERN_CACHE_DIR"); !named.empty())
    return named == "off" ? "" : named;
  if (const fs::path caches = variable("XDG_CACHE_HOME"); caches.is_absolute()) return caches / "isokern";
  if (const fs::path home = variable("HOME"); home.is_absolute()) return home / ".cache/isokern";
  return {};
}

/// Folders above it that are missing are made private too.
bool make_private_folders(const fs::path& folder) {
  std::error_code ignored;
  const fs::path parent = folder.parent_path();
  if (parent.has_relative_path() && !fs::exists(parent, ignored)) make_private_folders(parent);
  return platform::make_private_folder(folder);
}

}  // namespace

ProgramCache::ProgramCache() : ProgramCache(folder_from_environment()) {}

ProgramCache::ProgramCache(fs::path folder, int64_t most_bytes)
    : folder_(std::move(folder)), most_bytes_(most_bytes) {}

bool ProgramCache::open_folder() const { return !folder_.empty() && make_private_folders(folder_); }

std::optional<std::string> ProgramCache::find(const ProgramKey& key) const {
  if (!open_folder()) return std::nullopt;
  const std::string name = entry_name(key);
  const std::optional<std::string> entry = platform::read_private_file(folder_ / name, most_bytes_);
  if (!entry || entry->size() < kHashDigits) return std::nullopt;
  std::string program = entry->substr(kHashDigits);
  if (!entry->starts_with(hash_of({name, program}))) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(folder_ / name, fs::file_time_type::clock::now(), ignored);
  return program;
}

void ProgramCache::store(const ProgramKey& key, std::string_view program) const {
  if (std::cmp_greater(kHashDigits + program.size(), most_bytes_) || !open_folder()) return;
  const std::string name = entry_name(key);
  std::random_device random;
  const fs::path draft = folder_ / fmt::format("{}.{:08x}{:08x}", name, random(), random());
  std::error_code ignored;
  if (platform::write_private_file(draft, hash_of({name, program}).append(program)))
    fs::rename(draft, folder_ / name, ignored);
  fs::remove(draft, ignored);
  trim();
}

void ProgramCache::trim() const {
  struct Entry {
    fs::file_time_type used;
    int64_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code failure;
  for (fs::directory_iterator file(folder_, failure); !failure && file != fs::directory_iterator();
       file.increment(failure)) {
    if (!is_entry_name(file->path().filename().native())) continue;
    std::error_code gone;
    const auto bytes = static_cast<int64_t>(file->file_size(gone));
    const fs::file_time_type used = file->last_write_time(gone);
    if (!gone) entries.push_back({used, std::max(bytes, kLeastEntryBytes), file->path()});
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  int64_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > most_bytes_) fs::remove(entry.path, failure);
  }
}

}  // namespace isokern::detail
