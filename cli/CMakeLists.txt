# The objects serve the program and the Python package's command, which find the library in different places.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

file(GLOB option_sources CONFIGURE_DEPENDS options/*.cpp)
add_library(isokern_options OBJECT ${option_sources})
target_include_directories(isokern_options PUBLIC . ${PROJECT_SOURCE_DIR})
target_link_libraries(isokern_options PUBLIC isokern_common isokern_headers PRIVATE CLI11::CLI11)
isokern_compile_together(isokern_options)
# Parsing arguments is never the slow part, and CLI11 takes long to optimise.
target_compile_options(isokern_options PRIVATE -O1)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(isokern_commands OBJECT ${sources})
target_link_libraries(isokern_commands PRIVATE isokern_options isokern_bench nlohmann_json::nlohmann_json)
isokern_compile_together(isokern_commands)

add_executable(isokern_cli)
target_link_libraries(isokern_cli PRIVATE isokern_commands isokern_options isokern_bench isokern)
set_target_properties(isokern_cli PROPERTIES OUTPUT_NAME isokern LINKER_LANGUAGE CXX
                                             INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
install(TARGETS isokern_cli RUNTIME COMPONENT runtime)
