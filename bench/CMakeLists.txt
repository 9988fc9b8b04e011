option(ISOKERN_BENCH_TBB "Time oneTBB beside isokern, if it is found" ON)
option(ISOKERN_BENCH_OPENMP "Time OpenMP loops beside isokern, if it is found" ON)
option(ISOKERN_BENCH_KOKKOS "Time Kokkos beside isokern" OFF)

isokern_portable_sources(loops.cpp)
add_library(isokern_bench STATIC bench.cpp arrays.cpp events.cpp signals.cpp copulas.cpp loops.cpp timing.cpp
                                 cpu_peers.cpp cpu_loop_peers.cpp jit_peers.cpp)
target_include_directories(isokern_bench PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(isokern_bench PRIVATE isokern_headers isokern_internal)
set_target_properties(isokern_bench PROPERTIES POSITION_INDEPENDENT_CODE ON)
isokern_compile_together(isokern_bench)

if(ISOKERN_BENCH_TBB)
  find_package(TBB QUIET CONFIG)
endif()
if(TBB_FOUND)
  target_link_libraries(isokern_bench PRIVATE TBB::tbb)
endif()
# The standard library's parallel algorithms run on oneTBB too, whenever they see its headers.
target_compile_definitions(isokern_bench PRIVATE ISOKERN_HAS_TBB=$<BOOL:${TBB_FOUND}>
                                                 _GLIBCXX_USE_TBB_PAR_BACKEND=$<BOOL:${TBB_FOUND}>)
set_source_files_properties(cpu_peers.cpp PROPERTIES COMPILE_OPTIONS -fopenmp-simd)

if(ISOKERN_BENCH_OPENMP)
  find_package(OpenMP QUIET COMPONENTS CXX)
endif()
if(OpenMP_CXX_FOUND)
  set_source_files_properties(cpu_loop_peers.cpp PROPERTIES COMPILE_OPTIONS ${OpenMP_CXX_FLAGS})
  target_link_libraries(isokern_bench PRIVATE ${OpenMP_CXX_LIBRARIES})
endif()

if(ISOKERN_BENCH_KOKKOS)
  find_path(ISOKERN_KOKKOS_INCLUDE Kokkos_Core.hpp PATH_SUFFIXES trilinos REQUIRED)
  find_library(ISOKERN_KOKKOS_LIBRARY NAMES trilinos_kokkoscore kokkoscore REQUIRED)
  target_sources(isokern_bench PRIVATE kokkos_peers.cpp)
  set_source_files_properties(kokkos_peers.cpp PROPERTIES COMPILE_OPTIONS "-isystem;${ISOKERN_KOKKOS_INCLUDE}")
  target_link_libraries(isokern_bench PRIVATE ${ISOKERN_KOKKOS_LIBRARY})
endif()
set_property(SOURCE loops.cpp PROPERTY COMPILE_DEFINITIONS ISOKERN_HAS_KOKKOS=$<BOOL:${ISOKERN_BENCH_KOKKOS}>)

if(ISOKERN_CUDA_BUILT)
  target_sources(isokern_bench PRIVATE cuda_peers.cu cuda_loop_peers.cu)
endif()
