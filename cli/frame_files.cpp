#include "frame_files.hpp"

#include <fmt/format.h>

#include <deque>
#include <utility>

#include "core/text.hpp"
#include "io/formats.hpp"
#include "io/hdf5/output.hpp"
#include "io/npy.hpp"
#include "isokern/error.hpp"
#include "isokern/npy.hpp"
#include "terminal.hpp"

namespace isokern::cli {
namespace {

constexpr const char* kDataset = "frames";

Shape stacked(int64_t count, Shape shape) {
  shape.insert(shape.begin(), count);
  return shape;
}

Array as_stack(const Array& frame) { return frame.reshape(stacked(1, frame.shape())); }

class NpyFrames final : public FrameSequence {
 public:
  NpyFrames(const std::string& path, const Shape& shape, DType dtype)
      : path_(path), file_(path, detail::npy_description(dtype), shape) {}

  void append(const Array& frame) override { file_.append(as_stack(frame)); }
  void commit() override { file_.commit(); }
  std::string name() const override { return path_; }

 private:
  std::string path_;
  detail::NpyStack file_;
};

/// A template, so that a build without HDF5 does not link it.
template <class Output = detail::Hdf5Output>
class Hdf5Frames final : public FrameSequence {
 public:
  Hdf5Frames(const std::string& path, const Array& start) : path_(path), file_(path) {
    file_.append(kDataset, start);
  }

  void append(const Array& frame) override { file_.append(kDataset, as_stack(frame)); }
  void commit() override { file_.commit(); }
  std::string name() const override { return path_; }

 private:
  std::string path_;
  Output file_;
};

std::unique_ptr<FrameSequence> open_hdf5(const std::string& path, const Array& start) {
  if constexpr (detail::kHdf5Built) return std::make_unique<Hdf5Frames<>>(path, start);
  throw Unsupported(detail::kWithoutHdf5);
}

class Pictures final : public FrameSequence {
 public:
  Pictures(const std::string& path, events::PictureOptions options)
      : path_(path), options_(std::move(options)) {}

  void append(const Array& frame) override {
    detail::OutputFile& file = files_.emplace_back(numbered(fmt::format("{:06}", files_.size())));
    file.close();
    events::write_png(file.temporary_path(), frame, options_);
  }

  void commit() override {
    for (detail::OutputFile& file : files_) file.commit();
    const std::string stale = numbered(fmt::format("{:06}", files_.size()));
    if (std::error_code ignored; std::filesystem::exists(stale, ignored))
      warn(fmt::format("the pictures from {} on are from an earlier run", detail::quoted(stale)));
  }

  std::string name() const override { return numbered("NNNNNN"); }

 private:
  std::string numbered(const std::string& number) const {
    return (path_.parent_path() / (path_.stem().string() + "_" + number + path_.extension().string()))
        .string();
  }

  std::filesystem::path path_;
  events::PictureOptions options_;
  std::deque<detail::OutputFile> files_;
};

}  // namespace

void save_frame(const std::string& path, const Array& frame, const events::PictureOptions& picture) {
  const std::string extension = detail::extension_of(path);
  if (extension == ".png") return events::write_png(path, frame, picture);
  if (extension == ".npy") return save_npy(path, frame);
  open_hdf5(path, frame)->commit();
}

std::unique_ptr<FrameSequence> open_frame_sequence(const std::string& path, const Shape& frame_shape,
                                                   DType dtype, const events::PictureOptions& picture) {
  const std::string extension = detail::extension_of(path);
  if (extension == ".png") return std::make_unique<Pictures>(path, picture);
  if (extension == ".npy") return std::make_unique<NpyFrames>(path, frame_shape, dtype);
  return open_hdf5(path, Array::empty(stacked(0, frame_shape), dtype));
}

}  // namespace isokern::cli
