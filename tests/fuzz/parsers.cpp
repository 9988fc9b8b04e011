// libFuzzer's entry for the parser that FUZZED names. Any input may be refused, but only with an
// isokern::Error.
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>
#include <map>

#include "backends/jit/wgsl_slots.hpp"
#include "cli/units.hpp"
#include "io/events/ecf.hpp"
#include "io/events/index.hpp"
#include "isokern/copula/tables.hpp"
#include "isokern/isokern.hpp"

namespace isokern {
namespace {

using Path = std::filesystem::path;

Path saved(std::string_view bytes, const std::string& extension) {
  const Path path = std::filesystem::temp_directory_path() / (std::to_string(getpid()) + extension);
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

template <class Work>
void attempt(const Work& work) try {
  work();
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
}

void read_events(const Path& path, const std::optional<std::string>& format = {}) {
  const events::ReadOptions options{.format = format, .on_warning = [](const std::string&) {}};
  attempt([&] { events::read_triggers(path, options); });
  attempt([&] {
    events::Reader reader(path, options);
    int64_t count = 0;
    while (const auto chunk = reader.next()) count += chunk->size();
    reader.progress();
    const events::Recording recording(path, options);
    if (recording.size() != count || recording.between(recording.t_first(), {}).size() != count) std::abort();
    recording.between(recording.t_last(), {});
  });
}

void read_signal(const Path& path) {
  attempt([&] { dsp::read(path, {.on_warning = [](const std::string&) {}}); });
}

void read_table(const Path& path) {
  attempt([&] {
    copula::TableReader table(path);
    if (table.read().size() > 0) table.place(0, 0);
    table.remarks();
  });
  attempt(
      [&] { copula::TableReader(path).observations({.returns = true, .missing = copula::Missing::keep}); });
}

void read_times(const Path& path) {
  attempt([&] { events::read_frame_times(path); });
}

/// The first byte chooses the format.
void event_words(std::string_view bytes) {
  constexpr std::array kFormats = {"evt2", "evt21", "evt3", "dat", "nmnist"};
  if (!bytes.empty())
    read_events(saved(bytes.substr(1), ".raw"),
                kFormats.at(static_cast<uint8_t>(bytes[0]) % kFormats.size()));
}

void aedat(std::string_view bytes) { read_events(saved(bytes, ".aedat4")); }

void npz(std::string_view bytes) { read_events(saved(bytes, ".npz")); }

void event_index(std::string_view bytes) {
  if (const auto index = detail::EventIndex::from_bytes(bytes)) index->to_bytes();
}

void ecf(std::string_view bytes) {
  detail::decode_ecf({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
}

void npy(std::string_view bytes) {
  const Path path = saved(bytes, ".npy");
  attempt([&] { load_npy(path); });
  read_events(path);
  read_signal(path);
  read_table(path);
  read_times(path);
}

void text(std::string_view bytes) {
  const Path path = saved(bytes, ".csv");
  read_events(path);
  read_signal(path);
  read_table(path);
  read_times(path);
}

void wav(std::string_view bytes) { read_signal(saved(bytes, ".wav")); }

void sigmf(std::string_view bytes) {
  saved(std::string(480, 'x'), ".sigmf-data");
  read_signal(saved(bytes, bytes.starts_with('{') ? ".sigmf-meta" : ".sigmf"));
}

void model(std::string_view bytes) {
  attempt([&] {
    const copula::Vine vine = copula::Vine::from_json(bytes);
    if (vine.variables() > 16) return;
    vine.log_pdf(vine.sample(2));
    vine.to_json();
  });
}

void state(std::string_view bytes) {
  std::vector<int64_t> words(bytes.size() / sizeof(int64_t));
  if (!words.empty()) std::memcpy(words.data(), bytes.data(), words.size() * sizeof(int64_t));
  const auto merge = [](const auto& part) {
    part.result();
    (part + part).result();
  };
  attempt([&] { merge(PartialSum::from_state(Array::from(words))); });
  attempt([&] { merge(events::PartialGrid::from_state(Array::from(words))); });
}

void wgsl(std::string_view bytes) {
  attempt([&] { detail::jit::wgsl_slots(bytes); });
}

void argument(std::string_view bytes) {
  const std::string word(bytes);
  attempt([&] { cli::parse_duration(word); });
  attempt([&] { cli::rate_ratio(48'000, cli::parse_frequency(word)); });
  attempt([&] { cli::parse_window(word); });
  attempt([&] { cli::parse_sensor(word); });
  attempt([&] { availability(word); });
}

}  // namespace
}  // namespace isokern

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace isokern;
  static const auto parse =
      std::map<std::string_view, void (*)(std::string_view)>{
          {"event_words", event_words},
          {"aedat", aedat},
          {"ecf", ecf},
          {"npy", npy},
          {"npz", npz},
          {"event_index", event_index},
          {"text", text},
          {"wav", wav},
          {"sigmf", sigmf},
          {"model", model},
          {"state", state},
          {"wgsl", wgsl},
          {"argument", argument},
      }
          .at(std::getenv("FUZZED"));
  parse({bytes, size});
  return 0;
}
