#include <fmt/format.h>

#include <utility>

#include "common/text.hpp"
#include "isokern/error.hpp"
#include "isokern/events/filters.hpp"
#include "isokern/npy.hpp"
#include "recording.hpp"
#include "units.hpp"

namespace isokern::cli {
namespace {

using events::Events;
using Filter = events::FilteredReader::Filter;

Filter crop_to(const std::string& box) {
  const size_t first = box.find('+');
  const size_t second = box.rfind('+');
  const auto offset = [&](size_t sign, size_t end) {
    if (sign == std::string::npos) return 0;
    if (const auto number = common::parse_number<int>(box.substr(sign + 1, end - sign - 1));
        number && first != second)
      return *number;
    throw InvalidArgument(fmt::format("--crop needs WIDTHxHEIGHT+LEFT+TOP, such as 320x240+160+120, not {}",
                                      common::quoted(box)));
  };
  return [size = parse_sensor(box.substr(0, first)), left = offset(first, second),
          top = offset(second, box.size())](const Events& chunk) {
    return events::crop(chunk, size, {.left = {left}, .top = {top}});
  };
}

Filter flip_along(const std::string& axes) {
  const std::string letters = common::folded(axes);
  if (letters.empty() || letters.find_first_not_of("xyp,") != std::string::npos)
    throw InvalidArgument(fmt::format("--flip needs letters among x, y and p, not {}", common::quoted(axes)));
  const auto has = [&](char letter) { return letters.find(letter) != std::string::npos; };
  return [options = events::FlipOptions{has('x'), has('y'), has('p')}](const Events& chunk) {
    return events::flip(chunk, options);
  };
}

/// It counts the rows, so that the chunks get the random numbers of one call.
template <class Value>
Filter randomly(Events (*function)(const Events&, Value, const events::RandomOptions&),
                std::decay_t<Value> value, uint64_t seed) {
  return [=, rows = int64_t{0}](const Events& chunk) mutable {
    return function(chunk, value, {.seed = seed, .start = std::exchange(rows, rows + chunk.size())});
  };
}

}  // namespace

events::FilteredReader filtered(const events::Reader& reader, const EventFilterArguments& arguments,
                                bool drops_off_sensor) {
  if (arguments.seed && !arguments.jitter && !arguments.drop)
    throw InvalidArgument("--seed applies only to --jitter and --drop; leave it out");
  const uint64_t seed = arguments.seed.value_or(0);
  const Filter on_sensor = [](const Events& chunk) { return events::crop(chunk, chunk.sensor()); };
  std::vector<Filter> filters;
  if (const auto period = parse_optional_duration(arguments.refractory))
    filters.emplace_back(events::StreamFilter::refractory(reader.sensor(), *period));
  if (const auto time = parse_optional_duration(arguments.denoise))
    filters.emplace_back(events::StreamFilter::denoise(reader.sensor(), *time));
  if (arguments.remap)
    filters.emplace_back(
        [table = load_npy(*arguments.remap)](const Events& chunk) { return events::remap(chunk, table); });
  if (arguments.crop) filters.push_back(crop_to(*arguments.crop));
  if (const auto factor = arguments.downsample)
    filters.emplace_back(
        [factor = *factor](const Events& chunk) { return events::downsample(chunk, factor); });
  if (arguments.flip) filters.push_back(flip_along(*arguments.flip));
  if (arguments.jitter) filters.push_back(randomly(events::jitter, {.pixels = *arguments.jitter}, seed));
  if (arguments.drop) filters.push_back(randomly(events::drop, *arguments.drop, seed));
  if (arguments.hot_pixels) {
    // Its pass over the file comes last, once the other arguments have been tried.
    const events::FilteredReader trial(reader, filters);
    Recording whole({reader, drops_off_sensor ? std::vector{on_sensor} : std::vector<Filter>()});
    const Array hot = events::find_hot_pixels(whole, *arguments.hot_pixels);
    filters.emplace(filters.begin(), [hot](const Events& chunk) { return events::drop_pixels(chunk, hot); });
  }
  if (drops_off_sensor && !filters.empty()) filters.insert(filters.begin(), on_sensor);
  return {reader, std::move(filters)};
}

}  // namespace isokern::cli
