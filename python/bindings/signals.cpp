#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "isokern/dsp/fft.hpp"
#include "isokern/dsp/files.hpp"
#include "isokern/dsp/filter.hpp"
#include "isokern/dsp/resample.hpp"
#include "isokern/dsp/stft.hpp"
#include "samples.hpp"

namespace isokern::python {
namespace {

using namespace nb::literals;
using Text = std::optional<std::string>;
using Count = std::optional<int64_t>;
using Real = std::optional<double>;
using Axis = std::optional<int>;
using Captures = std::vector<std::pair<int64_t, Real>>;
using NamedWindow = std::pair<std::string, Real>;
/// nperseg, noverlap and nfft.
using Lengths = std::tuple<Count, Count, Count>;

dsp::Window window_of(const NamedWindow& window) { return {window.first, window.second}; }

void bind_transforms(nb::module_& module) {
  module.def(
      "fft",
      [](const GpuContext* gpu, const Borrowed& input, const Optional& out, bool inverse, bool real, Count n,
         Axis axis, std::string_view norm, Name device) {
        const auto transform = real ? (inverse ? dsp::irfft : dsp::rfft) : (inverse ? dsp::ifft : dsp::fft);
        return compute(gpu, out, [&] {
          return transform(borrow(input),
                           {n, axis, dsp::parse_norm(norm), device_named(device), borrow(out)});
        });
      },
      "gpu"_a.none(), "input"_a.noconvert(), "out"_a.noconvert().none(), "inverse"_a, "real"_a, "n"_a.none(),
      "axis"_a.none(), "norm"_a, "device"_a.none());
  module.def("next_fast_len", dsp::next_fast_len, "target"_a, "real"_a);

  module.def(
      "stft",
      [](const GpuContext* gpu, const Borrowed& input, const Optional& weights, const Optional& out,
         const NamedWindow& window, const Lengths& lengths, Axis axis, Name device) {
        return compute(gpu, out, [&] {
          return dsp::stft(borrow(input),
                           {window_of(window), borrow(weights), get<0>(lengths), get<1>(lengths),
                            get<2>(lengths), axis, device_named(device), borrow(out)});
        });
      },
      "gpu"_a.none(), "input"_a.noconvert(), "weights"_a.noconvert().none(), "out"_a.noconvert().none(),
      "window"_a, "lengths"_a, "axis"_a.none(), "device"_a.none());
  module.def(
      "istft",
      [](const GpuContext* gpu, const Borrowed& input, const Optional& weights, const Optional& out,
         const NamedWindow& window, const Lengths& lengths, bool onesided, Count length, Axis axis,
         Name device) {
        return compute(gpu, out, [&] {
          return dsp::istft(borrow(input),
                            {window_of(window), borrow(weights), get<0>(lengths), get<1>(lengths),
                             get<2>(lengths), onesided, length, axis, device_named(device), borrow(out)});
        });
      },
      "gpu"_a.none(), "input"_a.noconvert(), "weights"_a.noconvert().none(), "out"_a.noconvert().none(),
      "window"_a, "lengths"_a, "onesided"_a, "length"_a.none(), "axis"_a.none(), "device"_a.none());
}

void bind_convolutions(nb::module_& module) {
  module.def(
      "convolve",
      [](const GpuContext* gpu, const Borrowed& signal, const Borrowed& taps, const Optional& out,
         const Timing& of_signal, const Timing& of_taps, bool correlates, std::string_view mode,
         std::string_view method, Axis axis, Name device) {
        return compute(gpu, out, [&] {
          return (correlates ? dsp::correlate : dsp::convolve)(
              borrow(signal, of_signal), borrow(taps, of_taps),
              {dsp::parse_mode(mode), dsp::parse_method(method), axis, device_named(device), borrow(out)});
        });
      },
      "gpu"_a.none(), "signal"_a.noconvert(), "taps"_a.noconvert(), "out"_a.noconvert().none(), "of_signal"_a,
      "of_taps"_a, "correlates"_a, "mode"_a, "method"_a, "axis"_a.none(), "device"_a.none());
  module.def(
      "choose_conv_method",
      [](const Borrowed& signal, const Borrowed& taps, const Timing& of_signal, const Timing& of_taps,
         std::string_view mode, Axis axis) {
        return dsp::method_name(dsp::choose_conv_method(borrow(signal, of_signal), borrow(taps, of_taps),
                                                        {.mode = dsp::parse_mode(mode), .axis = axis}));
      },
      "signal"_a.noconvert(), "taps"_a.noconvert(), "of_signal"_a, "of_taps"_a, "mode"_a, "axis"_a.none());
  module.def(
      "correlation_lags",
      [](int64_t samples, int64_t taps, std::string_view mode) {
        return lend(dsp::correlation_lags(samples, taps, dsp::parse_mode(mode)));
      },
      "samples"_a, "taps"_a, "mode"_a);

  module.def(
      "upfirdn",
      [](const GpuContext* gpu, const Borrowed& signal, const Borrowed& taps, const Optional& out, int64_t up,
         int64_t down, Axis axis, Name device) {
        return compute(gpu, out, [&] {
          return dsp::upfirdn(borrow(taps), borrow(signal),
                              {up, down, axis, device_named(device), borrow(out)});
        });
      },
      "gpu"_a.none(), "signal"_a.noconvert(), "taps"_a.noconvert(), "out"_a.noconvert().none(), "up"_a,
      "down"_a, "axis"_a.none(), "device"_a.none());
  module.def(
      "resample_poly",
      [](const GpuContext* gpu, const Borrowed& signal, const Optional& taps, const Optional& out, int64_t up,
         int64_t down, const NamedWindow& window, int axis, Name device) {
        return compute(gpu, out, [&] {
          return dsp::resample_poly(
              borrow(signal), up, down,
              {window_of(window), borrow(taps), axis, device_named(device), borrow(out)});
        });
      },
      "gpu"_a.none(), "signal"_a.noconvert(), "taps"_a.noconvert().none(), "out"_a.noconvert().none(), "up"_a,
      "down"_a, "window"_a, "axis"_a, "device"_a.none());
}

void bind_filter(nb::module_& module) {
  nb::class_<dsp::Filter>(module, "Filter")
      .def(
          "__init__",
          [](dsp::Filter* self, const GpuContext* gpu, const Borrowed& taps, const Timing& of_taps,
             std::string_view method, Count latency, Axis axis, Name device) {
            run_released(gpu, [&] {
              new (self) dsp::Filter(borrow(taps, of_taps),
                                     {dsp::parse_method(method), latency, axis, device_named(device)});
            });
          },
          "gpu"_a.none(), "taps"_a.noconvert(), "of_taps"_a, "method"_a, "latency"_a.none(), "axis"_a.none(),
          "device"_a.none())
      .def(
          "process",
          [](dsp::Filter& self, const GpuContext* gpu, const Borrowed& chunk, const Optional& out,
             const Timing& of_chunk) {
            return compute(gpu, out, [&] { return self.process(borrow(chunk, of_chunk), borrow(out)); });
          },
          "gpu"_a.none(), "chunk"_a.noconvert(), "out"_a.noconvert().none(), "of_chunk"_a)
      .def(
          "flush",
          [](dsp::Filter& self, const GpuContext* gpu, const Optional& out) {
            return compute(gpu, out, [&] { return self.flush(borrow(out)); });
          },
          "gpu"_a.none(), "out"_a.noconvert().none())
      .def("reset", &dsp::Filter::reset)
      .def_prop_ro("method", [](const dsp::Filter& self) { return dsp::method_name(self.method()); })
      .def_prop_ro("block", &dsp::Filter::block);
}

void bind_design(nb::module_& module) {
  module.def(
      "get_window",
      [](const NamedWindow& window, int64_t length, bool periodic) {
        return compute(nullptr, {}, [&] { return dsp::get_window(window_of(window), length, periodic); });
      },
      "window"_a, "length"_a, "periodic"_a);
  module.def(
      "firwin",
      [](int64_t numtaps, const std::vector<double>& cutoffs, const NamedWindow& window, bool pass_zero,
         bool scale, double fs) {
        return compute(nullptr, {}, [&] {
          return dsp::firwin(numtaps, cutoffs, {window_of(window), pass_zero, scale, fs});
        });
      },
      "numtaps"_a, "cutoffs"_a, "window"_a, "pass_zero"_a, "scale"_a, "fs"_a);
}

void bind_files(nb::module_& module) {
  module.def(
      "read_signal",
      [](const std::filesystem::path& path, const Text& format, double cu8_zero, bool wide, Axis axis) {
        dsp::Signal signal;
        run_released(nullptr, [&] { signal = dsp::read(path, {format, cu8_zero, wide, axis}); });
        Captures captures;
        for (const auto& [start, frequency] : signal.captures) captures.emplace_back(start, frequency);
        return std::tuple(lend(signal.samples), signal.rate, signal.frequency, captures);
      },
      "path"_a, "format"_a.none(), "cu8_zero"_a, "wide"_a, "axis"_a.none());
  module.def(
      "write_signal",
      [](const GpuContext* gpu, const Borrowed& samples, const std::filesystem::path& path,
         const Timing& timing, Real frequency, const Captures& captures, const Text& encoding, Axis axis) {
        dsp::Signal signal{borrow(samples, timing), timing.second, frequency};
        for (const auto& [start, tuning] : captures) signal.captures.push_back({start, tuning});
        int64_t clipped = 0;
        run_released(gpu, [&] { clipped = dsp::write(path, signal, {encoding, axis}); });
        return clipped;
      },
      "gpu"_a.none(), "samples"_a.noconvert(), "path"_a, "timing"_a, "frequency"_a.none(), "captures"_a,
      "encoding"_a.none(), "axis"_a.none());
}

}  // namespace

void bind_signals(nb::module_& module) {
  bind_transforms(module);
  bind_convolutions(module);
  bind_filter(module);
  bind_design(module);
  bind_files(module);
}

}  // namespace isokern::python
