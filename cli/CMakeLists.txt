find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

file(GLOB option_sources CONFIGURE_DEPENDS options/*.cpp)
add_library(isokern_options OBJECT ${option_sources})
target_include_directories(isokern_options PUBLIC . ${PROJECT_SOURCE_DIR})
target_link_libraries(isokern_options PUBLIC isokern isokern_common PRIVATE CLI11::CLI11)
isokern_compile_together(isokern_options)
# Parsing arguments is never the slow part, and CLI11 takes long to optimise.
target_compile_options(isokern_options PRIVATE -O1)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(isokern_cli ${sources})
target_link_libraries(isokern_cli PRIVATE isokern_options isokern_common isokern_bench nlohmann_json::nlohmann_json)
isokern_compile_together(isokern_cli)
set_target_properties(isokern_cli PROPERTIES OUTPUT_NAME isokern INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
install(TARGETS isokern_cli RUNTIME COMPONENT runtime)
