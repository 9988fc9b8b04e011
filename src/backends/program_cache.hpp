#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace isokern::detail {

/// All that a compiled program depends on, beside the version of this library.
struct ProgramKey {
  std::string_view source;
  std::string_view device;  ///< Its model, and the compiler's options.
  std::string_view driver;
};

/// Compiled programs on disk, shared by one user's processes. Trouble with the disk is never an error: a
/// program that cannot be read whole is not found, and one that cannot be written is not kept.
class ProgramCache {
 public:
  static constexpr int64_t kMostBytes = 256 << 20;
  /// What a small program counts as. It bounds the number of files, all of which store() looks at.
  static constexpr int64_t kLeastEntryBytes = 64 << 10;

  /// The one that the environment names now.
  ProgramCache();
  /// Without a folder it is off.
  explicit ProgramCache(std::filesystem::path folder, int64_t most_bytes = kMostBytes);

  const std::filesystem::path& folder() const { return folder_; }

  std::optional<std::string> find(const ProgramKey& key) const;
  /// Replaces what the key had, and removes the programs that were used longest ago if there is no room.
  void store(const ProgramKey& key, std::string_view program) const;

 private:
  bool open_folder() const;
  void trim() const;

  std::filesystem::path folder_;
  int64_t most_bytes_;
};

}  // namespace isokern::detail
