#include <fmt/format.h>
#include <zip.h>

#include <algorithm>
#include <exception>
#include <map>
#include <utility>

#include "core/plugin.hpp"
#include "core/text.hpp"
#include "io/zip/member.hpp"
#include "isokern/detail/threads.hpp"

namespace isokern::detail {
namespace {

ISOKERN_IMPORT(npz, zip_close);
ISOKERN_IMPORT(npz, zip_discard);
ISOKERN_IMPORT(npz, zip_fclose);
ISOKERN_IMPORT(npz, zip_file_add);
ISOKERN_IMPORT(npz, zip_file_set_dostime);
ISOKERN_IMPORT(npz, zip_fopen_index);
ISOKERN_IMPORT(npz, zip_fread);
ISOKERN_IMPORT(npz, zip_get_num_entries);
ISOKERN_IMPORT(npz, zip_open);
ISOKERN_IMPORT(npz, zip_open_from_source);
ISOKERN_IMPORT(npz, zip_register_cancel_callback_with_state);
ISOKERN_IMPORT(npz, zip_set_file_compression);
ISOKERN_IMPORT(npz, zip_source_file);
ISOKERN_IMPORT(npz, zip_source_filep_create);
ISOKERN_IMPORT(npz, zip_source_free);
ISOKERN_IMPORT(npz, zip_stat_index);
ISOKERN_IMPORT(npz, zip_strerror);

using ZipHandle = std::unique_ptr<zip_t, void (*)(zip_t*)>;

struct ZipEntry {
  ZipMember member;
  /// Why it cannot be read, if it cannot.
  std::string_view obstacle;
};

/// libzip finds the members. They are then read by position, which threads and forks can share.
class ZipDirectory {
 public:
  ZipDirectory(const InputFile& file, const std::filesystem::path& path)
      : file_(file), stream_(std::fopen(path.c_str(), "rb")) {
    if (stream_ == nullptr) file.refuse("could not be opened a second time");
    zip_source_t* source = zip_source_filep_create(stream_, 0, -1, nullptr);
    if (source == nullptr) std::fclose(stream_);
    if (source != nullptr) archive_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
    if (archive_) return;
    zip_source_free(source);
    file.refuse("is cut off or damaged, or is no zip archive as a .npz file is");
  }

  int64_t size() const { return zip_get_num_entries(archive_.get(), 0); }

  ZipEntry entry(int64_t index) const {
    // Deflating saves at most 1031 bytes in 1032.
    constexpr uint64_t kMostInflation = 1032;
    zip_stat_t about{};
    if (zip_stat_index(archive_.get(), index, 0, &about) != 0)
      file_.refuse("is damaged in its list of members");
    ZipMember member{
        &file_,    about.name, 0, static_cast<int64_t>(about.comp_size), static_cast<int64_t>(about.size),
        about.crc, nullptr};
    const bool is_deflated = about.comp_method == ZIP_CM_DEFLATE;
    if (about.encryption_method != ZIP_EM_NONE) return {member, "is encrypted"};
    if (!is_deflated && about.comp_method != ZIP_CM_STORE) return {member, "is neither stored nor deflated"};
    member.start = start_of(index);
    if (member.start < 0 || std::cmp_greater(about.comp_size, file_.size() - member.start) ||
        about.size > about.comp_size * (is_deflated ? kMostInflation : 1))
      return {member, "is empty or damaged"};
    if (is_deflated) member.points = std::make_shared<RestartPoints>(member.bytes);
    return {member, {}};
  }

 private:
  /// libzip does not tell where a member's stored bytes are, but reading the first one shows it. Else -1.
  int64_t start_of(int64_t index) const {
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(
        zip_fopen_index(archive_.get(), index, ZIP_FL_COMPRESSED), zip_fclose);
    char first = 0;
    return member && zip_fread(member.get(), &first, 1) == 1 ? std::ftell(stream_) - 1 : -1;
  }

