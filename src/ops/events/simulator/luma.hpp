#pragma once

#include <optional>
#include <vector>

#include "isokern/array.hpp"
#include "isokern/detail/function_ref.hpp"

namespace isokern::detail {

/// Turns the frames of one film into linear luma.
class Luma {
 public:
  /// Without a white, floats outside this range are taken for a sign of another scale.
  static constexpr float kDarkest = -1;
  static constexpr float kBrightest = 2;

  Luma(std::optional<double> white, std::optional<double> gamma) : white_(white), gamma_(gamma) {}

  /// Contiguous float32 of shape (height, width). Only a frame that is such already stays on its GPU. Throws
  /// InvalidArgument for what is no frame, and for uint16 that may have fewer bits.
  Array of(const Array& frame);

 private:
  void check_depth(const Array& host);
  const std::vector<float>& table_for(DType dtype);

  std::optional<double> white_;
  std::optional<double> gamma_;
  bool has_filled_16_bits_ = false;
  /// The linear value of each integer level.
  std::vector<float> table_;
};

/// The white of a film that starts dim and fills uint16 later, which a frame at a time would be refused.
/// `next` gives its frames and then none, and is called no more than needed.
std::optional<double> white_of_fade_in(FunctionRef<std::optional<Array>()> next);

}  // namespace isokern::detail
