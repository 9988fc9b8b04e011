// Stands in for this folder in a build without libzip.
#include "io/zip.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

[[noreturn]] void refuse_zip() {
  throw Unsupported(".npz files are not built in; install libzip and zlib, and build again");
}

}  // namespace

ZipArchive::ZipArchive(const InputFile&, const std::filesystem::path&, std::string_view) { refuse_zip(); }
std::vector<std::string> ZipArchive::names() const { refuse_zip(); }
ByteRange ZipArchive::open(const std::string&) const { refuse_zip(); }
std::string ZipArchive::notes() const { refuse_zip(); }

void write_zip(OutputFile&, const std::vector<ZipSource>&) { refuse_zip(); }
void expect_zip_built() { refuse_zip(); }

}  // namespace isokern::detail
