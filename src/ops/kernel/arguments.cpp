#include "ops/kernel/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/dtypes.hpp"
#include "core/layout.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"
#include "ops/scalar_bits.hpp"

namespace isokern::detail {

using Kind = jit::Slot::Kind;

jit::Bytes bytes_of(uint64_t bits, int64_t count) {
  jit::Bytes bytes(count);
  std::memcpy(bytes.data(), &bits, count);
  return bytes;
}

BoundArguments::BoundArguments(std::string_view kernel, const Device& device,
                               std::span<const jit::Slot> slots, const std::vector<KernelArgument>& arguments,
                               const std::vector<bool>& read_only)
    : kernel_(kernel), device_(device), context_(jit::Context::of(device)) {
  if (arguments.size() != slots.size()) {
    throw InvalidArgument(
        fmt::format("{}: the kernel takes {} arguments, not {}", kernel, slots.size(), arguments.size()));
  }
  std::vector<Array> written;
  for (size_t k = 0; k < slots.size(); ++k) {
    const auto* array = std::get_if<Array>(&arguments[k]);
    if ((array == nullptr) != (slots[k].kind == Kind::value)) {
      throw InvalidArgument(fmt::format("{}: {} must be {}", kernel, slots[k].name,
                                        array == nullptr ? "an array" : "a number"));
    }
    if (read_only[k] && slots[k].kind == Kind::written) {
      throw InvalidArgument(fmt::format(
          "{}: the kernel may write {}, which is read-only; pass a mutable array, or declare it const",
          kernel, slots[k].name));
    }
    if (array != nullptr) check(slots[k], *array);
    if (array != nullptr && slots[k].kind == Kind::written) written.push_back(*array);
  }
  for (size_t k = 0; k < slots.size(); ++k) {
    const jit::Slot& slot = slots[k];
    if (slot.kind != Kind::value) {
      values_.emplace_back(bind(slot, std::get<Array>(arguments[k]), written));
    } else if (slot.dtype && !slot.holds_vectors) {
      const uint64_t bits =
          scalar_bits(kernel, slot.name + " =", std::get<Scalar>(arguments[k]), *slot.dtype);
      values_.emplace_back(bytes_of(bits, itemsize(*slot.dtype)));
    } else {
      throw InvalidArgument(fmt::format("{}: declare {} with a built-in type of one number, or as an array",
                                        kernel, slot.name));
    }
  }
}

void BoundArguments::check(const jit::Slot& slot, const Array& array) const {
  const DType stored = array.dtype() == DType::boolean ? DType::uint8 : array.dtype();
  if (slot.dtype && slot.dtype != (slot.holds_vectors ? part_dtype(stored) : stored)) {
    throw InvalidArgument(fmt::format("{}: {} must be {}, not {}", kernel_, slot.name,
                                      dtype_name(*slot.dtype), dtype_name(array.dtype())));
  }
  const jit::Limits& limits = context_->limits();
  if (array.size_bytes() > limits.binding_bytes) {
    throw InvalidArgument(fmt::format("{}: {} is {}, and {} binds {} at most; pass it in slices", kernel_,
                                      slot.name, format_bytes(static_cast<double>(array.size_bytes())),
                                      device_.name(),
                                      format_bytes(static_cast<double>(limits.binding_bytes))));
  }
  if (array.size_bytes() % limits.copy_alignment != 0) {
    throw InvalidArgument(fmt::format("{}: the bytes of {} must be a multiple of {}", kernel_, slot.name,
                                      limits.copy_alignment));
  }
  if (slot.kind == Kind::written && !array.is_contiguous() && may_repeat_elements(array)) {
    throw InvalidArgument(
        fmt::format("{}: {} is written, and is broadcast or overlaps itself", kernel_, slot.name));
  }
}

bool BoundArguments::can_bind(const Array& array) const {
  return array.device() == device_ && array.is_contiguous() && array.size() > 0 &&
         context_->locate(array.raw_data(), array.size_bytes()).offset %
                 context_->limits().binding_alignment ==
             0;
}

jit::Span BoundArguments::bind(const jit::Slot& slot, const Array& array, std::span<const Array> written) {
  const auto span_of = [&](const Array& bound) {
    return context_->locate(bound.raw_data(), bound.size_bytes());
  };
  // WebGPU refuses a buffer that one binding reads while another writes it.
  const auto shares_buffer = [&](const Array& other) {
    return can_bind(other) && span_of(other).buffer == span_of(array).buffer;
  };
  const bool is_written = slot.kind == Kind::written;
  if (can_bind(array) && (is_written || std::ranges::none_of(written, shares_buffer))) return span_of(array);

  for (const StandIn& known : stand_ins_) {
    if (is_written && known.is_written && same_elements(known.original, array)) return span_of(known.copy);
  }
  const auto overlaps_in_part = [&](const Array& other) {
    return may_overlap(other, array) && !same_elements(other, array);
  };
  if (is_written && std::ranges::any_of(written, overlaps_in_part)) {
    throw InvalidArgument(
        fmt::format("{}: {} must be copied for the kernel, and overlaps another array that it may write; "
                    "declare one of them const, or give it memory of its own",
                    kernel_, slot.name));
  }
  // A binding holds one element at least, which may be a large struct.
  const Array stand_in = Array::empty(array.size() > 0 ? array.shape() : Shape{1024}, array.dtype(), device_);
  if (array.size() > 0) copy(stand_in, array);
  stand_ins_.push_back({array, stand_in, is_written && array.size() > 0});
  return span_of(stand_in);
}

void BoundArguments::copy_back() const {
  for (const StandIn& stand_in : stand_ins_) {
    if (stand_in.is_written) copy(stand_in.original, stand_in.copy);
  }
}

}  // namespace isokern::detail