  const InputFile& file_;
  /// The archive closes it.
  std::FILE* stream_;
  ZipHandle archive_{nullptr, zip_discard};
};

/// No exception may pass through libzip, so an interrupt waits in `failure`.
int is_zip_interrupted(zip_t* /*archive*/, void* failure) try {
  InterruptScope::poll();
  return 0;
} catch (...) {
  *static_cast<std::exception_ptr*>(failure) = std::current_exception();
  return 1;
}

/// An item of an archive's notes.
struct NotedPoint {
  int64_t member_start;
  RestartPoint point;
};

}  // namespace

struct ZipArchive::State {
  std::vector<ZipEntry> entries;
};

ZipArchive::ZipArchive(const InputFile& file, const std::filesystem::path& path, std::string_view notes)
    : state_(std::make_shared<State>()) {
  const ZipDirectory directory(file, path);
  std::map<int64_t, RestartPoints*> points;
  for (int64_t index = 0; index < directory.size(); ++index) {
    const ZipMember& member = state_->entries.emplace_back(directory.entry(index)).member;
    if (member.points) points[member.start] = member.points.get();
  }
  for (NotedPoint noted{}; notes.size() >= sizeof(noted); notes.remove_prefix(sizeof(noted))) {
    notes.copy(reinterpret_cast<char*>(&noted), sizeof(noted));
    if (const auto found = points.find(noted.member_start); found != points.end())
      found->second->add(std::make_unique<RestartPoint>(noted.point));
  }
}

std::vector<std::string> ZipArchive::names() const {
  std::vector<std::string> all(state_->entries.size());
  std::ranges::transform(state_->entries, all.begin(),
                         [](const ZipEntry& entry) { return entry.member.name; });
  return all;
}

ByteRange ZipArchive::open(const std::string& name) const {
  const auto& [member, obstacle] = *std::ranges::find_if(
      state_->entries, [&](const ZipEntry& entry) { return entry.member.name == name; });
  if (!obstacle.empty())
    member.file->refuse(fmt::format("has a member {} that {}", detail::quoted(name), obstacle));
  return bytes_of(member);
}

std::string ZipArchive::notes() const {
  std::string all;
  for (const auto& [member, obstacle] : state_->entries) {
    if (!member.points) continue;
    for (const RestartPoint* point = member.points->last_up_to(member.bytes); point != nullptr;
         point = member.points->last_up_to(point->position - 1)) {
      const NotedPoint noted{member.start, *point};
      all.append(reinterpret_cast<const char*>(&noted), sizeof(noted));
    }
  }
  return all;
}

void expect_zip_built() {}

void write_zip(OutputFile& output, const std::vector<ZipSource>& members) {
  // 1 January 1980, so that the same members give the same file.
  constexpr uint16_t kFirstDosDate = 1 << 5 | 1;
  output.close();
  std::exception_ptr interrupt;
  ZipHandle archive(zip_open(output.temporary_path().c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr),
                    zip_discard);
  if (!archive) output.fail("libzip cannot open it");
  const auto check = [&](bool has_worked) {
    if (interrupt) std::rethrow_exception(interrupt);
    if (!has_worked) output.fail(zip_strerror(archive.get()));
  };
  for (const auto& [name, path] : members) {
    zip_source_t* source = zip_source_file(archive.get(), path.c_str(), 0, -1);
    const int64_t index = source != nullptr ? zip_file_add(archive.get(), name.c_str(), source, 0) : -1;
    if (index < 0) zip_source_free(source);
    check(index >= 0 && zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0 &&
          zip_file_set_dostime(archive.get(), index, 0, kFirstDosDate, 0) == 0);
  }
  zip_register_cancel_callback_with_state(archive.get(), is_zip_interrupted, nullptr, &interrupt);
  zip_t* const closing = archive.release();
  if (zip_close(closing) == 0) return output.commit();
  archive.reset(closing);
  check(false);
}

}  // namespace isokern::detail
