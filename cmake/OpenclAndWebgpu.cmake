# Sets ISOKERN_OPENCL_BUILT and ISOKERN_WEBGPU_BUILT.

function(isokern_decide option title found remedy)
  set(built OFF)
  if(${option} AND found)
    set(built ON)
    message(STATUS "isokern: ${title} ON")
  elseif(${option} STREQUAL "AUTO")
    message(NOTICE "isokern: building without ${title}; ${remedy}")
  elseif(${option})
    message(FATAL_ERROR "${option} is on; ${remedy}")
  endif()
  set(${option}_BUILT ${built} PARENT_SCOPE)
endfunction()

# The loader is opened at run time, so the headers are enough.
find_path(ISOKERN_OPENCL_INCLUDE CL/cl.h)
isokern_decide(ISOKERN_OPENCL OpenCL "${ISOKERN_OPENCL_INCLUDE}" "install the Khronos OpenCL headers")

# scripts/install-wgpu puts it in build/wgpu.
set(prefixes ${PROJECT_SOURCE_DIR}/build/wgpu $ENV{CONDA_PREFIX})
find_path(ISOKERN_WGPU_INCLUDE wgpu.h HINTS ${prefixes} PATH_SUFFIXES include)
find_library(ISOKERN_WGPU_LIBRARY wgpu_native HINTS ${prefixes} PATH_SUFFIXES lib)
set(has_wgpu OFF)
if(ISOKERN_WGPU_INCLUDE AND ISOKERN_WGPU_LIBRARY)
  set(has_wgpu ON)
endif()
isokern_decide(ISOKERN_WEBGPU WebGPU ${has_wgpu} "install wgpu-native 27 and webgpu-headers from conda-forge")
