find_package(GTest REQUIRED)
find_library(ISOKERN_MPFR mpfr REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp support/*.cpp)
if(NOT ISOKERN_OPENCL_BUILT)
  list(FILTER sources EXCLUDE REGEX "opencl_[a-z]*_test.cpp$")
endif()
if(NOT ISOKERN_CUDA_BUILT)
  list(REMOVE_ITEM sources cuda_fft_test.cpp)
endif()
set(loop_sources engine_test.cpp loops_test.cpp policies_test.cpp teams_test.cpp views_test.cpp)
isokern_portable_sources(${loop_sources})
list(APPEND loop_sources host_loops_test.cpp)
list(REMOVE_ITEM sources ${loop_sources})

add_library(isokern_loop_tests OBJECT ${loop_sources})
target_include_directories(isokern_loop_tests PUBLIC .)
target_link_libraries(isokern_loop_tests PUBLIC isokern_objects hwy::hwy GTest::gtest_main GTest::gmock
                                                OpenSSL::Crypto)
isokern_compile_together(isokern_loop_tests)

add_executable(isokern_tests ${sources})
target_link_libraries(isokern_tests PRIVATE isokern_loop_tests isokern_objects ${ISOKERN_MPFR})
isokern_compile_together(isokern_tests)
# The library's plugins and helper lie beside the code that loads them.
set_target_properties(isokern_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK ../lib/isokern_tests ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/isokern_tests SYMBOLIC)
# Loops bring the library's templates into their tests. The other tests only call it, and need no checks of their own.
target_compile_options(isokern_tests PRIVATE -fno-sanitize=address,undefined)

# The work is in the library; the tests themselves only need to compile quickly.
string(REPLACE -O3 -O1 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
string(REPLACE -O3 -O1 CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")

# It stands in for the Vulkan loader in the tests of a failing WebGPU device.
find_library(ISOKERN_VULKAN_LOADER libvulkan.so.1)
if(ISOKERN_VULKAN_LOADER)
  add_library(failing_vulkan SHARED mocks/failing_vulkan.cpp)
  set_target_properties(failing_vulkan PROPERTIES OUTPUT_NAME vulkan SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/mocks)
  target_compile_features(failing_vulkan PRIVATE cxx_std_20)
  target_compile_definitions(failing_vulkan PRIVATE REAL_LOADER="${ISOKERN_VULKAN_LOADER}")
  target_link_libraries(failing_vulkan PRIVATE ${CMAKE_DL_LIBS})
endif()

# The tests are listed when they run, since the devices are those of the machine that runs them.
include(GoogleTest)
set(discovery DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
gtest_discover_tests(isokern_tests ${discovery} TEST_FILTER -FullGpu.* PROPERTIES TIMEOUT 600)
gtest_discover_tests(isokern_tests ${discovery} TEST_FILTER FullGpu.* PROPERTIES TIMEOUT 600 RUN_SERIAL ON)
