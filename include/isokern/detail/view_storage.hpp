#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "isokern/array.hpp"
#include "isokern/detail/portability.hpp"

#pragma GCC visibility push(default)

// The part of a View that does not depend on its type.
namespace isokern::detail {

/// A view's elements and their places, with strides in elements.
struct ViewBytes {
  void* data;
  int64_t element_bytes;
  int rank;
  const int64_t* extents;
  const int64_t* strides;
  Device device;
};

/// Shared ownership of a view's memory, with its label and device. Copies that a GPU makes do not count.
class ViewOwner {
 public:
  ViewOwner() = default;
  /// With `labels_errors`, a GPU gets a copy of the label for its messages.
  ViewOwner(Array memory, const Device& device, std::string_view label, bool labels_errors);

  ISOKERN_FUNCTION ViewOwner(const ViewOwner& other) : record_(other.record_), name_(other.name_) {
#ifndef __CUDA_ARCH__
    if (record_ != nullptr) retain(record_);
#endif
  }
  ISOKERN_FUNCTION ViewOwner& operator=(ViewOwner other) {
    Record* const mine = record_;
    record_ = other.record_;
    name_ = other.name_;
    other.record_ = mine;
    return *this;
  }
  ISOKERN_FUNCTION ~ViewOwner() {
#ifndef __CUDA_ARCH__
    if (record_ != nullptr) release(record_);
#endif
  }

  Device device() const;
  std::string label() const;
  /// Keeps the memory alive.
  std::shared_ptr<void> share() const;
  /// The label, where the view's device can read it.
  ISOKERN_FUNCTION const char* name() const { return name_ != nullptr ? name_ : ""; }

 private:
  struct Record;

  static void retain(Record* record);
  static void release(Record* record);

  Record* record_ = nullptr;
  const char* name_ = nullptr;
};

/// While it lives, it notes a view that this thread copies and that `device` cannot reach. Copying a loop's
/// body thus tells what the body has captured.
class CaptureCheck {
 public:
  explicit CaptureCheck(const Device& device);
  ~CaptureCheck();
  CaptureCheck(const CaptureCheck&) = delete;
  CaptureCheck& operator=(const CaptureCheck&) = delete;

  /// Throws InvalidArgument if there was one.
  void conclude() const;

 private:
  friend class ViewOwner;

  Device device_;
  std::string complaint_;
  CaptureCheck* outer_;
};

bool shares_memory(const Device& a, const Device& b);

/// Memory for a view's span. Throws InvalidArgument for a negative extent or stride.
Array allocate_view(const ViewBytes& view, bool zeroed);

/// Throws InvalidArgument unless `view` can lie over the caller's memory.
void check_wrapped_view(const ViewBytes& view);

/// Throws InvalidArgument unless the array has this dtype and rank, and no negative stride.
void check_viewable(const Array& array, DType dtype, int rank);

[[noreturn]] void refuse_layout(const Array& array);
[[noreturn]] void refuse_index(const char* label, int axis, int64_t index, int64_t extent);
[[noreturn]] void refuse_slice(const char* label, int axis, int64_t begin, int64_t end, int64_t extent);

/// Assigns by index, in the order of the current streams.
void copy_view(const ViewBytes& destination, const ViewBytes& source);
void fill_view(const ViewBytes& destination, const void* value);

}  // namespace isokern::detail

#pragma GCC visibility pop
