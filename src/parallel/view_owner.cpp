#include <fmt/format.h>

#include <atomic>
#include <utility>

#include "core/placement.hpp"
#include "core/text.hpp"
#include "isokern/detail/memory.hpp"
#include "isokern/detail/view_storage.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

thread_local CaptureCheck* innermost_check = nullptr;

}  // namespace

struct ViewOwner::Record {
  Array memory;
  Device device;
  std::string label;
  std::shared_ptr<void> label_on_gpu{};
  std::atomic<int64_t> owners{1};
};

ViewOwner::ViewOwner(Array memory, const Device& device, std::string_view label, bool labels_errors) {
  std::unique_ptr<Record> record(new Record{std::move(memory), memory_of(device), std::string(label)});
  if (labels_errors && !label.empty() && device.kind() == DeviceKind::cuda) {
    const auto bytes = std::ssize(label) + 1;
    record->label_on_gpu = scratch_bytes(device, bytes);
    transfer(device, record->label_on_gpu.get(), Device(), record->label.c_str(), bytes);
    name_ = static_cast<const char*>(record->label_on_gpu.get());
  }
  record_ = record.release();
}

Device ViewOwner::device() const { return record_ != nullptr ? record_->device : Device(); }

std::string ViewOwner::label() const { return record_ != nullptr ? record_->label : std::string(); }

std::shared_ptr<void> ViewOwner::share() const { return std::make_shared<ViewOwner>(*this); }

void ViewOwner::retain(Record* record) {
  record->owners.fetch_add(1, std::memory_order_relaxed);
  CaptureCheck* check = innermost_check;
  if (check == nullptr || shares_memory(record->device, check->device_)) return;
  check->complaint_ = fmt::format(
      "a loop on {} captures the view {}, which is on {}; run the loop there, or capture a mirror of the "
      "view",
      check->device_.name(), detail::quoted(record->label), record->device.name());
}

void ViewOwner::release(Record* record) {
  if (record->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) delete record;
}

CaptureCheck::CaptureCheck(const Device& device)
    : device_(device), outer_(std::exchange(innermost_check, this)) {}

CaptureCheck::~CaptureCheck() { innermost_check = outer_; }

void CaptureCheck::conclude() const {
  if (!complaint_.empty()) throw InvalidArgument(complaint_);
}

bool shares_memory(const Device& a, const Device& b) { return memory_of(a) == memory_of(b); }

}  // namespace isokern::detail
