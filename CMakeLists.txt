cmake_minimum_required(VERSION 3.25)
project(isokern VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Data-parallel kernels that give the same answer on every device")

include(GNUInstallDirs)

set(ISOKERN_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO for when nvcc is found")
option(ISOKERN_CLI "Build the isokern program" ${PROJECT_IS_TOP_LEVEL})
option(ISOKERN_EXAMPLES "Build the examples" OFF)
option(ISOKERN_TESTS "Build the tests" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wall$<SEMICOLON>-Wextra$<SEMICOLON>-Wshadow>)

include(cmake/Cuda.cmake)

add_subdirectory(src)
if(ISOKERN_CLI)
  add_subdirectory(bench)
  add_subdirectory(cli)
endif()
if(ISOKERN_EXAMPLES)
  add_subdirectory(examples)
endif()
if(ISOKERN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Install.cmake)
