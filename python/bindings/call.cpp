#include "call.hpp"

#include <chrono>
#include <utility>

#include "core/lender.hpp"
#include "core/placement.hpp"
#include "isokern/detail/threads.hpp"

namespace isokern::python {
namespace {

// A few microseconds of work, and too little for the threads.
constexpr int64_t kMostElementsWithGil = 2048;
// Taking the GIL may mean waiting for another thread, so it is done rarely.
constexpr auto kSignalInterval = std::chrono::milliseconds(50);

}  // namespace

Array Call::read(nb::handle array) {
  Library& library = Library::of(array);
  return take(library, array, library.view(array));
}

std::optional<Array> Call::write(nb::handle out) {
  if (out.is_none()) return {};
  Library& library = Library::of(out);
  out_ = take(library, out, library.claim_output(out));
  out_object_ = out;
  return out_;
}

Array Call::take(Library& library, nb::handle array, std::optional<Array>&& elements) {
  const std::optional<int> index = elements ? cuda_index(elements->device()) : library.gpu_index(array);
  const std::optional<uintptr_t> waiting = index ? follow(library, *index) : std::nullopt;
  nb::object exported = elements ? nb::object() : library.exported(array, waiting);
  if (index && waiting && library.has_streams) precede(library.current_stream(*index), *waiting);
  if (!elements) elements = elements_of(std::move(exported));
  if (lead_ == nullptr || (prefers_gpu_ && !home_.is_gpu() && elements->device().is_gpu())) {
    lead_ = &library;
    first_ = array;
    home_ = elements->device();
  }
  return std::move(*elements);
}

void Call::place_on(const Device& gpu) {
  lead_ = &Library::own();
  first_ = nb::none();
  home_ = detail::memory_of(gpu);
  if (const std::optional<int> index = cuda_index(gpu)) follow(*lead_, *index);
}

std::optional<uintptr_t> Call::follow(Library& library, int index) {
  if (!stream_) {
    stream_ = library.current_stream(index);
    worker_ = &library;
  }
  const bool is_same_gpu = index == stream_->device().index();
  if (is_same_gpu && &library == worker_ && library.frees_in_stream_order) return {};
  must_wait_ = true;
  if (!is_same_gpu) other_gpus_.push_back(index);
  const auto number = reinterpret_cast<uintptr_t>(stream_->native_handle());
  return is_same_gpu && number != 0 ? number : kLegacyDefaultStream;
}

Array Call::elements_of(nb::object exported) {
  const nb::handle held = exported_.emplace_back(std::move(exported));
  if (nb::isinstance<Buffer>(held)) return nb::cast<const Buffer&>(held).array;
  if (std::optional<Array> elements = numpy::view(held)) return std::move(*elements);
  const DLTensor& tensor = tensor_in(held);
  if (std::optional<Array> elements = view_of(tensor)) return std::move(*elements);
  return made([&] { return aligned_copy(tensor); });
}

void Call::keep_gil_if_brief(int64_t elements, std::optional<Device>& device) {
  // An array on any GPU has a stream or was exported.
  if (elements > kMostElementsWithGil || stream_ || !exported_.empty()) return;
  if (!device) device = default_device();
  keeps_gil_ = device->kind() == DeviceKind::cpu || device->kind() == DeviceKind::serial;
}

void Call::run(detail::FunctionRef<void()> work) {
  if (keeps_gil_) return work();
  using Clock = std::chrono::steady_clock;
  const ReleasedGil released;
  released_ = &released;
  Clock::time_point due;
  const auto check_signals = [&] {
    const Clock::time_point now = Clock::now();
    if (due == Clock::time_point()) due = now + kSignalInterval;
    if (now < due) return;
    released.with_gil([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
    due = Clock::now() + kSignalInterval;
  };
  const detail::InterruptScope interruptible(check_signals);
  if (!stream_) return work();
  try {
    run_on_stream(*stream_, work);
  } catch (...) {
    wait_if_needed(*stream_);
    throw;
  }
  wait_if_needed(*stream_);
}

void Call::run_on_stream(const Stream& stream, detail::FunctionRef<void()> work) const {
  const auto borrow = [&](int64_t bytes) {
    std::shared_ptr<void> loan;
    released_->with_gil([&] { loan = worker_->lend(bytes, stream.device()); });
    return loan;
  };
  std::optional<detail::MemoryLender> lender;
  if (worker_->allocates_on_gpu) lender.emplace(stream, borrow, worker_->frees_in_stream_order);
  const StreamScope scope(stream);
  work();
}

void Call::wait_if_needed(const Stream& stream) const {
  if (must_wait_) stream.synchronize();
  for (const int index : other_gpus_) fence(cuda_device(index));
}

nb::object Call::fill(const detail::ArraySpec& result, detail::FunctionRef<void(const Array&)> work) {
  if (is_planned_alone()) return lead_->described(result);
  if (out_) {
    run([&] { work(*out_); });
    return nb::borrow(out_object_);
  }
  if (std::optional<Allocated> allocated = lead_ != nullptr ? lead_->allocate(result, home_) : std::nullopt) {
    run([&] { work(allocated->array); });
    return finished(std::move(allocated->object), allocated->array);
  }
  Array output;
  run([&] { work(output = Array::empty(result.shape, result.dtype, home_)); });
  return finished({}, output);
}

nb::object Call::fill_several(std::span<const detail::ArraySpec> results,
                              detail::FunctionRef<void(std::span<const Array>)> work) {
  nb::list list;
  if (is_planned_alone()) {
    for (const detail::ArraySpec& result : results) list.append(lead_->described(result));
    return list;
  }
  std::vector<nb::object> objects(results.size());
  std::vector<Array> outputs(results.size());
  for (size_t k = 0; k < results.size() && lead_ != nullptr; ++k) {
    if (std::optional<Allocated> allocated = lead_->allocate(results[k], home_)) {
      objects[k] = std::move(allocated->object);
      outputs[k] = std::move(allocated->array);
    }
  }
  run([&] {
    for (size_t k = 0; k < results.size(); ++k) {
      if (!objects[k].is_valid()) outputs[k] = Array::empty(results[k].shape, results[k].dtype, home_);
    }
    work(outputs);
  });
  for (size_t k = 0; k < results.size(); ++k) list.append(finished(std::move(objects[k]), outputs[k]));
  return list;
}

void Call::hand_over(Array& result, nb::object& allocated) const {
  if (!stream_ || result.device() != stream_->device() || !lead_->allocates_on_gpu) return;
  std::optional<Array> theirs;
  released_->with_gil([&] {
    std::optional<Allocated> made = lead_->allocate(detail::spec_of(result), result.device());
    if (!made) return;
    allocated = std::move(made->object);
    theirs = std::move(made->array);
  });
  // Ours goes back here, in the order of the stream.
  if (theirs) copy(*theirs, std::exchange(result, *theirs));
}

nb::object Call::compute(detail::FunctionRef<Array()> work) {
  Array result;
  nb::object allocated;
  run([&] {
    result = work();
    if (!out_) hand_over(result, allocated);
  });
  return out_ ? nb::borrow(out_object_) : finished(std::move(allocated), result);
}

nb::object Call::compute_several(detail::FunctionRef<std::vector<Array>()> work) {
  std::vector<Array> results;
  std::vector<nb::object> allocated;
  run([&] {
    results = work();
    allocated.resize(results.size());
    for (size_t k = 0; k < results.size(); ++k) hand_over(results[k], allocated[k]);
  });
  nb::list list;
  for (size_t k = 0; k < results.size(); ++k) list.append(finished(std::move(allocated[k]), results[k]));
  return list;
}

Buffer Call::buffer_of(Array result) const {
  const Device& device = result.device();
  Stream stream = stream_ && stream_->device() == device ? *stream_ : Stream::current(device);
  return {std::move(result), std::move(stream)};
}

nb::object Call::finished(nb::object allocated, const Array& result) const {
  if ((lead_ == nullptr || lead_->is_numpy) && !result.device().is_gpu())
    return numpy::scalar_if_no_axes(allocated.is_valid() ? std::move(allocated) : numpy::share(result));
  return allocated.is_valid() ? std::move(allocated) : lead_->adopt(buffer_of(result), first_);
}

}  // namespace isokern::python
