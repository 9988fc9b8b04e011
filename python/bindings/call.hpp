#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "gil.hpp"
#include "isokern/detail/function_ref.hpp"
#include "library.hpp"

namespace isokern::python {

/// One call from Python: it takes the caller's arrays, runs the work in the order of the caller's stream, and
/// hands back the result. That is `out` if there is one, and else of the kind of the array that was read
/// first, and on its device. The first array on a CUDA GPU decides the stream.
class Call {
 public:
  /// The elements are valid while this call and the array are. Unaligned ones are copied.
  Array read(nb::handle array);
  std::optional<Array> read_optional(nb::handle array) {
    return array.is_none() ? std::nullopt : std::optional(read(array));
  }
  std::optional<Array> write(nb::handle out);

  /// Has the results follow the first array on a GPU, if there is one. It comes before any is read.
  void prefer_gpu_array() { prefers_gpu_ = true; }
  /// Has the results of a call that has read no array made on this GPU, as GpuArrays.
  void place_on(const Device& gpu);

  /// For work that takes nanoseconds an element. On a few of them on the CPU, releasing the GIL would cost
  /// as much, and far more if another thread took it. This may fill in the default device.
  void keep_gil_if_brief(int64_t elements, std::optional<Device>& device);

  /// Runs `work` without the GIL, until it ends or a signal handler raises.
  void run(detail::FunctionRef<void()> work);

  /// The same for work that returns an object of the library's.
  template <class Work>
  auto made(const Work& work) {
    std::vector<decltype(work())> results;
    run([&] { results.push_back(work()); });
    return std::move(results[0]);
  }

  /// Runs `work` on `out`, which it must check, or else on a new array of the caller's.
  nb::object fill(const detail::ArraySpec& result, detail::FunctionRef<void(const Array&)> work);
  /// Runs `work` on new arrays of the caller's, which come as a list.
  nb::object fill_several(std::span<const detail::ArraySpec> results,
                          detail::FunctionRef<void(std::span<const Array>)> work);

  /// Runs a plan on its operands and a new array. With an `out`, the operation's public function takes those
  /// operands instead, since it has the rules for that.
  template <class Function, class Plan, class... Operands>
  nb::object perform(const Function& function, const Plan& plan, const Operands&... operands) {
    return fill(plan.result, [&](const Array& output) {
      if (!out_) return plan.run(operands..., output);
      std::invoke(function, operands...);
    });
  }

  /// For work without a plan. A result on a GPU is copied into an array of the caller's.
  nb::object compute(detail::FunctionRef<Array()> work);
  /// The same for several results, which come as a list.
  nb::object compute_several(detail::FunctionRef<std::vector<Array>()> work);

  Buffer buffer_of(Array result) const;

 private:
  bool is_planned_alone() const { return lead_ != nullptr && lead_->is_abstract; }
  /// `elements` are those of Library::view, if it had them.
  Array take(Library& library, nb::handle array, std::optional<Array>&& elements);
  /// Returns the number of the stream that must wait for the library's array, if any.
  std::optional<uintptr_t> follow(Library& library, int index);
  Array elements_of(nb::object exported);
  void run_on_stream(const Stream& stream, detail::FunctionRef<void()> work) const;
  /// Moves a result on the stream's GPU into an array of the caller's, if its library makes those.
  void hand_over(Array& result, nb::object& allocated) const;
  void wait_if_needed(const Stream& stream) const;
  nb::object finished(nb::object allocated, const Array& result) const;

  // Of the first array.
  Library* lead_ = nullptr;
  nb::handle first_;
  Device home_;
  bool prefers_gpu_ = false;

  // Of the first array on a CUDA GPU.
  Library* worker_ = nullptr;
  std::optional<Stream> stream_;

  /// Nothing else keeps a second library, or one that ignores streams, from using its memory too early.
  bool must_wait_ = false;
  std::vector<int> other_gpus_;

  std::vector<nb::object> exported_;
  nb::handle out_object_;
  std::optional<Array> out_;
  bool keeps_gil_ = false;
  const ReleasedGil* released_ = nullptr;
};

}  // namespace isokern::python
