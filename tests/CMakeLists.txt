find_package(GTest REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(hwy REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
isokern_portable_sources(engine_test.cpp loops_test.cpp)

add_executable(isokern_tests ${sources})
target_include_directories(isokern_tests PRIVATE .)
target_link_libraries(isokern_tests PRIVATE isokern isokern_internal hwy::hwy GTest::gtest_main GTest::gmock
                                            OpenSSL::Crypto)
# The work is in the library; the tests themselves only need to compile quickly.
target_compile_options(isokern_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)

# The tests are listed when they run, since the devices are those of the machine that runs them.
include(GoogleTest)
gtest_discover_tests(isokern_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
                     WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES TIMEOUT 600)
