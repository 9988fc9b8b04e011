#pragma once

#include <array>
#include <memory>
#include <optional>

#include "core/dtypes.hpp"
#include "dlpack.hpp"
#include "numpy.hpp"

namespace isokern::python {

/// The short way to and from PyTorch's tensors. It declines all that is unusual, and the package's Python
/// code then decides.
class Torch {
 public:
  /// Null for a version that lacks something, such as DLPack's table of C functions before 2.10.
  static std::unique_ptr<Torch> find(nb::handle module);

  std::optional<Array> view(nb::handle tensor) const;
  /// Tells autograd that the tensor is being written.
  void count_change(nb::handle tensor) const;
  std::optional<Allocated> empty(const detail::ArraySpec& spec, const Device& home);
  /// A tensor that shares an array on the host.
  nb::object adopt(const Array& array) const;
  uintptr_t current_stream(int index) const;

 private:
  struct ExchangeTable;

  explicit Torch(nb::handle module);

  bool may_be_traced() const;
  /// The arguments with which PyTorch allocates such a tensor.
  nb::object layout_of(const detail::ArraySpec& spec);

  const ExchangeTable* table_;
  /// Each answers with something true while a tracer or a mode may be watching.
  std::array<nb::object, 4> watchers_;
  nb::object forward_mode_;  // The variables of torch.autograd.forward_ad.
  nb::object is_grad_enabled_;
  nb::object increment_version_;
  nb::object empty_on_cpu_;
  nb::object empty_on_cuda_;
  nb::object current_gpu_;
  nb::object current_stream_;
  std::array<nb::object, detail::kDTypes.size()> dtypes_;
  detail::ArraySpec latest_spec_;
  nb::object latest_layout_;
};

}  // namespace isokern::python
