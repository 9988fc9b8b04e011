#pragma once

#include "io/canvas.hpp"
#include "isokern/events/picture.hpp"

namespace isokern::detail {

/// The picture that write_png() saves. Its size depends only on the shape. `operation` is for messages.
Canvas draw_representation(std::string_view operation, const Array& representation,
                           const events::PictureOptions& options);

}  // namespace isokern::detail
