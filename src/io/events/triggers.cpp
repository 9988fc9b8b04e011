#include "isokern/events/triggers.hpp"

#include "io/events/decoder.hpp"
#include "isokern/detail/threads.hpp"

namespace isokern::events {

std::vector<Trigger> read_triggers(const std::filesystem::path& path, const ReadOptions& options) {
  detail::EventFile recording(path, options);
  recording.wants_triggers = true;
  const std::unique_ptr<detail::Decoder> decoder = detail::open_recording(recording);
  std::vector<Trigger> triggers;
  for (detail::EventBuffer buffer(0); decoder->decode(buffer); buffer.truncate(0)) {
    detail::InterruptScope::poll();
    const detail::EventSink rows = buffer.rows();
    for (int64_t row = 0; row < buffer.size(); ++row) {
      const int64_t t = rows.t[row];
      if (t >= options.t_start.value_or(t) && (!options.t_end || t < *options.t_end))
        triggers.push_back({t, rows.x[row], rows.p[row] != 0});
    }
  }
  return triggers;
}

}  // namespace isokern::events
