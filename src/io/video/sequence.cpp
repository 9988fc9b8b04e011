#include "isokern/events/sequence.hpp"

#include <fmt/format.h>

#include <deque>
#include <utility>

#include "core/text.hpp"
#include "core/warning.hpp"
#include "io/events/drawing.hpp"
#include "io/formats.hpp"
#include "io/hdf5/output.hpp"
#include "io/npy.hpp"
#include "io/video/output.hpp"
#include "isokern/error.hpp"
#include "isokern/npy.hpp"

namespace isokern::events {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDataset = "frames";

class Sequence {
 public:
  virtual ~Sequence() = default;

  virtual void append(const Array& item) = 0;
  virtual void commit() = 0;
};

Shape stacked(int64_t count, Shape shape) {
  shape.insert(shape.begin(), count);
  return shape;
}

Array as_stack(const Array& item) { return item.broadcast_to(stacked(1, item.shape())); }

class NpySequence final : public Sequence {
 public:
  NpySequence(const fs::path& path, const Shape& shape, DType dtype) : file_(path, dtype, shape) {}

  void append(const Array& item) override { file_.append(as_stack(item)); }
  void commit() override { file_.commit(); }

 private:
  NpyStack file_;
};

/// A template, so that a build without HDF5 does not link it.
template <class Output = detail::Hdf5Output>
class Hdf5Sequence final : public Sequence {
 public:
  Hdf5Sequence(const fs::path& path, const Array& start) : file_(path) { file_.append(kDataset, start); }

  void append(const Array& item) override { file_.append(kDataset, as_stack(item)); }
  void commit() override { file_.commit(); }

 private:
  Output file_;
};

std::unique_ptr<Sequence> hdf5_sequence(const fs::path& path, const Array& start) {
  if constexpr (detail::kHdf5Built) return std::make_unique<Hdf5Sequence<>>(path, start);
  throw Unsupported(detail::kWithoutHdf5);
}

std::string numbered(const fs::path& path, const std::string& number) {
  return path.parent_path() / (path.stem().string() + "_" + number + path.extension().string());
}

class PictureSequence final : public Sequence {
 public:
  PictureSequence(fs::path path, SequenceOptions options)
      : path_(std::move(path)), options_(std::move(options)) {}

  void append(const Array& item) override {
    detail::OutputFile& file = files_.emplace_back(next_path());
    file.close();
    write_png(file.temporary_path(), item, options_.picture);
  }

  void commit() override {
    for (detail::OutputFile& file : files_) file.commit();
    if (std::error_code ignored; fs::exists(next_path(), ignored))
      detail::send_warning(options_.on_warning, fmt::format("the pictures from {} on are from an earlier run",
                                                            detail::quoted(next_path())));
  }

 private:
  std::string next_path() const { return numbered(path_, fmt::format("{:06}", files_.size())); }

  fs::path path_;
  SequenceOptions options_;
  std::deque<detail::OutputFile> files_;
};

class VideoSequence final : public Sequence {
 public:
  /// An empty picture tells the size.
  VideoSequence(const fs::path& path, const Array& empty, const SequenceOptions& options)
      : picture_(options.picture), file_(path, drawn(empty), options.fps) {}

  void append(const Array& item) override { file_.append(drawn(item)); }
  void commit() override { file_.commit(); }

 private:
  detail::Canvas drawn(const Array& item) const {
    return detail::draw_representation("write_video", item, picture_);
  }

  PictureOptions picture_;
  detail::VideoOutput file_;
};

bool is_video_path(const fs::path& path) {
  return detail::is_among(detail::extension_of(path), {".mp4", ".gif"});
}

[[noreturn]] void refuse_extension(const fs::path& path, std::string_view allowed) {
  throw InvalidArgument(fmt::format("the output {} must end in {}", detail::quoted(path.string()), allowed));
}

std::unique_ptr<Sequence> sequence_for(const fs::path& path, const Shape& shape, DType dtype,
                                       const SequenceOptions& options) {
  const std::string extension = detail::extension_of(path);
  if (is_video_path(path)) return std::make_unique<VideoSequence>(path, Array::zeros(shape, dtype), options);
  if (extension == ".png") return std::make_unique<PictureSequence>(path, options);
  if (extension == ".npy") return std::make_unique<NpySequence>(path, shape, dtype);
  if (extension != ".h5" && extension != ".hdf5")
    refuse_extension(path, ".npy, .h5, .hdf5, .png, .mp4 or .gif");
  return hdf5_sequence(path, Array::empty(stacked(0, shape), dtype));
}

/// A call that throws drops the state, and the unfinished files with it.
template <class State>
std::unique_ptr<State> take_sequence(std::unique_ptr<State>& state) {
  if (!state) throw InvalidArgument("this SequenceWriter has failed or committed; make a new one");
  return std::move(state);
}

}  // namespace

void write_representation(const fs::path& path, const Array& representation, const PictureOptions& picture) {
  const std::string extension = detail::extension_of(path);
  if (extension == ".png") return write_png(path, representation, picture);
  if (extension == ".npy") return save_npy(path, representation);
  if (extension != ".h5" && extension != ".hdf5") refuse_extension(path, ".npy, .h5, .hdf5 or .png");
  hdf5_sequence(path, representation)->commit();
}

struct SequenceWriter::State {
  Shape shape;
  DType dtype;
  std::unique_ptr<Sequence> sequence;
};

SequenceWriter::SequenceWriter(const fs::path& path, const Shape& item_shape, DType dtype,
                               const SequenceOptions& options)
    : state_(
          std::make_unique<State>(State{item_shape, dtype, sequence_for(path, item_shape, dtype, options)})),
      name_(detail::extension_of(path) == ".png" ? numbered(path, "NNNNNN") : path.string()) {}

SequenceWriter::~SequenceWriter() = default;

void SequenceWriter::append(const Array& representation) {
  auto state = take_sequence(state_);
  if (representation.shape() != state->shape || representation.dtype() != state->dtype)
    throw InvalidArgument(fmt::format("a sequence of {} {} cannot take {} {}", dtype_name(state->dtype),
                                      detail::format_shape(state->shape), dtype_name(representation.dtype()),
                                      detail::format_shape(representation.shape())));
  state->sequence->append(representation);
  state_ = std::move(state);
}

void SequenceWriter::commit() { take_sequence(state_)->sequence->commit(); }

void write_video(const fs::path& path, const Array& batch, SequenceOptions options) {
  if (!is_video_path(path)) refuse_extension(path, ".mp4 or .gif");
  if (batch.rank() != 4 || batch.size() == 0)
    throw InvalidArgument(
        fmt::format("write_video: the shape must be (items, channels, height, width), not {}",
                    detail::format_shape(batch.shape())));
  const Shape shape(batch.shape().begin() + 1, batch.shape().end());
  const auto item = [&](int64_t index) { return batch.slice(index, index + 1).contiguous().reshape(shape); };
  if (!options.picture.scale && !options.picture.rgb) {
    ScaleFinder finder;
    for (int64_t index = 0; index < batch.shape()[0]; ++index) finder.add(item(index));
    options.picture.scale = finder.scale();
  }
  SequenceWriter writer(path, shape, batch.dtype(), options);
  for (int64_t index = 0; index < batch.shape()[0]; ++index) writer.append(item(index));
  writer.commit();
}

}  // namespace isokern::events
