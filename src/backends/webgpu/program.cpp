#include "backends/webgpu/program.hpp"

#include <vector>

#include "backends/jit/wgsl_slots.hpp"

namespace isokern::detail::webgpu {
namespace {

WGPUBufferBindingType binding_type(jit::Slot::Kind kind) {
  if (kind == jit::Slot::Kind::value) return WGPUBufferBindingType_Uniform;
  return kind == jit::Slot::Kind::read ? WGPUBufferBindingType_ReadOnlyStorage
                                       : WGPUBufferBindingType_Storage;
}

// A layout that wgpu derived would leave out the bindings that the kernel does not use.
WGPUBindGroupLayout new_layout(WGPUDevice device, const std::vector<jit::Slot>& slots) {
  std::vector<WGPUBindGroupLayoutEntry> entries(slots.size());
  for (size_t binding = 0; binding < slots.size(); ++binding) {
    entries[binding].binding = binding;
    entries[binding].visibility = WGPUShaderStage_Compute;
    entries[binding].buffer.type = binding_type(slots[binding].kind);
  }
  const WGPUBindGroupLayoutDescriptor descriptor{nullptr, {}, entries.size(), entries.data()};
  return wgpuDeviceCreateBindGroupLayout(device, &descriptor);
}

}  // namespace

Program::Program(Connection& connection, const std::string& source, const std::string& entry) {
  WGPUDevice device = connection.device();
  const WGPUShaderSourceWGSL wgsl{{nullptr, WGPUSType_ShaderSourceWGSL}, view_of(source)};
  const WGPUShaderModuleDescriptor module_descriptor{&wgsl.chain, {}};
  const auto module = own(wgpuDeviceCreateShaderModule(device, &module_descriptor), wgpuShaderModuleRelease);
  connection.check("compile a kernel");

  slots = jit::wgsl_slots(source);
  layout.reset(new_layout(device, slots));
  WGPUBindGroupLayout groups = layout.get();
  const WGPUPipelineLayoutDescriptor layout_descriptor{nullptr, {}, 1, &groups};
  const auto whole_layout =
      own(wgpuDeviceCreatePipelineLayout(device, &layout_descriptor), wgpuPipelineLayoutRelease);
  const WGPUComputePipelineDescriptor descriptor{
      nullptr, {}, whole_layout.get(), {nullptr, module.get(), view_of(entry), 0, nullptr}};
  pipeline.reset(wgpuDeviceCreateComputePipeline(device, &descriptor));
  connection.check("compile a kernel");
}

}  // namespace isokern::detail::webgpu
