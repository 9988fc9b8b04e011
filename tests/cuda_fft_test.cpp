#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "ops/dsp/fft/plan.hpp"
#include "ops/dsp/fft/ptx/kernel.hpp"
#include "ops/dsp/segment_formulas.hpp"
#include "ops/dsp/stft/segment_spectra.hpp"
#include "ops/fuse/inner.hpp"
#include "ops/output.hpp"
#include "support/arrays.hpp"
#include "support/ptx_machine.hpp"

namespace isokern::testing {
namespace {

/// Runs a job through the PTX that is written for each of its stages. The groups are small, so that short
/// transforms have several.
void run_written_kernels(detail::FftJob job, bool is_small,
                         const std::optional<detail::SegmentSteps>& steps = {}) {
  using namespace detail;
  const Device host("serial");
  const auto tables = prepare_stages(
      host, job.tables->length, job.tables->dtype,
      {.group_threads = 32, .most_threads = 64, .most_bytes = 12 << 10, .merges_passes = true});
  job.tables = tables.get();
  const auto run = [&](const StageLaunch& launch) {
    fft_ptx::Variant variant = fft_ptx::variant_of(static_cast<const StageTables&>(*tables), launch).value();
    variant.is_small = is_small;
    const fft_ptx::Source source = fft_ptx::write_kernel(variant);
    PtxMachine(source.ptx, source.threads, source.shared_bytes)
        .run(ceil_div(launch.lines, variant.group_lines), &launch);
  };
  if (steps) return run(launch_of_segments(job, *steps).value());
  run_stages(host, job, run);
}

void run_on_cpu(const detail::FftJob& job) { detail::FftKernels::cpu().transform(Device("serial"), job); }

/// Of a table whose rows or columns are the lines.
detail::Frames frames_in_table(const Array& table, bool in_columns) {
  detail::Frames frames = detail::Frames::of({table.raw_data(), table.dtype(), table.shape()[1]});
  if (in_columns) {
    frames.pitch = frames.step;
    frames.step *= table.shape()[0];
    frames.length *= table.shape()[0];
  }
  return frames;
}

/// What Transform makes of a call, with each choice drawn.
class DrawnTransform {
 public:
  DrawnTransform(int64_t length, uint64_t seed) : random_(seed), length_(length) {
    const DType real = toss() ? DType::float32 : DType::float64;
    const DType bins = detail::complex_dtype(real);
    const DType signal = is_real_ ? real : bins;
    plan_ = detail::fft_plan(Device("serial"), length, signal);
    const int64_t spectrum = is_real_ ? length / 2 + 1 : length;
    const int64_t given = (is_inverse_ ? spectrum : length) - (toss() && toss() ? length / 3 : 0);
    input_ = random_array({lines_, given}, is_inverse_ ? bins : signal, seed);
    window_ = random_array({length * (is_real_ ? 1 : 2)}, real, seed + 1);
    output_ = {{lines_, is_inverse_ ? length : spectrum}, is_inverse_ ? signal : bins};
  }

  Array result(const std::function<void(const detail::FftJob&)>& run) const {
    Array output = random_array(output_.shape, output_.dtype, 0);
    detail::FftJob job{plan_->tables.get(), lines_, frames_in_table(input_, reads_columns_),
                       frames_in_table(output, writes_columns_), 0.75};
    job.from.exchanged = job.to.exchanged = is_inverse_;
    if (is_real_) make_real(is_inverse_ ? job.to : job.from, is_inverse_ ? job.from : job.to);
    if (has_window_) cut_segments(job.from);
    if (const int64_t points = plan_->chirp.size(); points > 0) {
      job.from.factors = plan_->chirp.raw_data();
      job.spectrum = plan_->chirp_spectrum.raw_data();
      job.to.factors = plan_->conjugate_chirp.raw_data();
      job.from.end = std::min(job.from.end, points);
      job.to.end = points;
      job.to.exchanged = !is_inverse_;
    }
    run(job);
    return output;
  }

 private:
  bool toss() { return random_() % 2 == 0; }

  void make_real(detail::Frames& signal, detail::Frames& bins) const {
    if (length_ % 2 == 0) signal.gap = std::exchange(signal.step, 2 * signal.step);
    bins.real_length = length_;
    bins.real_roots = plan_->real_roots.raw_data();
  }

  /// Three from each row, which overlap and reach past its ends.
  void cut_segments(detail::Frames& signal) const {
    const int64_t sample = is_real_ && signal.gap != 0 ? signal.gap : signal.step;
    signal.per_row = 3;
    signal.hop = length_ / 2 * sample;
    signal.first = -signal.hop;
    signal.window = window_.raw_data();
    signal.window_length = (length_ - 1) * (is_real_ ? 1 : 2);
    signal.end = detail::ceil_div(signal.window_length, signal.gap != 0 ? 2 : 1);
  }

