isokern_portable_sources(blas.cpp conjugate_gradient.cpp heat.cpp loops.cpp)

foreach(name blas conjugate_gradient demo heat kernel loops)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE isokern::isokern)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name}
                                                   RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/examples)
endforeach()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_executable(example_ranks ranks.cpp)
  target_link_libraries(example_ranks PRIVATE isokern::isokern MPI::MPI_CXX)
  set_target_properties(example_ranks PROPERTIES OUTPUT_NAME ranks
                                                 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/examples)
endif()
