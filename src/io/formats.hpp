#pragma once

// The file formats that a build may leave out.
namespace isokern::detail {

inline constexpr bool kHdf5Built = ISOKERN_HDF5_BUILT != 0;
inline constexpr bool kAedatBuilt = ISOKERN_AEDAT_BUILT != 0;
inline constexpr bool kAudioBuilt = ISOKERN_AUDIO_BUILT != 0;

inline constexpr const char* kWithoutHdf5 =
    "HDF5 is not built in; install HDF5, c-blosc and LibLZF, and build again";
inline constexpr const char* kWithoutAedat =
    "AEDAT 4 is not built in; install FlatBuffers, pugixml, LZ4 and Zstandard, and build again";
inline constexpr const char* kWithoutAudio =
    "WAV and the other audio files are not built in; install libsndfile, and build again";

}  // namespace isokern::detail
