execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
if(SKBUILD_SABI_VERSION)
  # For Python's stable interface, which serves every later version.
  nanobind_add_module(_core BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
else()
  nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
  target_compile_options(nanobind-static PRIVATE -Wno-shadow)
endif()
# Optimising for size would slow a small call, and -O3 only lengthens the build.
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
isokern_compile_together(_core)
target_link_libraries(_core PRIVATE isokern_objects)

# The command, for `python -m isokern`. It finds the library in _core, so that a wheel holds that once.
if(ISOKERN_CLI)
  add_library(isokern_program MODULE)
  target_link_libraries(isokern_program PRIVATE isokern_commands isokern_options)
  set_target_properties(isokern_program PROPERTIES PREFIX "" OUTPUT_NAME isokern-program LINKER_LANGUAGE CXX)
  add_dependencies(_core isokern_program)
  set(program isokern_program)
endif()

if(SKBUILD)
  install(TARGETS _core ${program} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT python)
else()
  # Makes the build tree importable, for the tests.
  file(GLOB modules CONFIGURE_DEPENDS isokern/*.py isokern/*.pyi isokern/_operations isokern/_transforms isokern/copula isokern/dsp
                                      isokern/events isokern/torch)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/isokern)
  get_target_property(suffix _core SUFFIX)
  foreach(path ${modules} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/_core${suffix})
    cmake_path(GET path FILENAME name)
    file(CREATE_LINK ${path} ${CMAKE_CURRENT_BINARY_DIR}/isokern/${name} SYMBOLIC)
  endforeach()
endif()
