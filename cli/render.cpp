#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "common/text.hpp"
#include "isokern/error.hpp"
#include "isokern/events/representations.hpp"
#include "isokern/events/sequence.hpp"
#include "isokern/events/windows.hpp"
#include "recording.hpp"
#include "units.hpp"

namespace isokern::cli {
namespace {

enum class Kind : uint8_t {
  count,
  polarity,
  count_mask,
  voxel,
  time_surface,
  averaged_time_surface,
  stacked_histogram
};

using Renderer = std::function<Array(events::Source&)>;

Kind parse_kind(std::string name) {
  constexpr std::array<std::string_view, 7> kKinds = {"count",
                                                      "polarity",
                                                      "count-mask",
                                                      "voxel",
                                                      "time-surface",
                                                      "averaged-time-surface",
                                                      "stacked-histogram"};
  std::ranges::replace(name, '_', '-');
  return common::parse_choice<Kind>("representation", name, kKinds);
}

void refuse_if(bool given, std::string_view option, std::string_view where) {
  if (given) throw InvalidArgument(fmt::format("{} applies only to {}; leave it out", option, where));
}

std::optional<events::WindowOptions> window_options(const RenderArguments& arguments) {
  refuse_if(arguments.span && !arguments.every, "--span", "--every");
  refuse_if(arguments.span_events && !arguments.every_events, "--span-events", "--every-events");
  if (arguments.every && arguments.every_events)
    throw InvalidArgument("give --every or --every-events, not both");
  if (const auto step = parse_optional_duration(arguments.every))
    return {{.span_us = parse_optional_duration(arguments.span).value_or(*step), .step_us = step}};
  if (const auto step = arguments.every_events)
    return {{.count = arguments.span_events.value_or(*step), .step = step}};
  return {};
}

void check_options(Kind kind, const RenderArguments& arguments) {
  const bool is_histogram = kind == Kind::stacked_histogram;
  refuse_if(arguments.bins && kind != Kind::voxel && !is_histogram, "--bins", "voxel and stacked-histogram");
  refuse_if(arguments.window && kind != Kind::voxel, "--window", "voxel");
  refuse_if(arguments.separate_polarities && kind != Kind::voxel, "--separate-polarities", "voxel");
  refuse_if(arguments.convention && kind != Kind::voxel, "--convention", "voxel");
  refuse_if(arguments.normalize && kind != Kind::count && kind != Kind::polarity, "--normalize",
            "count and polarity");
  refuse_if(arguments.tau && kind != Kind::time_surface && kind != Kind::averaged_time_surface, "--tau",
            "time surfaces");
  refuse_if((arguments.pct || arguments.white) && kind != Kind::count_mask,
            arguments.pct ? "--pct" : "--white", "count-mask");
  refuse_if((arguments.cutoff || arguments.exact) && !is_histogram, arguments.cutoff ? "--cutoff" : "--exact",
            "stacked-histogram");
}

Renderer renderer_for(Kind kind, const RenderArguments& arguments) {
  const auto with = [&]<class Options>(Array (*function)(const events::Input&, const Options&),
                                       Options options) -> Renderer {
    options.out_of_range = events::parse_out_of_range(arguments.out_of_range);
    if (arguments.dtype) {
      if constexpr (requires { options.dtype; }) {
        options.dtype = parse_dtype(*arguments.dtype);
      } else {
        refuse_if(true, "--dtype", "counts, voxels and time surfaces");
      }
    }
    return [=](events::Source& source) { return function(source, options); };
  };
  const auto window_us = parse_optional_duration(arguments.window);
  const auto tau_us = parse_optional_duration(arguments.tau);
  std::optional<events::Convention> convention;
  if (arguments.convention) convention = events::parse_convention(*arguments.convention);
  refuse_if(window_us && convention && convention != events::Convention::eventcv, "--window",
            "the eventcv convention");
  switch (kind) {
    case Kind::count: return with(events::count, {.normalize = arguments.normalize});
    case Kind::polarity: return with(events::polarity, {.normalize = arguments.normalize});
    case Kind::count_mask:
      return with(events::count_mask,
                  {.pct = arguments.pct.value_or(events::CountMaskOptions().pct), .white = arguments.white});
    case Kind::voxel:
      return with(events::voxel_grid, {.bins = arguments.bins,
                                       .window_us = window_us,
                                       .convention = convention,
                                       .separate_polarities = arguments.separate_polarities});
    case Kind::time_surface: return with(events::time_surface, {.tau_us = tau_us});
    case Kind::averaged_time_surface: return with(events::averaged_time_surface, {.tau_us = tau_us});
    case Kind::stacked_histogram: break;
  }
  const events::HistogramOptions usual;
  return with(events::stacked_histogram, {.bins = arguments.bins.value_or(usual.bins),
                                          .cutoff = arguments.cutoff.value_or(usual.cutoff),
                                          .exact = arguments.exact});
}

events::PictureOptions picture_for(Kind kind, const RenderArguments& arguments, int64_t channels) {
  if (kind == Kind::count) return {.labels = {"events"}};
  if (kind == Kind::count_mask) return {.rgb = true};
  if (kind != Kind::voxel && kind != Kind::stacked_histogram)
    return {.labels = {"ON events", "OFF events"}, .magnitudes = true};
  const bool is_signed = kind == Kind::voxel && !arguments.separate_polarities;
  const int64_t bins = is_signed ? channels : channels / 2;
  events::PictureOptions picture{.magnitudes = arguments.separate_polarities};
  for (int64_t channel = 0; channel < channels; ++channel) {
    const int64_t bin = channel % bins;
    const char* polarity = is_signed ? "" : ((channel < bins) == (kind == Kind::voxel) ? "ON " : "OFF ");
    const char* age = bins == 1 ? "" : (bin == 0 ? " (oldest)" : (bin == bins - 1 ? " (newest)" : ""));
    picture.labels.push_back(fmt::format("{}bin {}{}", polarity, bin, age));
  }
  return picture;
}

events::FilteredReader filtered_recording(const RenderArguments& arguments) {
  return filtered(reader_of(arguments.recording), arguments.filters,
                  events::parse_out_of_range(arguments.out_of_range) == events::OutOfRange::drop);
}

/// A pass over the windows, which gives `take` the representation of each and returns their number.
int64_t render_each(const Renderer& render, events::WindowReader&& windows, std::string_view activity,
                    const std::function<void(const Array&)>& take) {
  int64_t count = 0;
  const auto render_current = [&] {
    try {
      return render(windows);
    } catch (const InvalidArgument& error) {
      throw InvalidArgument(fmt::format("in window {}, {}", count, error.what()));
    }
  };
  for (Progress progress(activity); windows.advance(); ++count) {
    progress.show(windows.progress());
    take(render_current());
  }
  return count;
}

void render_windows(Kind kind, const Renderer& render, const events::WindowOptions& cuts, bool is_drawn,
                    const RenderArguments& arguments) {
  const events::FilteredReader reader = filtered_recording(arguments);
  const auto [shape, dtype] = [&] {
    // Before the first window there are no events, and their result tells the shape.
    events::WindowReader none(reader, cuts);
    const Array empty = render(none);
    return std::pair(empty.shape(), empty.dtype());
  }();
  events::SequenceOptions options{picture_for(kind, arguments, shape[0]),
                                  arguments.fps.value_or(events::SequenceOptions().fps)};
  if (is_drawn && !options.picture.rgb) {
    // Rendering twice spares keeping every window. An output that cannot be made is refused before that.
    const events::SequenceWriter trial(arguments.output, shape, dtype, options);
    events::ScaleFinder finder;
    render_each(render, {reader, cuts}, "finding the scale", [&](const Array& item) { finder.add(item); });
    options.picture.scale = finder.scale();
  }
  events::SequenceWriter file(arguments.output, shape, dtype, options);
  Shape written = shape;
  written.insert(written.begin(), render_each(render, {reader, cuts}, "rendering",
                                              [&](const Array& item) { file.append(item); }));
  file.commit();
  report_written(file.name(), written, dtype);
}

}  // namespace

int run_events_render(const RenderArguments& arguments) {
  const Kind kind = parse_kind(arguments.kind);
  const std::string format =
      output_format(arguments.output, {".npy", ".png", ".h5", ".hdf5", ".mp4", ".gif"});
  const bool is_video = format == ".mp4" || format == ".gif";
  check_options(kind, arguments);
  refuse_if(arguments.fps && !is_video, "--fps", ".mp4 and .gif");
  const std::optional<events::WindowOptions> windows = window_options(arguments);
  if (is_video && !windows)
    throw InvalidArgument("a video shows windows; give --every, such as --every 33ms");
  const Renderer render = renderer_for(kind, arguments);
  if (windows) {
    render_windows(kind, render, *windows, is_video || format == ".png", arguments);
    return 0;
  }
  const Array frame = [&] {
    Recording recording(filtered_recording(arguments));
    return render(recording);
  }();
  events::write_representation(arguments.output, frame, picture_for(kind, arguments, frame.shape()[0]));
  report_written(arguments.output, frame.shape(), frame.dtype());
  return 0;
}

}  // namespace isokern::cli
