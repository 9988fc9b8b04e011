option(ISOKERN_BENCH_TBB "Time oneTBB beside isokern, if it is found" ON)

add_library(isokern_bench STATIC bench.cpp arrays.cpp events.cpp timing.cpp cpu_peers.cpp jit_peers.cpp)
target_include_directories(isokern_bench PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(isokern_bench PRIVATE isokern isokern_internal)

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

if(ISOKERN_CUDA_BUILT)
  target_sources(isokern_bench PRIVATE cuda_peers.cu)
endif()
