find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
# Optimising for size would slow a small call, and -O3 only lengthens the build.
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
isokern_compile_together(_core)
target_compile_options(nanobind-static PRIVATE -Wno-shadow)
target_link_libraries(_core PRIVATE isokern isokern_internal)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/isokern
                                       INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")

if(SKBUILD)
  # A wheel cannot hold the links of a versioned library.
  set_property(TARGET isokern PROPERTY VERSION)
  set_property(TARGET isokern PROPERTY SOVERSION)
  install(TARGETS _core LIBRARY DESTINATION . COMPONENT runtime)
else()
  # Makes the build tree importable, for the tests.
  file(GLOB modules CONFIGURE_DEPENDS isokern/*.py isokern/*.pyi isokern/_transforms isokern/copula isokern/dsp
                                      isokern/events isokern/torch)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/isokern)
  foreach(path ${modules} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    cmake_path(GET path FILENAME name)
    file(CREATE_LINK ${path} ${CMAKE_CURRENT_BINARY_DIR}/isokern/${name} SYMBOLIC)
  endforeach()
endif()
