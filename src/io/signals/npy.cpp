#include "io/npy.hpp"

#include <fmt/format.h>

#include "core/channels.hpp"
#include "core/parts.hpp"
#include "core/text.hpp"
#include "io/halves.hpp"
#include "io/signals/formats.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

/// The axis of time, if a matrix's shape makes that plain.
std::optional<int> obvious_time_axis(const Shape& shape) {
  const int axis = shape[0] == 0 || (shape[1] != 0 && shape[0] > shape[1]) ? 0 : 1;
  const int64_t channels = shape[1 - axis];
  if (channels <= 1 || shape[axis] == 0) return axis;
  if (channels <= kMostObviousChannels && shape[axis] > kMostObviousChannels) return axis;
  return {};
}

int time_axis_of(const Path& path, const Shape& shape, std::optional<int> given) {
  const auto refuse = [&](std::string_view problem) {
    throw FormatError(
        fmt::format("{} has the shape {}; {}", detail::quoted(path.string()), format_shape(shape), problem));
  };
  const int rank = static_cast<int>(shape.size());
  if (rank < 1 || rank > 2) refuse("a signal has one axis, or a second for its channels");
  if (given && (*given < -rank || *given >= rank) && rank == 2)
    refuse(fmt::format("it has no axis {}", *given));
  if (rank == 1) return 0;
  const std::optional<int> known = given ? (*given + rank) % rank : obvious_time_axis(shape);
  if (!known) refuse("give the axis along which time runs");
  const int axis = known.value_or(0);
  if (shape[1 - axis] < 1 || shape[1 - axis] > kMostChannels)
    refuse(fmt::format("it must have from 1 to {} channels", kMostChannels));
  return axis;
}

class NpySource final : public SignalSource {
 public:
  NpySource(const Path& path, const dsp::ReadOptions& options) : file_(path) {
    const Shape& shape = file_.shape();
    const int axis = time_axis_of(path, shape, options.axis);
    const bool is_narrow = part_dtype(file_.dtype()) == DType::float32 || is_half(file_.dtype());
    const DType part = is_narrow && !options.float64 ? DType::float32 : DType::float64;
    info = {is_complex(file_.dtype()) ? complex_dtype(part) : part, shape.size() == 2 ? shape[1 - axis] : 1,
            shape[axis]};
    if (shape.size() == 2) info.time_axis = axis;
    info.are_integers = is_integral(file_.dtype());
    is_interleaved_ = info.channels == 1 || file_.is_c_order() == (axis == 0);
  }

  Array read(int64_t count) override {
    count = std::min(count, info.frames - position_);
    const Array stored =
        without_halves(is_interleaved_ ? file_.read(count * info.channels) : read_channels(count));
    position_ += count;
    if (stored.dtype() == info.dtype) return stored.reshape({count, info.channels});
    Array frames = Array::empty({count, info.channels}, info.dtype);
    visit_dtype(part_dtype(stored.dtype()), [&]<class T>(T) {
      visit_parts(frames, [&](auto parts) {
        std::copy_n(static_cast<const T*>(stored.raw_data()), parts.size(), parts.begin());
      });
    });
    return frames;
  }

 private:
  Array read_channels(int64_t count) {
    const Array rows = Array::empty({info.channels * count}, file_.dtype());
    for (int64_t channel = 0; channel < info.channels; ++channel) {
      file_.seek(channel * info.frames + position_);
      copy(rows.slice(channel * count, (channel + 1) * count), file_.read(count));
    }
    return rows.reshape({info.channels, count}).transpose().contiguous();
  }

  NpyReader file_;
  bool is_interleaved_;
  int64_t position_ = 0;
};

class NpySink final : public SignalSink {
 public:
  NpySink(const Path& path, const SignalInfo& info)
      : file_(path, info.dtype, info.channels > 1 || info.time_axis ? Shape{info.channels} : Shape{},
              info.time_axis == 1) {}

  void write(const Array& frames) override { file_.append(frames); }
  void commit() override { file_.commit(); }

 private:
  NpyStack file_;
};

}  // namespace

std::unique_ptr<SignalSource> open_npy_signal(const Path& path, const dsp::ReadOptions& options) {
  return std::make_unique<NpySource>(path, options);
}

std::unique_ptr<SignalSink> create_npy_signal(const Path& path, const SignalInfo& info,
                                              const dsp::WriteOptions& options) {
  const int axis = info.time_axis.value_or(0);
  const Shape shape = axis == 0 ? Shape{info.frames, info.channels} : Shape{info.channels, info.frames};
  if (!options.axis && info.channels > 1 && obvious_time_axis(shape) == 1 - axis) {
    throw InvalidArgument(fmt::format(
        "{} would have the shape {} and be read as {} frames; give the axis along which time runs, "
        "and give it again when you read the file",
        detail::quoted(path.string()), format_shape(shape), info.channels));
  }
  return std::make_unique<NpySink>(path, info);
}

}  // namespace isokern::detail
