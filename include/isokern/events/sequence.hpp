#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "isokern/events/picture.hpp"

#pragma GCC visibility push(default)

namespace isokern::events {

/// Writes one representation as .npy, as .h5 or .hdf5 with the dataset "frames", or as .png.
void write_representation(const std::filesystem::path& path, const Array& representation,
                          const PictureOptions& picture = {});

struct SequenceOptions {
  /// Give it a scale from a ScaleFinder, or each picture will have its own.
  PictureOptions picture{};
  /// The pictures that a video shows in a second: from 0.01 to 1000, or to 50 in a .gif.
  double fps = 30;
  /// Hears of numbered pictures that are left from an earlier run. Unless given, stderr does.
  std::function<void(const std::string&)> on_warning{};
};

/// Writes representations of one shape and dtype, by the path's extension: as a stack in .npy, .h5 or .hdf5,
/// as pictures NAME_000000.png and so on, or as a video in .mp4 or .gif. A video needs the ffmpeg program,
/// and throws Unsupported without it. Nothing appears before commit().
class SequenceWriter {
 public:
  SequenceWriter(const std::filesystem::path& path, const Shape& item_shape, DType dtype,
                 const SequenceOptions& options = {});
  ~SequenceWriter();

  void append(const Array& representation);
  void commit();

  /// The file's path, or the pattern of the pictures' paths.
  const std::string& name() const { return name_; }

 private:
  struct [[gnu::visibility("hidden")]] State;
  /// Null once a call has failed or committed.
  std::unique_ptr<State> state_;
  std::string name_;
};

/// Draws a batch of shape (items, channels, height, width) as a .mp4 or .gif file. Unless the options have a
/// scale, the pictures share the one that fits the batch.
void write_video(const std::filesystem::path& path, const Array& batch, SequenceOptions options = {});

}  // namespace isokern::events

#pragma GCC visibility pop
