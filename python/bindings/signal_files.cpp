#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "isokern/dsp/files.hpp"
#include "samples.hpp"

namespace isokern::python {
namespace {

using Captures = std::vector<std::pair<int64_t, std::optional<double>>>;

auto read_signal(const std::filesystem::path& path, Given format, Given cu8_zero, Given float64, Given axis,
                 Given iq) {
  std::vector<std::string> warnings;
  const dsp::ReadOptions options{optional_text(format),
                                 real(cu8_zero),
                                 flag(float64),
                                 optional_integer<int>("axis", axis),
                                 flag(iq),
                                 [&](const std::string& warning) { warnings.push_back(warning); }};
  const dsp::Signal signal = Call().made([&] { return dsp::read(path, options); });
  Captures captures;
  for (const auto& [start, frequency] : signal.captures) captures.emplace_back(start, frequency);
  return std::tuple(numpy::share(signal.samples), signal.rate, signal.frequency, captures, warnings);
}

int64_t write_signal(const std::filesystem::path& path, Given samples, const Timing& timing, Given frequency,
                     const Captures& captures, Given encoding, Given axis, Given iq) {
  Call call;
  dsp::Signal signal{read_samples(call, samples, timing), timing.second, optional_real(frequency)};
  for (const auto& [start, tuning] : captures) signal.captures.push_back({start, tuning});
  const dsp::WriteOptions options{optional_text(encoding), optional_integer<int>("axis", axis), flag(iq)};
  return call.made([&] { return dsp::write(path, signal, options); });
}

}  // namespace

void bind_signal_files(nb::module_& module) {
  module.def("read_signal", read_signal);
  module.def("write_signal", write_signal);
}

}  // namespace isokern::python
