#pragma once

#include <sndfile.h>

#include <memory>
#include <mutex>
#include <string>

#include "core/process_local.hpp"

namespace isokern::detail {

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
