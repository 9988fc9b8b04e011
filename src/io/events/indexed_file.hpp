#pragma once

#include <mutex>

#include "core/subprocess.hpp"
#include "io/events/index.hpp"

namespace isokern::detail {

/// An open recording and its index, which is made at most once. That is looked for in this process, on disk,
/// and in what another process has handed over. Any thread may use it.
class IndexedFile {
 public:
  /// An index that is `wanted_soon` is looked for first, since it may spare opening the file a pass of its
  /// own.
  IndexedFile(const std::filesystem::path& path, const events::ReadOptions& options, bool wanted_soon,
              std::string_view handover = {});

  const EventFile& recording() const { return recording_; }
  const Decoder& at_start() const { return *at_start_; }

  /// Whether the index was there when the file was opened.
  bool was_indexed() const { return was_indexed_; }
  const EventIndex& index();
  /// What spares another process the pass, if the index is not on disk. It comes after index().
  std::string handover() const;

  /// Throws FormatError if the file has been written to since it was opened.
  void expect_unchanged() const;

 private:
  std::string key_for(const std::string& version) const;
  void find_index(std::string_view handover);
  void check_found_index();
  void make_index();

  EventFile recording_;
  platform::FileVersion version_;
  std::unique_ptr<const Decoder> at_start_;
  bool was_indexed_ = false;
  std::mutex mutex_;
  bool has_looked_ = false;
  std::shared_ptr<const EventIndex> index_;
};

}  // namespace isokern::detail
