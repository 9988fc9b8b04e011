#include "io/events/decoder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/sensor.hpp"
#include "core/text.hpp"
#include "core/warning.hpp"
#include "io/formats.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

enum class Format : uint8_t { evt2, evt21, evt3, dat, aedat4, nmnist, hdf5, npy, text };

constexpr std::array<std::string_view, 9> kNames = {"evt2",   "evt21", "evt3", "dat", "aedat4",
                                                    "nmnist", "hdf5",  "npy",  "text"};

using Clue = std::pair<std::string_view, Format>;

constexpr std::array<Clue, 3> kSignatures = {
    {{"#!AER-DAT", Format::aedat4}, {"\x89HDF\r\n\x1a\n", Format::hdf5}, {"\x93NUMPY", Format::npy}}};

// A RAW file's header tells its encoding.
constexpr std::array<Clue, 10> kExtensions = {{{".raw", Format::evt3},
                                               {".dat", Format::dat},
                                               {".bin", Format::nmnist},
                                               {".txt", Format::text},
                                               {".csv", Format::text},
                                               {".tsv", Format::text},
                                               {".aedat4", Format::aedat4},
                                               {".h5", Format::hdf5},
                                               {".hdf5", Format::hdf5},
                                               {".npy", Format::npy}}};

Format choose_format(Recording& recording) {
  std::optional<Format> named;
  if (const auto& name = recording.options.format)
    named = folded(*name) == "csv" ? Format::text : parse_choice<Format>("format", *name, kNames);
  const std::string start = recording.file.read_text(16);
  recording.file.seek(0);
  for (const auto& [signature, format] : kSignatures) {
    if (!start.starts_with(signature)) continue;
    if (named && *named != format)
      recording.file.refuse(fmt::format("holds {}, not {}; leave the format out",
                                        kNames.at(static_cast<size_t>(format)),
                                        kNames.at(static_cast<size_t>(*named))));
    return format;
  }
  if (start.empty()) recording.file.refuse("is empty");
  if (named) return *named;
  const auto* found = std::ranges::find(kExtensions, extension_of(recording.path), &Clue::first);
  if (found == kExtensions.end())
    recording.file.refuse(fmt::format("has no known extension; if it is a recording, give its format ({})",
                                      fmt::join(kNames, ", ")));
  return found->second;
}

void check_options(const Recording& recording, Format format) {
  const auto refuse_if = [&](bool wrong, std::string_view option, std::string_view formats) {
    if (wrong)
      throw InvalidArgument(
          fmt::format("{} applies only to {} files, and {} is none", option, formats, recording.file.name()));
  };
  const events::ReadOptions& options = recording.options;
  const bool is_table = format == Format::hdf5 || format == Format::npy || format == Format::text;
  refuse_if(options.order && !is_table, "a column order", "text, NumPy and HDF5");
  refuse_if(options.time_unit && !is_table, "a time unit", "text, NumPy and HDF5");
  refuse_if(options.stream && format != Format::hdf5 && format != Format::aedat4, "a stream",
            "AEDAT 4 and HDF5");
  if (options.t_start && options.t_end && *options.t_start > *options.t_end)
    throw InvalidArgument(
        fmt::format("read: t_start {} is after t_end {}", *options.t_start, *options.t_end));
}

}  // namespace

void Recording::warn(std::string_view problem) {
  if (has_warned_.exchange(true)) return;
  send_warning(options.on_warning, fmt::format("{} {}", file.name(), problem));
}

events::Sensor stated_sensor(const InputFile& file, std::string_view width, std::string_view height) {
  const int64_t columns = parse_integer(trimmed(width)).value_or(0);
  const int64_t rows = parse_integer(trimmed(height)).value_or(0);
  if (!is_valid_sensor(columns, rows))
    file.refuse(fmt::format("gives the sensor size {}, but each side must be from 1 to {}",
                            detail::quoted(fmt::format("{}x{}", width, height)), kLongestSensorSide));
  return checked_sensor(columns, rows);
}

std::unique_ptr<Decoder> open_recording(Recording& recording) {
  const Format format = choose_format(recording);
  check_options(recording, format);
  recording.format = kNames.at(static_cast<size_t>(format));
  switch (format) {
    case Format::dat: return open_dat(recording);
    case Format::nmnist: return open_nmnist(recording);
    case Format::npy: return open_npy(recording);
    case Format::text: return open_text(recording);
    case Format::aedat4:
      if constexpr (kAedatBuilt) return open_aedat4(recording);
      throw Unsupported(kWithoutAedat);
    case Format::hdf5:
      if constexpr (kHdf5Built) return open_hdf5(recording);
      throw Unsupported(kWithoutHdf5);
    default: return open_raw(recording);
  }
}

}  // namespace isokern::detail
