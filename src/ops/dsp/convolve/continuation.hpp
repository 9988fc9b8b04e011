#pragma once

#include <cstdint>
#include <memory>

#include "isokern/detail/function_ref.hpp"
#include "isokern/stream.hpp"
#include "ops/dsp/pieces.hpp"

namespace isokern::detail {

/// Runs a stencil over rows that arrive in chunks. Each period is computed once, as soon as its samples are
/// there, so the cuts leave no trace in the bits.
class Continuation {
 public:
  explicit Continuation(std::unique_ptr<Stencil> stencil);

  int64_t samples() const { return samples_; }
  int64_t outputs() const { return outputs_; }

  /// The outputs that `count` more samples complete.
  int64_t completed_by(int64_t count) const;

  /// Both are contiguous matrices, and `out` has the length that completed_by() gives.
  void advance(const Array& chunk, const Array& out);

  /// The next outputs of a signal that ends here.
  void finish(const Array& out);

 private:
  void run_on_own_stream(FunctionRef<void()> work);
  /// The samples from `first` to `end`, out of the tail and the chunk.
  Stretch joined(const Array& chunk, int64_t first, int64_t end) const;
  int64_t first_needed(int64_t period) const;
  void run(const Array& chunk, const Array& out);

  std::unique_ptr<Stencil> stencil_;
  Stream stream_;
  Stretch tail_;  ///< What later outputs need of the samples so far.
  int64_t samples_ = 0;
  int64_t outputs_ = 0;
};

}  // namespace isokern::detail
