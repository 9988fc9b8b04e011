#include "ops/output.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/layout.hpp"
#include "core/text.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {

void expect_fit_output(std::string_view operation, const Array& out, const Shape& shape, DType dtype) {
  if (out.shape() != shape || out.dtype() != dtype) {
    throw InvalidArgument(fmt::format("{}: out must be {} of shape {}, not {} of shape {}", operation,
                                      dtype_name(dtype), format_shape(shape), dtype_name(out.dtype()),
                                      format_shape(out.shape())));
  }
  if (!out.is_contiguous() && may_repeat_elements(out)) {
    throw InvalidArgument(
        fmt::format("{}: out is broadcast or overlaps itself; give it memory of its own", operation));
  }
}

namespace {

Array checked_target(std::string_view operation, const Array& out, const Shape& shape, DType dtype) {
  expect_fit_output(operation, out, shape, dtype);
  return out.is_contiguous() ? out : Array::empty(shape, dtype, out.device());
}

}  // namespace

Output::Output(std::string_view operation, const std::optional<Array>& out, Shape shape, DType dtype,
               const Device& home)
    : operation_(operation),
      out_(out),
      target_(out ? checked_target(operation, *out, shape, dtype)
                  : Array::empty(std::move(shape), dtype, home)) {}

void Output::forbid_overlap(const Array& input) const {
  if (out_ && may_overlap(*out_, input)) {
    throw InvalidArgument(fmt::format("{}: out overlaps an input; give it memory of its own", operation_));
  }
}

void Output::expect_in_place_or_apart(const Array& input) const {
  if (out_ && !same_elements(*out_, input)) forbid_overlap(input);
}

Array Output::finish() && {
  if (!out_ || out_->is_contiguous()) return std::move(target_);
  copy(*out_, target_);
  return *out_;
}

}  // namespace isokern::detail
