#include "io/signals/checksum.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/plugin.hpp"
#include "isokern/detail/threads.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

ISOKERN_IMPORT(checksum, EVP_DigestFinal_ex);
ISOKERN_IMPORT(checksum, EVP_DigestInit_ex);
ISOKERN_IMPORT(checksum, EVP_DigestUpdate);
ISOKERN_IMPORT(checksum, EVP_MD_CTX_free);
ISOKERN_IMPORT(checksum, EVP_MD_CTX_new);
ISOKERN_IMPORT(checksum, EVP_sha512);

std::string sha512_of(const InputFile& file, ByteRange bytes) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> hash(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const auto check = [](bool succeeded) {
    if (!succeeded) throw BackendError("OpenSSL could not compute a SHA-512");
  };
  check(hash && EVP_DigestInit_ex(hash.get(), EVP_sha512(), nullptr) == 1);
  std::vector<char> part(1 << 20);
  for (int64_t done = 0; done < bytes.count; done += std::ssize(part)) {
    InterruptScope::poll();
    const int64_t got =
        file.read_at(bytes.first + done, part.data(), std::min(std::ssize(part), bytes.count - done));
    check(EVP_DigestUpdate(hash.get(), part.data(), got) == 1);
  }
  std::array<unsigned char, 64> sum{};
  check(EVP_DigestFinal_ex(hash.get(), sum.data(), nullptr) == 1);
  std::string digits;
  for (const unsigned char byte : sum) digits += fmt::format("{:02x}", byte);
  return digits;
}

class CheckedSource final : public SignalSource {
 public:
  CheckedSource(std::unique_ptr<SignalSource> source, const Path& path, ByteRange bytes, std::string sha512)
      : source_(std::move(source)), file_(path), bytes_(bytes), sha512_(std::move(sha512)) {
    info = source_->info;
  }

  Array read(int64_t count) override {
    if (!is_checked_ && sha512_of(file_, bytes_) != sha512_)
      file_.refuse("does not have the core:sha512 of its metadata, so it is damaged or was changed");
    is_checked_ = true;
    return source_->read(count);
  }

 private:
  std::unique_ptr<SignalSource> source_;
  InputFile file_;
  ByteRange bytes_;
  std::string sha512_;
  bool is_checked_ = false;
};

}  // namespace

std::unique_ptr<SignalSource> with_checksum(std::unique_ptr<SignalSource> source, const Path& path,
                                            ByteRange bytes, std::string sha512) {
  return std::make_unique<CheckedSource>(std::move(source), path, bytes, std::move(sha512));
}

}  // namespace isokern::detail
