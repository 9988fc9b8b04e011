find_package(CLI11 2.1 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(isokern_cli ${sources})
target_link_libraries(isokern_cli PRIVATE isokern isokern_internal isokern_bench CLI11::CLI11)
isokern_compile_together(isokern_cli)
set_target_properties(isokern_cli PROPERTIES OUTPUT_NAME isokern INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
install(TARGETS isokern_cli RUNTIME COMPONENT runtime)

# Parsing arguments is never the slow part, and CLI11 takes long to optimise.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O1)
