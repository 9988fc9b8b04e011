add_executable(isokern_fuzz parsers.cpp ${PROJECT_SOURCE_DIR}/cli/units.cpp)
target_include_directories(isokern_fuzz PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(isokern_fuzz PRIVATE isokern_objects)
set_target_properties(isokern_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
target_link_options(isokern_fuzz PRIVATE -fsanitize=fuzzer)
if(NOT ISOKERN_FUZZ)
  # clang-tidy still finds it among the compile commands.
  set_target_properties(isokern_fuzz PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
