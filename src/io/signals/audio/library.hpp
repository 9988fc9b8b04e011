#pragma once

#include <sndfile.h>

#include <memory>
#include <mutex>
#include <string>

#include "core/plugin.hpp"
#include "core/process_local.hpp"

namespace isokern::detail {

ISOKERN_IMPORT(audio, sf_close);
ISOKERN_IMPORT(audio, sf_command);
ISOKERN_IMPORT(audio, sf_error);
ISOKERN_IMPORT(audio, sf_error_number);
ISOKERN_IMPORT(audio, sf_format_check);
ISOKERN_IMPORT(audio, sf_open);
ISOKERN_IMPORT(audio, sf_open_virtual);
ISOKERN_IMPORT(audio, sf_read_double);
ISOKERN_IMPORT(audio, sf_read_float);
ISOKERN_IMPORT(audio, sf_readf_float);
ISOKERN_IMPORT(audio, sf_seek);
ISOKERN_IMPORT(audio, sf_strerror);
ISOKERN_IMPORT(audio, sf_writef_double);
ISOKERN_IMPORT(audio, sf_writef_float);
ISOKERN_IMPORT(audio, sf_writef_int);

using SoundHandle = std::unique_ptr<SNDFILE, int (*)(SNDFILE*)>;

struct SoundOpening : std::mutex {};

/// What `open` gets from libsndfile: null on failure, with the reason in `problem`.
template <class Open>
SoundHandle sound_handle(const Open& open, std::string& problem) {
  // libsndfile keeps the reason in a global.
  const std::scoped_lock<std::mutex> lock(process_local<SoundOpening>());
  SoundHandle handle(open(), sf_close);
  if (!handle) problem = sf_strerror(nullptr);
  return handle;
}

}  // namespace isokern::detail
