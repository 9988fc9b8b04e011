#pragma once

#include "io/file.hpp"
#include "io/signals/streams.hpp"

// What streams.cpp chooses among.
namespace isokern::detail {

using Path = std::filesystem::path;

std::unique_ptr<SignalSource> open_audio(const Path& path, const dsp::ReadOptions& options);
std::unique_ptr<SignalSink> create_audio(const Path& path, const SignalInfo& info,
                                         const dsp::WriteOptions& options);

std::unique_ptr<SignalSink> create_iq_audio(const Path& path, SignalInfo info,
                                            const dsp::WriteOptions& options);

/// `format` is cu8, cs8, cs16 or cf32.
std::unique_ptr<SignalSource> open_raw_iq(const Path& path, std::string_view format,
                                          const dsp::ReadOptions& options);
std::unique_ptr<SignalSink> create_raw_iq(const Path& path, std::string_view format, const SignalInfo& info);

std::unique_ptr<SignalSource> open_sigmf(const Path& path, const dsp::ReadOptions& options);
std::unique_ptr<SignalSink> create_sigmf(const Path& path, const SignalInfo& info);

std::unique_ptr<SignalSource> open_npy_signal(const Path& path, const dsp::ReadOptions& options);
std::unique_ptr<SignalSink> create_npy_signal(const Path& path, const SignalInfo& info,
                                              const dsp::WriteOptions& options);

std::unique_ptr<SignalSource> open_number_list(const Path& path);

}  // namespace isokern::detail
