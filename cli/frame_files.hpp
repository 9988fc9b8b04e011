#pragma once

#include <memory>
#include <string>

#include "isokern/events/picture.hpp"

// Representations as .npy, .h5 or .png files, as the path's extension says.
namespace isokern::cli {

void save_frame(const std::string& path, const Array& frame, const events::PictureOptions& picture);

/// Nothing appears before commit().
class FrameSequence {
 public:
  virtual ~FrameSequence() = default;

  virtual void append(const Array& frame) = 0;
  virtual void commit() = 0;
  /// The file's path, or the pattern of the pictures' paths.
  virtual std::string name() const = 0;
};

std::unique_ptr<FrameSequence> open_frame_sequence(const std::string& path, const Shape& frame_shape,
                                                   DType dtype, const events::PictureOptions& picture);

}  // namespace isokern::cli
