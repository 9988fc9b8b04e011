#include "io/events/decoder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/sensor.hpp"
#include "core/text.hpp"
#include "core/warning.hpp"
#include "io/events/excerpt.hpp"
#include "io/formats.hpp"
#include "isokern/error.hpp"

namespace isokern::detail {
namespace {

enum class Format : uint8_t { evt2, evt21, evt3, dat, aedat2, aedat3, aedat4, nmnist, hdf5, npy, npz, text };

constexpr std::array<std::string_view, 12> kNames = {"evt2",   "evt21",  "evt3", "dat", "aedat2", "aedat3",
                                                     "aedat4", "nmnist", "hdf5", "npy", "npz",    "text"};

using Clue = std::pair<std::string_view, Format>;

// AEDAT's other versions are refused by name when their header is read.
constexpr std::array<Clue, 5> kSignatures = {{{"#!AER-DAT4", Format::aedat4},
                                              {"#!AER-DAT3", Format::aedat3},
                                              {"#!AER-DAT", Format::aedat2},
                                              {"\x89HDF\r\n\x1a\n", Format::hdf5},
                                              {"\x93NUMPY", Format::npy}}};

// A RAW file's header tells its encoding.
constexpr std::array<Clue, 12> kExtensions = {{{".raw", Format::evt3},
                                               {".dat", Format::dat},
                                               {".bin", Format::nmnist},
                                               {".txt", Format::text},
                                               {".csv", Format::text},
                                               {".tsv", Format::text},
                                               {".aedat", Format::aedat2},
                                               {".aedat4", Format::aedat4},
                                               {".h5", Format::hdf5},
                                               {".hdf5", Format::hdf5},
                                               {".npy", Format::npy},
                                               {".npz", Format::npz}}};

Format choose_format(EventFile& recording) {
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
  // A zip archive's signature is too short to overrule the name of a file without a header.
  if (start.starts_with("PK\3\4") && (found == kExtensions.end() || found->second == Format::npy))
    return Format::npz;
  if (found == kExtensions.end())
    recording.file.refuse(fmt::format("has no known extension; if it is a recording, give its format ({})",
                                      fmt::join(kNames, ", ")));
  return found->second;
}

void check_options(const EventFile& recording, Format format) {
  const auto refuse_if = [&](bool wrong, std::string_view option, std::string_view formats) {
    if (wrong)
      throw InvalidArgument(
          fmt::format("{} applies only to {} files, and {} is none", option, formats, recording.file.name()));
  };
  const events::ReadOptions& options = recording.options;
  const bool is_table =
      format == Format::hdf5 || format == Format::npy || format == Format::npz || format == Format::text;
  refuse_if(options.order && !is_table, "a column order", "text, NumPy and HDF5");
  refuse_if(options.time_unit && !is_table, "a time unit", "text, NumPy and HDF5");
  refuse_if(options.stream && format != Format::hdf5 && format != Format::aedat3 &&
                format != Format::aedat4 && format != Format::npz,
            "a stream", "AEDAT 3 and 4, HDF5 and .npz");
  if (format == Format::nmnist || (is_table && format != Format::hdf5)) recording.refuse_triggers();
  check_range_order(options.t_start, options.t_end);
}

}  // namespace

void EventFile::warn(std::string_view problem) {
  if (has_warned_.exchange(true)) return;
  damage_ = problem;
  has_damage_ = true;
  send_warning(options.on_warning, fmt::format("{} {}", file.name(), problem));
}

void EventFile::refuse_triggers(std::string_view remedy) const {
  if (wants_triggers)
    throw InvalidArgument(fmt::format("{} is of a kind that holds no triggers{}", file.name(), remedy));
}

events::Sensor stated_sensor(const InputFile& file, std::string_view width, std::string_view height) {
  const int64_t columns = parse_integer(trimmed(width)).value_or(0);
  const int64_t rows = parse_integer(trimmed(height)).value_or(0);
  if (!is_valid_sensor(columns, rows))
    file.refuse(fmt::format("gives the sensor size {}, but each side must be from 1 to {}",
                            detail::quoted(fmt::format("{}x{}", width, height)), kLongestSensorSide));
  return checked_sensor(columns, rows);
}

std::unique_ptr<Decoder> open_recording(EventFile& recording, std::string_view notes) {
  const Format format = choose_format(recording);
  check_options(recording, format);
  recording.format = kNames.at(static_cast<size_t>(format));
  switch (format) {
    case Format::dat: return open_dat(recording);
    case Format::nmnist: return open_nmnist(recording);
    case Format::npy: return open_npy(recording);
    case Format::npz: return open_npz(recording, notes);
    case Format::text: return open_text(recording, notes);
    case Format::aedat2: return open_aedat2(recording);
    case Format::aedat3: return open_aedat3(recording);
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
