"""Runs a kernel of our own, in OpenCL C or WGSL, on each device that takes one."""

import numpy as np

import isokern as ik

axpy = ik.Kernel(
    "axpy",
    opencl="""
        kernel void axpy(global float* y, global const float* x, float a) {
          const size_t i = get_global_id(0);
          y[i] += a * x[i];
        }""",
    wgsl="""
        @group(0) @binding(0) var<storage, read_write> y: array<f32>;
        @group(0) @binding(1) var<storage, read> x: array<f32>;
        @group(0) @binding(2) var<uniform> a: f32;

        fn axpy(i: u32) {
          y[i] += a * x[i];
        }""",
)

for device in ik.devices():
    if device["backend"] in ("opencl", "webgpu"):
        x = ik.to_device(np.arange(1000, dtype=np.float32), device["name"])
        y = ik.to_device(np.zeros(1000, dtype=np.float32), device["name"])
        axpy.run(1000, y, x, 2.0)
        print(f"{device['name']}: the sum is {np.asarray(ik.sum(y)):.0f}")
