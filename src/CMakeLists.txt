file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
if(NOT ISOKERN_CUDA_BUILT)
  list(FILTER sources EXCLUDE REGEX "\\.cu$|/src/(backends|codegen)/cuda/|/src/ops/dsp/fft/ptx/")
endif()
if(NOT ISOKERN_OPENCL_BUILT)
  list(FILTER sources EXCLUDE REGEX "/src/backends/opencl/")
endif()
if(NOT ISOKERN_WEBGPU_BUILT)
  list(FILTER sources EXCLUDE REGEX "/src/backends/webgpu/")
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(FILTER sources EXCLUDE REGEX "/src/codegen/cpu/x86/")
endif()
list(FILTER sources EXCLUDE REGEX "/src/io/hdf5/helper/|/src/io/aedat/plugin/")
if(NOT ISOKERN_HDF5_BUILT)
  list(FILTER sources EXCLUDE REGEX "/src/io/hdf5/")
endif()
if(NOT ISOKERN_AEDAT_BUILT)
  list(FILTER sources EXCLUDE REGEX "/src/io/aedat/")
endif()
if(ISOKERN_NPZ_BUILT)
  list(FILTER sources EXCLUDE REGEX "/src/io/zip/absent")
  set_source_files_properties(io/zip/archive.cpp io/zip/member.cpp PROPERTIES INCLUDE_DIRECTORIES
                              "${ISOKERN_NPZ_LIBRARIES_INCLUDE_DIRS}")
else()
  list(FILTER sources EXCLUDE REGEX "/src/io/zip/(archive|member)")
endif()
set_source_files_properties(core/device.cpp PROPERTIES COMPILE_DEFINITIONS ISOKERN_NPZ_BUILT=$<BOOL:${ISOKERN_NPZ_BUILT}>)
if(NOT ISOKERN_AUDIO_BUILT)
  list(FILTER sources EXCLUDE REGEX "/src/io/signals/audio/")
endif()

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS *.cl *.wgsl)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_sources.cpp)
add_custom_command(OUTPUT ${embedded} DEPENDS ${kernels} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} "-Dfiles=${kernels}" -Droot=${CMAKE_CURRENT_SOURCE_DIR} -Doutput=${embedded}
          -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
list(APPEND sources ${embedded})

file(GLOB_RECURSE portable CONFIGURE_DEPENDS portable.cpp)
isokern_portable_sources(${portable})

