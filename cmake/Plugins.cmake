# A plugin links libraries that the library itself only calls through ISOKERN_IMPORT, in core/plugin.hpp. Most have no
# code. The loader, and the tools that repair a wheel, find the libraries through them.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty_plugin.cpp CONTENT "")

function(isokern_add_plugin name)
  set(target isokern_${name}_plugin)
  add_library(${target} MODULE ${PROJECT_BINARY_DIR}/empty_plugin.cpp)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME isokern-${name}-${PROJECT_VERSION}
                                             INSTALL_RPATH "$ORIGIN")
  target_link_options(${target} PRIVATE LINKER:--no-as-needed)
  target_link_libraries(${target} PRIVATE ${ARGN})
  add_dependencies(isokern_companions ${target})
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT companions)
endfunction()

# What must lie beside the library.
add_custom_target(isokern_companions)
