#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace isokern::cli {

struct RecordingArguments {
  std::string file;
  std::optional<std::string> format;
  std::optional<std::string> sensor;
  std::optional<std::string> stream;
  std::optional<std::string> t_start;
  std::optional<std::string> t_end;
  std::optional<std::string> order;
  std::optional<std::string> time_unit;
};
int run_events_info(const RecordingArguments& arguments, bool json);
int run_events_triggers(const RecordingArguments& arguments);

struct EventFilterArguments {
  std::optional<double> hot_pixels;
  std::optional<std::string> refractory;
  std::optional<std::string> denoise;
  std::optional<std::string> remap;
  std::optional<std::string> crop;
  std::optional<int> downsample;
  std::optional<std::string> flip;
  std::optional<double> jitter;
  std::optional<double> drop;
  std::optional<uint64_t> seed;
};
int run_events_convert(const RecordingArguments& arguments, const EventFilterArguments& filters,
                       const std::string& output);

struct RenderArguments {
  RecordingArguments recording;
  EventFilterArguments filters;
  std::string kind;
  std::string output;
  std::optional<int> bins;
  std::optional<std::string> window;
  std::optional<std::string> convention;
  bool separate_polarities = false;
  std::optional<std::string> dtype;
  bool normalize = false;
  std::optional<std::string> tau;
  std::optional<double> pct;
  bool white = false;
  std::optional<int> cutoff;
  bool exact = false;
  std::string out_of_range = "error";
  std::optional<std::string> every;
  std::optional<std::string> span;
  std::optional<int> every_events;
  std::optional<int> span_events;
  std::optional<double> fps;
};
int run_events_render(const RenderArguments& arguments);

struct SimulateArguments {
  std::string frames;
  std::string output;
  std::optional<double> fps;
  std::optional<std::string> times;
  std::optional<std::string> time_unit;
  std::optional<double> white;
  std::optional<double> gamma;
  bool ideal = false;
  std::optional<double> pos;
  std::optional<double> neg;
  std::optional<double> sigma;
  std::optional<std::string> refractory;
  std::optional<double> cutoff;
  std::optional<double> leak;
  std::optional<double> shot;
  std::optional<int> steps;
  std::optional<int> max_steps;
  std::optional<uint64_t> seed;
};
int run_events_simulate(const SimulateArguments& arguments);

}  // namespace isokern::cli
