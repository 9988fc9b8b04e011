# Sets ISOKERN_HDF5_BUILT, ISOKERN_AEDAT_BUILT, ISOKERN_NPZ_BUILT and ISOKERN_AUDIO_BUILT, and adds their plugins.
# isokern_formats has their headers alone. HDF5's libraries are for its helper program.
add_library(isokern_formats INTERFACE)

# Most of these libraries ship no CMake package.
find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(ISOKERN_HDF5_LIBRARIES QUIET IMPORTED_TARGET hdf5>=1.10.5 blosc>=1.16 liblzf)
  pkg_check_modules(ISOKERN_AEDAT_LIBRARIES QUIET IMPORTED_TARGET pugixml liblz4 libzstd)
  pkg_check_modules(ISOKERN_NPZ_LIBRARIES QUIET libzip>=1.6 zlib>=1.2.9)
  pkg_check_modules(ISOKERN_AUDIO_LIBRARIES QUIET IMPORTED_TARGET sndfile>=1.0.28)
endif()
find_path(ISOKERN_FLATBUFFERS_INCLUDE flatbuffers/flatbuffers.h)

isokern_decide(ISOKERN_HDF5 HDF5 "${ISOKERN_HDF5_LIBRARIES_FOUND}" "install pkg-config, HDF5, c-blosc and LibLZF")

set(has_aedat OFF)
if(ISOKERN_AEDAT_LIBRARIES_FOUND AND ISOKERN_FLATBUFFERS_INCLUDE)
  set(has_aedat ON)
endif()
isokern_decide(ISOKERN_AEDAT "AEDAT 4" ${has_aedat} "install pkg-config, FlatBuffers, pugixml, LZ4 and Zstandard")
if(ISOKERN_AEDAT_BUILT)
  isokern_add_plugin(aedat PkgConfig::ISOKERN_AEDAT_LIBRARIES)
  target_sources(isokern_aedat_plugin PRIVATE src/io/aedat/plugin/description.cpp)
  target_include_directories(isokern_aedat_plugin PRIVATE src)
  target_include_directories(isokern_formats SYSTEM INTERFACE ${ISOKERN_FLATBUFFERS_INCLUDE}
                                                              ${ISOKERN_AEDAT_LIBRARIES_INCLUDE_DIRS})
endif()

isokern_decide(ISOKERN_NPZ ".npz files" "${ISOKERN_NPZ_LIBRARIES_FOUND}" "install pkg-config, libzip and zlib")
if(ISOKERN_NPZ_BUILT)
  isokern_add_plugin(npz ${ISOKERN_NPZ_LIBRARIES_LINK_LIBRARIES})
endif()

isokern_decide(ISOKERN_AUDIO "audio files" "${ISOKERN_AUDIO_LIBRARIES_FOUND}" "install pkg-config and libsndfile")
if(ISOKERN_AUDIO_BUILT)
  isokern_add_plugin(audio PkgConfig::ISOKERN_AUDIO_LIBRARIES)
  target_include_directories(isokern_formats SYSTEM INTERFACE ${ISOKERN_AUDIO_LIBRARIES_INCLUDE_DIRS})
endif()

# For SigMF's checksums.
isokern_add_plugin(checksum OpenSSL::Crypto)
target_include_directories(isokern_formats SYSTEM INTERFACE ${OPENSSL_INCLUDE_DIR})
