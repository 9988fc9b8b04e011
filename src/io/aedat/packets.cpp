#include "io/aedat/packets.hpp"

#include <flatbuffers/flatbuffers.h>
#include <lz4frame.h>
#include <zstd.h>

#include <memory>

#include "core/plugin.hpp"

namespace isokern::detail::aedat {
namespace {

ISOKERN_IMPORT(aedat, LZ4F_createDecompressionContext);
ISOKERN_IMPORT(aedat, LZ4F_decompress);
ISOKERN_IMPORT(aedat, LZ4F_freeDecompressionContext);
ISOKERN_IMPORT(aedat, LZ4F_isError);
ISOKERN_IMPORT(aedat, ZSTD_createDCtx);
ISOKERN_IMPORT(aedat, ZSTD_decompressStream);
ISOKERN_IMPORT(aedat, ZSTD_freeDCtx);
ISOKERN_IMPORT(aedat, ZSTD_isError);

using flatbuffers::FieldIndexToOffset;
using flatbuffers::Table;
using flatbuffers::Verifier;

/// Writers align a buffer with its length in front or without, so only four bytes' alignment is certain.
Verifier verifier_of(std::span<const uint8_t> buffer) {
  return {buffer.data(), buffer.size(), 8, kMostBytes / 4};
}

const Table* verified_root(std::span<const uint8_t> buffer, Verifier& verifier, const char* identifier) {
  if (buffer.size() < 8 || !flatbuffers::BufferHasIdentifier(buffer.data(), identifier) ||
      verifier.VerifyOffset(0) == 0)
    return nullptr;
  const auto* root = flatbuffers::GetRoot<Table>(buffer.data());
  return root->VerifyTableStart(verifier) ? root : nullptr;
}

/// It need not be aligned.
int64_t wide_field(const Table& table, flatbuffers::voffset_t index, int64_t value_if_absent) {
  int64_t value = value_if_absent;
  if (const uint8_t* field = table.GetAddressOf(FieldIndexToOffset(index)))
    std::memcpy(&value, field, sizeof(value));
  return value;
}

struct Step {
  size_t read;
  size_t written;
  bool failed;
  bool finished;
};

/// A frame need not tell its size, so the output grows.
template <class Decode>
std::optional<Bytes> inflate(std::span<const uint8_t> input, const Decode& decode) {
  Bytes output(std::min<size_t>(4 * input.size() + 4096, kMostBytes + 1));
  for (size_t filled = 0;;) {
    const Step step = decode(input, std::span(output).subspan(filled));
    input = input.subspan(step.read);
    filled += step.written;
    if (step.failed || (!step.finished && step.read + step.written == 0)) return {};
    if (step.finished || filled > kMostBytes) {
      output.resize(filled);
      return output;
    }
    if (filled == output.size()) output.resize(std::min<size_t>(2 * filled, kMostBytes + 1));
  }
}

}  // namespace

std::optional<Header> parse_header(const Bytes& buffer) {
  Verifier verifier = verifier_of(buffer);
  const Table* root = verified_root(buffer, verifier, "IOHE");
  if (root == nullptr || !root->VerifyField<int32_t>(verifier, FieldIndexToOffset(0), 4) ||
      !root->VerifyField<int64_t>(verifier, FieldIndexToOffset(1), 4) ||
      !root->VerifyOffset(verifier, FieldIndexToOffset(2)))
    return {};
  const auto* description = root->GetPointer<const flatbuffers::String*>(FieldIndexToOffset(2));
  const auto compression = root->GetField<int32_t>(FieldIndexToOffset(0), 0);
  if (description == nullptr || !verifier.VerifyString(description) || compression < 0 || compression > 4)
    return {};
  return Header{static_cast<Compression>((compression + 1) / 2), wide_field(*root, 1, -1),
                description->str()};
}

std::optional<Bytes> decompress(Bytes body, Compression compression) {
  if (compression == Compression::none) return body;
  if (compression == Compression::zstd) {
    const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    if (!context) throw std::bad_alloc();
    return inflate(body, [&](std::span<const uint8_t> input, std::span<uint8_t> output) {
      ZSTD_inBuffer from{input.data(), input.size(), 0};
      ZSTD_outBuffer to{output.data(), output.size(), 0};
      const size_t status = ZSTD_decompressStream(context.get(), &to, &from);
      return Step{from.pos, to.pos, ZSTD_isError(status) != 0, status == 0};
    });
  }
  LZ4F_dctx* created = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&created, LZ4F_VERSION)) != 0) throw std::bad_alloc();
  const std::unique_ptr<LZ4F_dctx, LZ4F_errorCode_t (*)(LZ4F_dctx*)> context(created,
                                                                             LZ4F_freeDecompressionContext);
  return inflate(body, [&](std::span<const uint8_t> input, std::span<uint8_t> output) {
    size_t read = input.size();
    size_t written = output.size();
    const size_t status =
        LZ4F_decompress(context.get(), output.data(), &written, input.data(), &read, nullptr);
    return Step{read, written, LZ4F_isError(status) != 0, status == 0};
  });
}

std::optional<std::span<const uint8_t>> find_records(const Bytes& packet) {
  const auto buffer = std::span(packet).subspan(std::min(sizeof(uint32_t), packet.size()));
  Verifier verifier = verifier_of(buffer);
  const Table* root = verified_root(buffer, verifier, "EVTS");
  if (root == nullptr || !root->VerifyOffset(verifier, FieldIndexToOffset(0))) return {};
  const auto* records = root->GetPointer<const flatbuffers::Vector<uint8_t>*>(FieldIndexToOffset(0));
  if (records == nullptr) return std::span<const uint8_t>();
  if (!verifier.VerifyVectorOrString(reinterpret_cast<const uint8_t*>(records), sizeof(Record))) return {};
  return std::span(records->data(), records->size() * sizeof(Record));
}

std::optional<std::vector<Trigger>> find_triggers(const Bytes& packet) {
  const auto buffer = std::span(packet).subspan(std::min(sizeof(uint32_t), packet.size()));
  Verifier verifier = verifier_of(buffer);
  const Table* root = verified_root(buffer, verifier, "TRIG");
  if (root == nullptr || !root->VerifyOffset(verifier, FieldIndexToOffset(0))) return {};
  const auto* tables = root->GetPointer<const flatbuffers::Vector<uint32_t>*>(FieldIndexToOffset(0));
  if (!verifier.VerifyVector(tables)) return {};
  std::vector<Trigger> triggers(tables != nullptr ? tables->size() : 0);
  for (size_t index = 0; index < triggers.size(); ++index) {
    const uint8_t* link = tables->Data() + index * sizeof(uint32_t);
    const auto offset = verifier.VerifyOffset(link - buffer.data());
    const auto* table = reinterpret_cast<const Table*>(link + offset);
    if (offset == 0 || !table->VerifyTableStart(verifier) ||
        !table->VerifyField<int64_t>(verifier, FieldIndexToOffset(0), 4) ||
        !table->VerifyField<int8_t>(verifier, FieldIndexToOffset(1), 1))
      return {};
    verifier.EndTable();
    triggers[index] = {wide_field(*table, 0, 0), table->GetField<int8_t>(FieldIndexToOffset(1), 0)};
  }
  return triggers;
}

}  // namespace isokern::detail::aedat
