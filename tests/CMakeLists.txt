find_package(GTest REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(hwy REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
if(NOT ISOKERN_OPENCL_BUILT)
  list(FILTER sources EXCLUDE REGEX "opencl_[a-z]*_test.cpp$")
endif()
isokern_portable_sources(engine_test.cpp loops_test.cpp policies_test.cpp teams_test.cpp views_test.cpp)

add_executable(isokern_tests ${sources})
target_include_directories(isokern_tests PRIVATE .)
target_link_libraries(isokern_tests PRIVATE isokern isokern_internal hwy::hwy GTest::gtest_main GTest::gmock
                                            OpenSSL::Crypto)
# The work is in the library; the tests themselves only need to compile quickly.
target_compile_options(isokern_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)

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
gtest_discover_tests(isokern_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
                     WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES TIMEOUT 600)
