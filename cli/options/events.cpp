#include "commands/events.hpp"

#include "options/command_line.hpp"

namespace isokern::cli {
namespace {

void add_time_unit(CLI::App& command, std::optional<std::string>& unit) {
  command.add_option("--time-unit", unit, "s, ms, us or ns [us for integers, s for decimals]");
}

void add_recording(CLI::App& command, RecordingArguments& recording) {
  command
      .add_option("file", recording.file,
                  "A .raw, .dat, .aedat, .aedat4, .bin, .h5, .npy, .npz, .txt or .csv recording")
      ->required();
  command.add_option("--format", recording.format,
                     "evt2, evt21, evt3, dat, aedat2, aedat3, aedat4, nmnist, hdf5, npy, npz or text, if the "
                     "file does not tell");
  command.add_option("--sensor", recording.sensor, "The sensor's size, such as 640x480 [the file's]");
  command.add_option("--stream", recording.stream,
                     "A number in AEDAT; an array in .npz; in HDF5 left, right or a path [the first]");
  command.add_option("--t-start", recording.t_start,
                     "Leave out events before this time on the file's clock, such as 1.5s");
  command.add_option("--t-end", recording.t_end, "Leave out events from this time on");
  command.add_option("--order", recording.order, "The order of columns without names [txyp]");
  add_time_unit(command, recording.time_unit);
}

void add_noise_seed(CLI::App& command, std::optional<uint64_t>& seed) {
  add_number<uint64_t>(command, "--seed", seed, "Chooses the noise [0]", "a whole number from 0 to 2^64 - 1");
}

void add_event_filters(CLI::App& command, EventFilterArguments& filters) {
  CLI::App& group = *command.add_option_group("Filters", "They run in this order, before windows are cut");
  add_real(group, "--hot-pixels", filters.hot_pixels,
           "Drop the pixels that fire more than so often in a second");
  group.add_option("--refractory", filters.refractory,
                   "Drop events this soon after their pixel's last, such as 1ms");
  group.add_option("--denoise", filters.denoise,
                   "Drop events whose neighbours were silent this long, such as 10ms");
  group.add_option("--remap", filters.remap, "A .npy table of each pixel's new x and y");
  group.add_option("--crop", filters.crop, "Keep a box, such as 320x240+160+120 for its size, left and top");
  add_integer(group, "--downsample", filters.downsample, "Divide the coordinates by this");
  group.add_option("--flip", filters.flip, "Mirror any of x, y and the polarity p");
  add_real(group, "--jitter", filters.jitter, "Move events at random, with this deviation in pixels");
  add_real(group, "--drop", filters.drop, "Drop each event with this probability");
  add_noise_seed(group, filters.seed);
}

void add_render(CLI::App& render, RenderArguments& arguments) {
  add_recording(render, arguments.recording);
  add_event_filters(render, arguments.filters);
  render
      .add_option(
          "--as", arguments.kind,
          "count, polarity, count-mask, voxel, time-surface, averaged-time-surface or stacked-histogram")
      ->required();
  render
      .add_option("-o,--output", arguments.output,
                  "The .npy, .h5, .png, .mp4 or .gif file to write; pictures of windows are numbered")
      ->required();
  render.add_option("--every", arguments.every, "Render a window this often, such as 33ms");
  render.add_option("--span", arguments.span, "The length of those windows [--every]");
  add_integer(render, "--every-events", arguments.every_events, "Render a window after this many events");
  add_integer(render, "--span-events", arguments.span_events, "The events in those windows [--every-events]");
  add_real(render, "--fps", arguments.fps, "The windows that a video shows in a second [30]");
  add_integer(render, "--bins", arguments.bins, "Bins [9; 5 for e2vid, 10 for tonic and histograms]");
  render.add_option(
      "--window", arguments.window,
      "Voxels hold only this much time before the newest event [all; for eventcv the span, else 30ms]");
  render.add_option("--convention", arguments.convention, "Voxels as eventcv, e2vid or tonic makes them");
  render.add_flag("--separate-polarities", arguments.separate_polarities,
                  "Voxels of ON events, then those of OFF events");
  render.add_option("--tau", arguments.tau, "The time in which a surface falls to 1/e [the span, else 30ms]");
  render.add_option("--dtype", arguments.dtype,
                    "Of counts, voxels and surfaces, such as float16 [int64 for counts, else float32]");
  render.add_flag("--normalize", arguments.normalize, "Scale counts to uint8");
  add_real(render, "--pct", arguments.pct, "The percentile at which a count mask is full [99]");
  render.add_flag("--white", arguments.white, "Give a count mask a white background");
  add_integer(render, "--cutoff", arguments.cutoff, "A histogram's largest count [10]");
  render.add_flag("--exact", arguments.exact, "Find a histogram's bins in integers, not in float32");
  render.add_option("--out-of-range", arguments.out_of_range,
                    "error or drop, for events off the sensor [error]");
}

void add_simulate(CLI::App& simulate, SimulateArguments& arguments) {
  simulate.add_option("frames", arguments.frames, "A video, a .npy stack or a folder of images")->required();
  simulate
      .add_option("-o,--output", arguments.output, "The .h5, .npy, .npz, .csv or .raw (EVT3) file to write")
      ->required();
  add_real(simulate, "--fps", arguments.fps, "Frames a second, in place of a video's own times");
  simulate.add_option("--times", arguments.times,
                      "A text or .npy file of each frame's time [timestamps.txt in the folder]");
  add_time_unit(simulate, arguments.time_unit);
  add_real(simulate, "--white", arguments.white,
           "The value of a white pixel, such as 4095 for 12 bits [1 for floats, else the largest]");
  add_real(simulate, "--gamma", arguments.gamma,
           "Light is (value / white) to this power [sRGB for integers, 1 for floats]");
  simulate.add_flag("--ideal", arguments.ideal, "Start from a sensor with no noise, delay or leak");
  add_real(simulate, "--pos", arguments.pos, "The step of log brightness that makes an ON event [0.2]");
  add_real(simulate, "--neg", arguments.neg, "The same for OFF [0.2]");
  add_real(simulate, "--sigma", arguments.sigma, "The deviation of each pixel's thresholds [0.03]");
  simulate.add_option("--refractory", arguments.refractory,
                      "How long a pixel is silent after an event [100us]");
  add_real(simulate, "--cutoff", arguments.cutoff,
           "A white pixel's bandwidth in Hz, or 0 for no filter [200]");
  add_real(simulate, "--leak", arguments.leak, "ON events a second in a still scene [1]");
  add_real(simulate, "--shot", arguments.shot, "Random events a second in the dark [10]");
  add_integer(simulate, "--steps", arguments.steps,
              "Steps between two frames [one for each threshold of the largest change]");
  add_integer(simulate, "--max-steps", arguments.max_steps, "The most of those [64]");
  add_noise_seed(simulate, arguments.seed);
}

}  // namespace

void add_event_commands(CommandLine& line) {
  auto& recording = line.kept<RecordingArguments>();
  auto& filters = line.kept<EventFilterArguments>();
  auto& converted = line.kept<std::string>();
  auto& rendering = line.kept<RenderArguments>();
  auto& simulating = line.kept<SimulateArguments>();
  auto& json = line.kept<bool>();
  CLI::App& events = *line.app().add_subcommand("events", "Event-camera recordings");
  events.require_subcommand(0, 1);
  CLI::App& info =
      line.add(events, "info", "Describe a recording", [&] { return run_events_info(recording, json); });
  add_recording(info, recording);
  add_json(info, json);

  add_recording(line.add(events, "triggers", "List a recording's external triggers as CSV",
                         [&] { return run_events_triggers(recording); }),
                recording);

  CLI::App& convert = line.add(events, "convert", "Write a recording in another format",
                               [&] { return run_events_convert(recording, filters, converted); });
  add_recording(convert, recording);
  add_event_filters(convert, filters);
  convert
      .add_option("output,-o,--output", converted, "The .h5, .npy, .npz, .csv or .raw (EVT3) file to write")
      ->required();

  add_render(line.add(events, "render", "Turn a recording into tensors or pictures",
                      [&] { return run_events_render(rendering); }),
             rendering);
  add_simulate(line.add(events, "simulate", "Turn frames into events",
                        [&] { return run_events_simulate(simulating); }),
               simulating);
}

}  // namespace isokern::cli
