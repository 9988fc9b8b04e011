#pragma once

#include <wgpu.h>

#include "core/plugin.hpp"

namespace isokern::detail {

ISOKERN_IMPORT(webgpu, wgpuAdapterGetInfo);
ISOKERN_IMPORT(webgpu, wgpuAdapterGetLimits);
ISOKERN_IMPORT(webgpu, wgpuAdapterHasFeature);
ISOKERN_IMPORT(webgpu, wgpuAdapterInfoFreeMembers);
ISOKERN_IMPORT(webgpu, wgpuAdapterRequestDevice);
ISOKERN_IMPORT(webgpu, wgpuBindGroupLayoutRelease);
ISOKERN_IMPORT(webgpu, wgpuBindGroupRelease);
ISOKERN_IMPORT(webgpu, wgpuBufferGetMappedRange);
ISOKERN_IMPORT(webgpu, wgpuBufferMapAsync);
ISOKERN_IMPORT(webgpu, wgpuBufferRelease);
ISOKERN_IMPORT(webgpu, wgpuBufferUnmap);
ISOKERN_IMPORT(webgpu, wgpuCommandBufferRelease);
ISOKERN_IMPORT(webgpu, wgpuCommandEncoderBeginComputePass);
ISOKERN_IMPORT(webgpu, wgpuCommandEncoderClearBuffer);
ISOKERN_IMPORT(webgpu, wgpuCommandEncoderCopyBufferToBuffer);
ISOKERN_IMPORT(webgpu, wgpuCommandEncoderFinish);
ISOKERN_IMPORT(webgpu, wgpuCommandEncoderRelease);
ISOKERN_IMPORT(webgpu, wgpuComputePassEncoderDispatchWorkgroups);
ISOKERN_IMPORT(webgpu, wgpuComputePassEncoderEnd);
ISOKERN_IMPORT(webgpu, wgpuComputePassEncoderRelease);
ISOKERN_IMPORT(webgpu, wgpuComputePassEncoderSetBindGroup);
ISOKERN_IMPORT(webgpu, wgpuComputePassEncoderSetPipeline);
ISOKERN_IMPORT(webgpu, wgpuComputePipelineRelease);
ISOKERN_IMPORT(webgpu, wgpuCreateInstance);
ISOKERN_IMPORT(webgpu, wgpuDeviceCreateBindGroup);
ISOKERN_IMPORT(webgpu, wgpuDeviceCreateBindGroupLayout);
ISOKERN_IMPORT(webgpu, wgpuDeviceCreateBuffer);
ISOKERN_IMPORT(webgpu, wgpuDeviceCreateCommandEncoder);
ISOKERN_IMPORT(webgpu, wgpuDeviceCreateComputePipeline);
ISOKERN_IMPORT(webgpu, wgpuDeviceCreatePipelineLayout);
ISOKERN_IMPORT(webgpu, wgpuDeviceCreateShaderModule);
ISOKERN_IMPORT(webgpu, wgpuDeviceGetQueue);
ISOKERN_IMPORT(webgpu, wgpuDeviceHasFeature);
ISOKERN_IMPORT(webgpu, wgpuDevicePoll);
ISOKERN_IMPORT(webgpu, wgpuDeviceRelease);
ISOKERN_IMPORT(webgpu, wgpuInstanceEnumerateAdapters);
ISOKERN_IMPORT(webgpu, wgpuPipelineLayoutRelease);
ISOKERN_IMPORT(webgpu, wgpuQueueOnSubmittedWorkDone);
ISOKERN_IMPORT(webgpu, wgpuQueueRelease);
ISOKERN_IMPORT(webgpu, wgpuQueueSubmitForIndex);
ISOKERN_IMPORT(webgpu, wgpuQueueWriteBuffer);
ISOKERN_IMPORT(webgpu, wgpuShaderModuleRelease);

}  // namespace isokern::detail
