#include <blosc.h>

#include <algorithm>
#include <cstring>

#include "io/events/ecf.hpp"
#include "io/hdf5/helper/library.hpp"

extern "C" {
#include <lzf.h>
}

namespace isokern::detail::hdf5 {
namespace {

using Chunk = std::span<const uint8_t>;
using Settings = std::span<const unsigned>;

/// A chunk after decoding, in memory that HDF5 can take over.
struct Decoded {
  explicit Decoded(size_t size = 0) : bytes(size), data(nullptr, H5free_memory) {
    const size_t capacity = std::max(size, current_chunk_bytes);
    if (size > 0 && capacity <= kMostChunkBytes) data.reset(H5allocate_memory(capacity, true));
  }

  size_t bytes;
  std::unique_ptr<void, herr_t (*)(void*)> data;
};

Decoded from_blosc(Chunk chunk, Settings) {
  size_t bytes = 0;
  if (blosc_cbuffer_validate(chunk.data(), chunk.size(), &bytes) != 0) return Decoded();
  Decoded output(bytes);
  if (!output.data ||
      blosc_decompress_ctx(chunk.data(), output.data.get(), bytes, 1) != static_cast<int>(bytes))
    return Decoded();
  return output;
}

/// h5py gives a chunk's size as the third setting.
Decoded from_lzf(Chunk chunk, Settings settings) {
  Decoded output(settings.size() > 2 ? settings[2] : 0);
  if (output.data) output.bytes = lzf_decompress(chunk.data(), chunk.size(), output.data.get(), output.bytes);
  return output;
}

Decoded from_ecf(Chunk chunk, Settings) {
  const auto events = decode_ecf(chunk);
  if (!events) return Decoded();
  Decoded output(events->size() * sizeof(EcfEvent));
  if (output.data) std::memcpy(output.data.get(), events->data(), output.bytes);
  return output;
}

template <Decoded (*kDecode)(Chunk, Settings)>
size_t filter(unsigned flags, size_t setting_count, const unsigned* settings, size_t bytes, size_t* capacity,
              void** buffer) noexcept try {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  Decoded output = kDecode({static_cast<const uint8_t*>(*buffer), bytes}, {settings, setting_count});
  if (!output.data || output.bytes == 0) return 0;
  H5free_memory(*buffer);
  *buffer = output.data.release();
  return *capacity = output.bytes;
} catch (const std::bad_alloc&) {
  return 0;
}

}  // namespace

void register_filters() {
  const auto add = [](H5Z_filter_t id, const char* name, H5Z_func_t function) {
    const H5Z_class2_t description{H5Z_CLASS_T_VERS, id, 0, 1, name, nullptr, nullptr, function};
    checked(H5Zregister(&description));
  };
  add(32000, "LZF", filter<from_lzf>);
  add(32001, "Blosc", filter<from_blosc>);
  add(kEcfFilter, "ECF", filter<from_ecf>);
}

}  // namespace isokern::detail::hdf5