  std::mt19937_64 random_;
  int64_t length_;
  int64_t lines_ = 1 + static_cast<int64_t>(random_() % (2 + 3000 / length_));
  bool is_real_ = toss();
  bool is_inverse_ = toss();
  bool has_window_ = !is_inverse_ && toss();
  bool reads_columns_ = toss();
  bool writes_columns_ = toss();
  std::shared_ptr<const detail::FftPlan> plan_;
  Array input_;
  Array window_;
  detail::ArraySpec output_;
};

TEST(WrittenFftKernels, HaveTheBitsOfTheCpu) {
  uint64_t seed = 0;
  // One step, several, Bluestein's method, and several stages.
  for (const int64_t length :
       {3, 4, 11, 14, 21, 54, 64, 160, 250, 462, 13, 17, 31, 34, 37, 74, 173, 331, 2205, 2700, 4096, 6174}) {
    for (int draw = 0; draw < 8; ++draw) {
      const DrawnTransform transform(length, ++seed);
      const auto written = [&](const detail::FftJob& job) { run_written_kernels(job, draw % 3 == 0); };
      EXPECT_TRUE(same_bits(transform.result(written), transform.result(run_on_cpu)))
          << "length " << length << ", seed " << seed;
    }
  }
}

TEST(WrittenFftKernels, ConvolveEachRowWithItsOwnSpectrum) {
  constexpr int64_t kRows = 3;
  constexpr int64_t kBlocks = 2;
  for (const int64_t length : {64, 320, 2048}) {
    const auto plan = detail::fft_plan(Device("serial"), length, DType::complex64);
    const int64_t overlap = length / 4;
    const int64_t hop = length - overlap;
    const Array input = random_array({kRows, kBlocks * hop - 5}, DType::complex64, 1);
    const Array spectra = random_array({kRows, length}, DType::complex64, 2);
    const auto blocks_of = [&](const Array& rows) {
      return detail::Frames::of({rows.raw_data(), rows.dtype(), rows.shape()[1]}, kBlocks, -overlap, hop);
    };
    const auto result = [&](const auto& run) {
      Array output = random_array(input.shape(), input.dtype(), 3);
      detail::FftJob job{plan->tables.get(), kRows * kBlocks, blocks_of(input), blocks_of(output), 1,
                         spectra.raw_data(), length};
      job.to.lowest = overlap;
      job.to.exchanged = true;
      run(job);
      return output;
    };
    EXPECT_TRUE(same_bits(result([](const detail::FftJob& job) { run_written_kernels(job, false); }),
                          result(run_on_cpu)))
        << length;
  }
}

TEST(WrittenFftKernels, DetrendSegmentsAndAddTheirProducts) {
  using namespace detail;
  const Device host("serial");
  std::mt19937_64 random(1);
  const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };
  for (const int64_t nfft : {4, 9, 16, 30, 64, 105, 256, 500}) {
    for (int draw = 0; draw < 9; ++draw) {
      const DType dtype = std::array{DType::float32, DType::float64, DType::complex64}.at(below(3));
      const int64_t length = nfft - below(2) * below(nfft - 1);
      const dsp::WelchOptions options{.window = {"hamming"},
                                      .nperseg = length,
                                      .noverlap = below(length),
                                      .nfft = nfft,
                                      .detrend = static_cast<dsp::Detrend>(draw % 3)};
      const Segments segments = Segments::within("welch", options, length, 2);
      const int64_t rows = 1 + below(3);
      const int64_t count = 1 + below(11);
      const int64_t bins = segments.bins(dtype, true);
      const Array signals = random_array({rows, segments.reach_of(count)}, dtype, draw);
      const Array spectra =
          SegmentSpectra("welch", {host, segments, dtype, rows, count}, segments, options, 1, signals, bins)
              .of(SegmentBlock{0, rows, 0, count});

      const auto plan = fft_plan(host, nfft, dtype);
      const auto taper = Taper::of(options.window, {}, length, host, dtype);
      const auto run = [&](const Array& output, const SegmentSteps& steps) {
        FftJob job{plan->tables.get(), rows * count,
                   Frames::of({signals.raw_data(), dtype, signals.shape()[1]}, count, 0, segments.hop),
                   Frames::of({output.raw_data(), spectra.dtype(), bins}),
                   taper->scale("welch", options.scaling, 1)};
        job.from.window = taper->weights.raw_data();
        job.from.window_length = taper->weights.size();
        job.from.end = length;
        job.to.real_length = is_complex(dtype) ? 0 : nfft;
        job.to.real_roots = plan->real_roots.raw_data();
        if (plan->real_roots.size() > 0) {
          job.from.gap = std::exchange(job.from.step, 2);
          job.from.end = ceil_div(length, 2);
          job.scale /= 2;
        }
        run_written_kernels(job, below(3) == 0, steps);
        return output;
      };
      SCOPED_TRACE(fmt::format("nfft {}, draw {}", nfft, draw));
      if (draw / 3 == 0) {
        EXPECT_TRUE(
            same_bits(run(random_array(spectra.shape(), spectra.dtype(), 0), {options.detrend}), spectra));
        continue;
      }
      const int64_t parts = draw / 3;
      const Array partner = random_array(spectra.shape(), spectra.dtype(), 2);
      std::vector<Array> factors = {complex_part(spectra, 0), complex_part(spectra, 1)};
      if (parts == 2) factors.insert(factors.begin(), {complex_part(partner, 0), complex_part(partner, 1)});
      std::vector<Array> products;
      while (std::ssize(products) < parts)
        products.push_back(Array::empty(spectra.shape(), part_dtype(dtype)));
      run_inner(bin_products<Traced>, std::vector<Argument>(factors.begin(), factors.end()), products);
      const SegmentSteps steps{options.detrend, 1U << below(nfft > 64 ? 2 : 5),
                               parts == 2 ? partner.raw_data() : nullptr};
      const Array branches =
          run(random_array({rows, ceil_div(count, steps.branch), parts, bins}, part_dtype(dtype), 0), steps);
      for (int64_t part = 0; part < parts; ++part) {
        EXPECT_TRUE(
            same_bits(reduce(branches.slice(part, part + 1, 2), Op::sum, {.axis = 1}).reshape({rows, bins}),
                      reduce(products[part], Op::sum, {.axis = 1})));
      }
    }
  }
}

}  // namespace
}  // namespace isokern::testing
