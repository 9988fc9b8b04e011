#include <utility>

#include "support/arrays.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

// Signals and files in pieces. The tests of the commands have the long signals and the bounds on memory.
namespace isokern::testing {
namespace {

dsp::SignalInfo info_of_frames(const Array& frames) {
  return {frames.dtype(), frames.shape()[1], frames.shape()[0]};
}

/// The chunks that an operation makes of `frames`, joined along `axis` into an array like `whole`.
template <class Operation>
Array joined_chunks(const Operation& operation, const Array& frames, const Array& whole, int axis = 0) {
  Array joined = Array::zeros(whole.shape(), whole.dtype());
  int64_t read = 0;
  int64_t written = 0;
  operation.run(
      [&](int64_t count) {
        read += count;
        return frames.slice(read - count, read);
      },
      [&](const Array& chunk) {
        const int64_t first = std::exchange(written, written + chunk.shape()[axis]);
        copy(joined.slice(first, written, axis), chunk);
      });
  EXPECT_EQ(written, whole.shape()[axis]);
  return joined;
}

TEST(Streamed, ConvolutionsHaveTheBitsOfTheWholeCall) {
  using enum dsp::Mode;
  for (const auto& [length, count] : {std::pair{600'001, 300}, {500, 7}, {40, 90}}) {
    const Array frames = random_array({length, 2}, DType::float32, 1);
    const Array taps = random_array({count}, count == 7 ? DType::complex128 : DType::float32, 2);
    for (const dsp::Mode mode : {full, same, valid, circular}) {
      if (mode == circular && count > length) continue;
      for (const bool correlates : {false, true}) {
        const Array whole =
            (correlates ? dsp::correlate : dsp::convolve)(frames, taps, {.mode = mode, .axis = 0});
        const dsp::StreamedConvolution streamed(info_of_frames(frames), taps,
                                                {.mode = mode, .correlate = correlates});
        EXPECT_EQ(streamed.result().frames, whole.shape()[0]);
        EXPECT_TRUE(same_bits(joined_chunks(streamed, frames, whole), whole)) << length << " by " << count;
      }
    }
  }
}

TEST(Streamed, ResamplingAndSpectraHaveTheBitsOfTheWholeCall) {
  const Array frames = random_array({600'001, 2}, DType::float32, 3);
  frames.data<float>()[0] = -0.0F;
  for (const auto& [up, down] : {std::pair{6, 4}, {1, 5}, {3, 3}}) {
    const Array whole = dsp::resample_poly(frames, up, down);
    EXPECT_TRUE(same_bits(
        joined_chunks(dsp::StreamedResampling(info_of_frames(frames), up, down), frames, whole), whole))
        << up;
  }
  const Array spectra = dsp::stft(frames, {.nperseg = 100, .noverlap = 7, .axis = 0});
  const dsp::StreamedSpectrogram streamed(info_of_frames(frames), {.nperseg = 100, .noverlap = 7});
  EXPECT_TRUE(same_bits(joined_chunks(streamed, frames, spectra, 2), spectra));
}

TEST(Streamed, RefusesWhatDoesNotFitTheSignal) {
  const dsp::SignalInfo info{DType::float32, 2, 10};
  const Array taps = random_array({3}, DType::float32, 1);
  EXPECT_ERROR(dsp::StreamedConvolution({DType::int16, 1, 10}, taps), InvalidArgument, "not int16");
  EXPECT_ERROR(dsp::StreamedConvolution(info, taps.reshape({1, 3})), InvalidArgument, "a column for each");
  const auto too_short = [](int64_t) { return Array::zeros({9, 2}, DType::float32); };
  EXPECT_ERROR(dsp::StreamedConvolution(info, taps).run(too_short, [](const Array&) {}), InvalidArgument,
               "(9, 2)");
  EXPECT_ERROR(dsp::SpectrogramPicture(dsp::StreamedSpectrogram(info)).add(taps), InvalidArgument,
               "must be complex");
  EXPECT_ERROR(dsp::peak(taps.flip(0)), InvalidArgument, "contiguous host array");
  EXPECT_ERROR(astype(taps, DType::complex64), InvalidArgument, "both be complex");
}

TEST(Streamed, FilesAppearOnlyWhenTheyAreWhole) {
  const TemporaryFolder folder;
  const auto path = folder.path() / "a.npy";
  const Array frames = random_array({20, 2}, DType::float32, 1);
  dsp::Writer signal(path, info_of_frames(frames));
  signal.write(frames.slice(0, 15));
  EXPECT_ERROR(signal.write(astype(frames.slice(15, 20), DType::float64)), InvalidArgument,
               "does not take float64");
  EXPECT_ERROR(signal.write(frames), InvalidArgument, "shape (5, 2)");
  EXPECT_ERROR(signal.commit(), InvalidArgument, "5 frames were not written");
  EXPECT_FALSE(std::filesystem::exists(path));
  signal.write(frames.slice(15, 20));
  signal.commit();
  dsp::Reader chunks(path);
  EXPECT_TRUE(same_bits(chunks.read(3), frames.slice(0, 3)));
  EXPECT_TRUE(same_bits(chunks.read(100), frames.slice(3, 20)));

  NpyWriter array(path, {3}, DType::float32);
  EXPECT_ERROR(array.write(frames), InvalidArgument, "room for 3 more");
  EXPECT_ERROR(array.commit(), InvalidArgument, "3 elements were not written");
  EXPECT_ERROR(NpyStack(path, DType::float32, {3}).append(frames), InvalidArgument, "is not a stack");
  NpyReader elements(path);
  elements.seek(38);
  EXPECT_TRUE(same_bits(elements.read(100), frames.reshape({40}).slice(38, 40)));
  EXPECT_TRUE(same_bits(elements.read_all(), frames));
}

TEST(Streamed, AnInterruptLeavesNoFile) {
  const TemporaryFolder folder;
  {
    const Interruptible interruptible([] { throw std::runtime_error("stop"); });
    EXPECT_THROW(save_npy(folder.path() / "a.npy", Array::zeros({3}, DType::int8)), std::runtime_error);
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  EXPECT_NO_THROW(check_interrupt());
}

}  // namespace
}  // namespace isokern::testing