# What the library's own programs need in order to include its private headers.
add_library(isokern_internal INTERFACE)
target_include_directories(isokern_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(isokern_internal INTERFACE fmt::fmt nlohmann_json::nlohmann_json Threads::Threads isokern_common)
target_compile_definitions(isokern_internal INTERFACE ISOKERN_CUDA_BUILT=$<BOOL:${ISOKERN_CUDA_BUILT}>
  ISOKERN_OPENCL_BUILT=$<BOOL:${ISOKERN_OPENCL_BUILT}> ISOKERN_WEBGPU_BUILT=$<BOOL:${ISOKERN_WEBGPU_BUILT}>
  ISOKERN_HDF5_BUILT=$<BOOL:${ISOKERN_HDF5_BUILT}> ISOKERN_AEDAT_BUILT=$<BOOL:${ISOKERN_AEDAT_BUILT}>
  ISOKERN_AUDIO_BUILT=$<BOOL:${ISOKERN_AUDIO_BUILT}>)

# The shared library exports the public interface alone. The Python module and the tests need more, so they link these
# objects themselves.
add_library(isokern_objects OBJECT ${sources})
add_dependencies(isokern_objects isokern_companions)
set_target_properties(isokern_objects PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                                 CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
isokern_compile_together(isokern_objects)
target_include_directories(isokern_objects SYSTEM PRIVATE ${ISOKERN_XXHASH_INCLUDE} ${ISOKERN_STB_INCLUDE} ${ISOKERN_XBYAK_INCLUDE})
target_link_libraries(isokern_objects PUBLIC isokern_internal PRIVATE isokern_formats hwy::hwy ${CMAKE_DL_LIBS})
target_compile_definitions(isokern_objects PRIVATE ISOKERN_VERSION="${PROJECT_VERSION}")
target_compile_options(isokern_objects PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
target_link_options(isokern_objects INTERFACE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_library(isokern SHARED)
add_library(isokern::isokern ALIAS isokern)
set_target_properties(isokern PROPERTIES VERSION ${PROJECT_VERSION} LINKER_LANGUAGE CXX
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_libraries(isokern PRIVATE $<BUILD_INTERFACE:isokern_objects>)
target_link_options(isokern PRIVATE LINKER:--no-undefined)

# What code needs in order to include the public headers.
add_library(isokern_headers INTERFACE)
foreach(target isokern isokern_headers)
  target_compile_features(${target} INTERFACE cxx_std_20)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # A fused multiply-add rounds differently, so contraction is off here and in users' kernels.
  target_compile_options(${target} INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>
    $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false -Xcompiler=-ffp-contract=off --extended-lambda>)
endforeach()
target_link_libraries(isokern_objects PUBLIC isokern_headers)

# Nothing reads errno or the floating-point flags after arithmetic, and keeping them stops loops from vectorising.
target_compile_options(isokern_objects PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno -fno-trapping-math>)

# GCC otherwise leaves out vzeroupper before local calls, which stalls AMD cores for 100 ns at each.
target_compile_options(isokern_objects PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-ipa-ra>)

# A butterfly of 16 points has more values than AVX2 has registers, and this order spills fewer. It also
# interleaves the copulas' polynomials.
set_source_files_properties(ops/dsp/fft/cpu.cpp ops/copula/kernels/cpu.cpp PROPERTIES COMPILE_OPTIONS
                            "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")

# AddressSanitizer would keep each vector in guarded memory to watch its scope, which makes fits 14 times slower.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=[^ ]*address")
  set(simd_sources ${sources})
  list(FILTER simd_sources INCLUDE REGEX "/cpu\\.cpp$")
  set_property(SOURCE ${simd_sources} APPEND PROPERTY COMPILE_OPTIONS -O1 -fno-sanitize-address-use-after-scope)
endif()

# The kernels keep vectors in structs, which the scalable targets forbid; SSSE3 alone is too rare to compile for.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(unused_targets "HWY_SSSE3")
else()
  set(unused_targets "(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
endif()
target_compile_definitions(isokern_objects PRIVATE $<$<COMPILE_LANGUAGE:CXX>:HWY_DISABLED_TARGETS=${unused_targets}>)
# That leaves Arm with NEON, which needs no dispatch. This turns it off, and with it a target attribute that GCC
# does not give to the implicit constructors of those structs.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_compile_definitions(isokern_objects PRIVATE TOOLCHAIN_MISS_SYS_AUXV_H)
endif()

if(ISOKERN_CUDA_BUILT)
  # The static runtime looks for the driver only when it is called, so the library loads without one.
  target_link_libraries(isokern_objects PRIVATE CUDA::cudart_static)
  target_compile_options(isokern_objects PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress-all>)
endif()

if(ISOKERN_HDF5_BUILT)
  add_subdirectory(io/hdf5/helper)
  add_dependencies(isokern_companions isokern_hdf5)
endif()

if(ISOKERN_OPENCL_BUILT)
  target_include_directories(isokern_internal SYSTEM INTERFACE ${ISOKERN_OPENCL_INCLUDE})
endif()

if(ISOKERN_WEBGPU_BUILT)
  # Copies, since a conda environment also holds other versions of libraries that isokern uses.
  set(wgpu_headers ${CMAKE_CURRENT_BINARY_DIR}/wgpu)
  file(COPY ${ISOKERN_WGPU_INCLUDE}/wgpu.h ${ISOKERN_WGPU_INCLUDE}/webgpu.h DESTINATION ${wgpu_headers})
  file(COPY ${ISOKERN_WGPU_LIBRARY} DESTINATION ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} FOLLOW_SYMLINK_CHAIN)
  file(GLOB wgpu_sources backends/webgpu/*.cpp)
  set_source_files_properties(${wgpu_sources} PROPERTIES COMPILE_OPTIONS "-isystem;${wgpu_headers}")
  isokern_add_plugin(webgpu wgpu_native)
  target_link_directories(isokern_webgpu_plugin PRIVATE ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  install(FILES ${ISOKERN_WGPU_LIBRARY} TYPE LIB COMPONENT companions)
endif()
