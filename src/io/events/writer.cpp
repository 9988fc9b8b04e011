#include "isokern/events/writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/sensor.hpp"
#include "core/text.hpp"
#include "io/events/encoder.hpp"
#include "io/file.hpp"
#include "io/formats.hpp"

namespace isokern::events {
namespace {

std::unique_ptr<detail::Encoder> encoder_for(const std::filesystem::path& path, Sensor sensor) {
  const std::string extension = detail::extension_of(path);
  if (extension == ".raw") return detail::evt3_encoder(path, sensor);
  if (extension == ".npy") return detail::npy_encoder(path);
  if (extension == ".csv") return detail::csv_encoder(path);
  if (extension != ".h5" && extension != ".hdf5")
    throw InvalidArgument(fmt::format("the output {} must end in .h5, .hdf5, .npy, .csv or .raw",
                                      detail::quoted(path.string())));
  if constexpr (detail::kHdf5Built) return detail::hdf5_encoder(path, sensor);
  throw Unsupported(detail::kWithoutHdf5);
}

/// A call that throws drops the encoder, and the unfinished file with it.
std::unique_ptr<detail::Encoder> take(std::unique_ptr<detail::Encoder>& encoder) {
  if (!encoder) throw InvalidArgument("this Writer has failed or committed; make a new one");
  return std::move(encoder);
}

}  // namespace

Writer::Writer(const std::filesystem::path& path, Sensor sensor)
    : encoder_(encoder_for(path, detail::checked_sensor(sensor.width, sensor.height))) {}

Writer::~Writer() = default;

void Writer::write(const Events& events) {
  constexpr int64_t kPart = 1 << 20;
  auto encoder = take(encoder_);
  for (int64_t first = 0; first < events.size(); first += kPart)
    encoder->write(events.slice(first, std::min(first + kPart, events.size())).to(Device()), rows_ + first);
  rows_ += events.size();
  encoder_ = std::move(encoder);
}

void Writer::commit() { take(encoder_)->commit(); }

}  // namespace isokern::events
