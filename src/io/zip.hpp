#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/file.hpp"

// Zip archives, as far as .npz files need them. In a build without libzip all this throws
// Unsupported.
namespace isokern::detail {

/// Bytes that can be read anywhere. One thread reads at a time, and a copy is independent of it.
struct ByteRange {
  int64_t size;
  /// Fills `destination`, which must lie within the size.
  std::function<void(int64_t position, std::span<char> destination)> read;
  /// Reading then starts from the nearest place that any copy has passed before.
  bool is_deflated = false;
};

class ZipArchive {
 public:
  /// `notes` are empty, or come from an earlier archive of the same file.
  ZipArchive(const InputFile& file, const std::filesystem::path& path, std::string_view notes);

  std::vector<std::string> names() const;
  /// A member that is read in order from start to end is compared with its checksum.
  ByteRange open(const std::string& name) const;
  /// The places in deflated members from which reading can start.
  std::string notes() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

struct ZipSource {
  std::string name;
  std::filesystem::path path;
};

/// Makes `output` an archive of these files, uncompressed, and commits it.
void write_zip(OutputFile& output, const std::vector<ZipSource>& members);

/// For a writer that would otherwise learn it only at its end.
void expect_zip_built();

}  // namespace isokern::detail
