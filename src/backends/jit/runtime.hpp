#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "isokern/dtype.hpp"

// OpenCL and WebGPU both have buffers in place of pointers, and compile kernels just in time. A Runtime
// is all that differs between them; the rest of this folder, and each operation's jit.cpp, serves both.
namespace isokern::detail::jit {

enum class Language : uint8_t { opencl, wgsl };

struct Limits {
  int64_t buffer_bytes;
  int64_t binding_bytes;      ///< The most of a buffer that a kernel can see.
  int64_t binding_alignment;  ///< Of where that starts.
  int64_t copy_alignment;     ///< Of the offsets and sizes of a Runtime's copies.
  int64_t shared_bytes;
  int64_t group_threads;
  bool keeps_subnormals;          ///< In float32 sums.
  bool divides_exactly = false;   ///< Whether float32 quotients are correctly rounded.
  int64_t groups = 65535;         ///< In one launch.
  int64_t bindings = INT64_MAX;   ///< Of buffers, in one kernel.
  bool has_native_int64 = false;  ///< wgpu's two extensions of WGSL.
  bool has_native_float64 = false;
};

/// Bytes of a `cl_mem` or a `WGPUBuffer`.
struct Span {
  std::shared_ptr<void> buffer;
  int64_t offset = 0;
  int64_t bytes = 0;

  Span part(int64_t first, int64_t count) const { return {buffer, offset + first, count}; }
};

/// One argument that a kernel declares.
struct Slot {
  enum class Kind : uint8_t { written, read, value };

  Kind kind;
  std::string name;
  /// Of the value or the elements. Structs have none, nor do vectors of integers, which serve as raw words.
  std::optional<DType> dtype;
  bool holds_vectors = false;
};

/// Who wrote a source. Only a user's program is sure to have slots, and only the library's is kept on disk.
enum class Author : uint8_t { user, library };

struct Program {
  virtual ~Program() = default;

  std::vector<Slot> slots;
};

using Bytes = std::vector<uint8_t>;

struct Launch {
  std::shared_ptr<const Program> program;
  std::vector<std::variant<Span, Bytes>> arguments;  ///< One for each slot.
  int64_t threads = 0;
  int64_t group_threads = 0;  ///< Divides `threads`. With 0, an OpenCL driver chooses.
  int64_t first_thread = 0;   ///< For OpenCL alone.
  bool may_fail = false;      ///< A user's kernel, whose failure must leave other work alone.
};

/// An open device with one queue, safe to call from any thread. A failure throws BackendError with the
/// driver's text. Host memory is free for the caller to use on return.
class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual Language language() const = 0;
  virtual Limits limits() const = 0;

  virtual std::shared_ptr<void> allocate(int64_t bytes) = 0;
  virtual void upload(const Span& to, const void* from) = 0;
  virtual void download(void* to, const Span& from) = 0;
  /// The two buffers differ.
  virtual void copy(const Span& to, const Span& from) = 0;
  virtual void zero(const Span& to) = 0;

  virtual std::shared_ptr<const Program> compile(const std::string& source, const std::string& entry,
                                                 Author author) = 0;
  virtual void submit(std::span<const Launch> launches) = 0;
  virtual void finish() = 0;

  /// Whether a failure has ended this runtime, and the contents of its buffers with it.
  virtual bool is_lost() const = 0;
};

}  // namespace isokern::detail::jit
