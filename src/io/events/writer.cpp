#include "isokern/events/writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/sensor.hpp"
#include "core/text.hpp"
#include "core/warning.hpp"
#include "io/events/enclosing.hpp"
#include "io/events/encoder.hpp"
#include "io/file.hpp"
#include "io/formats.hpp"

namespace isokern::events {
namespace {

std::unique_ptr<detail::Encoder> encoder_for(const std::filesystem::path& path, Sensor sensor) {
  const std::string extension = detail::extension_of(path);
  if (extension == ".raw") return detail::evt3_encoder(path, sensor);
  if (extension == ".npy") return detail::npy_encoder(path);
  if (extension == ".npz") return detail::npz_encoder(path, sensor);
  if (extension == ".csv") return detail::csv_encoder(path);
  if (extension != ".h5" && extension != ".hdf5")
    throw InvalidArgument(fmt::format("the output {} must end in .h5, .hdf5, .npy, .npz, .csv or .raw",
                                      detail::quoted(path.string())));
  if constexpr (detail::kHdf5Built) return detail::hdf5_encoder(path, sensor);
  throw Unsupported(detail::kWithoutHdf5);
}

/// A call that throws drops the state, and the unfinished file with it.
template <class State>
std::unique_ptr<State> take(std::unique_ptr<State>& state) {
  if (!state) throw InvalidArgument("this Writer has failed or committed; make a new one");
  return std::move(state);
}

}  // namespace

struct Writer::State {
  State(const std::filesystem::path& path, Sensor size, WriteOptions write_options)
      : name(detail::quoted(path.string())),
        sensor(detail::checked_sensor(size.width, size.height)),
        options(std::move(write_options)),
        encoder(encoder_for(path, sensor)) {
    if (detail::is_among(detail::extension_of(path), {".npy", ".csv"})) inferred = Sensor{1, 1};
  }

  std::string name;
  Sensor sensor;
  WriteOptions options;
  std::unique_ptr<detail::Encoder> encoder;
  /// The size that a reader will find, if the format holds none.
  std::optional<Sensor> inferred;
  int64_t rows = 0;
};

Writer::Writer(const std::filesystem::path& path, Sensor sensor, const WriteOptions& options)
    : state_(std::make_unique<State>(path, sensor, options)) {}

Writer::~Writer() = default;

void Writer::write(const Events& events) {
  constexpr int64_t kPart = 1 << 20;
  auto state = take(state_);
  for (int64_t first = 0; first < events.size(); first += kPart) {
    const Events part = events.slice(first, std::min(first + kPart, events.size())).to(Device());
    state->encoder->write(part, state->rows + first);
    if (state->inferred)
      detail::widen_to_hold(*state->inferred, part.x().data<uint16_t>(), part.y().data<uint16_t>(),
                            part.size());
  }
  state->rows += events.size();
  state_ = std::move(state);
}

void Writer::commit() {
  const auto state = take(state_);
  state->encoder->commit();
  const Sensor found = state->inferred.value_or(state->sensor);
  if (found == state->sensor) return;
  detail::send_warning(
      state->options.on_warning,
      fmt::format("{} cannot hold the sensor's size, so {}x{} is lost and will read back as {}x{}; "
                  "give the sensor when reading it, or write .h5",
                  state->name, state->sensor.width, state->sensor.height, found.width, found.height));
}

}  // namespace isokern::events
