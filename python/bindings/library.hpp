#pragma once

#include <memory>
#include <optional>

#include "buffer.hpp"
#include "torch.hpp"

namespace isokern::python {

inline std::optional<int> cuda_index(const Device& device) {
  return device.kind() == DeviceKind::cuda ? std::optional(device.index()) : std::nullopt;
}

/// A library whose arrays are accepted. Its rules are a Kind in the package's _kinds.py, which is asked
/// about every array but the plain ones of NumPy and PyTorch. All calls need the GIL.
class Library {
 public:
  static Library& of(nb::handle array);
  /// That of GpuArray.
  static Library& own();
  /// Lets go of the libraries' streams.
  static void forget_streams();

  explicit Library(nb::object kind);

  /// The elements of an array that needs no question to the Kind.
  std::optional<Array> view(nb::handle array) const;
  /// The CUDA GPU that holds the array.
  std::optional<int> gpu_index(nb::handle array) const;
  /// An ndarray, a Buffer or a capsule of DLPack, ready on the stream with that number, if there is one.
  nb::object exported(nb::handle array, std::optional<uintptr_t> stream) const;
  /// For an abstract library: an array of that shape and dtype that has no memory of its own, and the way
  /// back.
  static Array stand_in(nb::handle spec);
  nb::object described(const detail::ArraySpec& spec) const;
  /// Throws unless the array may be written in place. Returns what view() does.
  std::optional<Array> claim_output(nb::handle array) const;

  /// The stream on which this thread's caller works.
  Stream current_stream(int index);

  /// None where the library's results are made by isokern, and then adopted.
  std::optional<Allocated> allocate(const detail::ArraySpec& spec, const Device& home) const;
  /// Scratch memory as one of the library's arrays, or null if there is no room.
  std::shared_ptr<void> lend(int64_t bytes, const Device& gpu) const;
  /// Our array as one of the library's, beside its array `like`.
  nb::object adopt(const Buffer& result, nb::handle like) const;

  /// Whether results on the host are NumPy's arrays and scalars.
  const bool is_numpy;
  /// Whether memory that it frees stays untouched until the work on its stream is done.
  const bool frees_in_stream_order;
  /// Whether isokern must order an exported array after the library's current stream.
  const bool has_streams;
  const bool allocates_on_gpu;
  /// Whether its arrays are shapes and dtypes alone. A call on those is planned, and not run.
  const bool is_abstract;

 private:
  /// CUDA's per-thread stream has the same handle on every thread.
  struct StreamKey {
    int index;
    uintptr_t number;
    uint64_t thread;

    bool operator==(const StreamKey&) const = default;
  };

  nb::object kind_;
  std::unique_ptr<Torch> torch_;
  StreamKey latest_key_{};
  std::optional<Stream> latest_stream_;
};

}  // namespace isokern::python
