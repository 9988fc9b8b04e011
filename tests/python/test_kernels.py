import numpy as np
import pytest

import isokern as ik

FILL = ik.Kernel(
    "fill",
    opencl="""
        kernel void fill(global uint* y, global const uint* x, uint a) {
          y[get_global_id(0)] = x[0] + a;
        }""",
    wgsl="""
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @group(0) @binding(1) var<storage, read> x: array<u32>;
        @group(0) @binding(2) var<uniform> a: u32;
        fn fill(i: u32) { y[i] = x[0] + a; }""",
)
ONE = np.broadcast_to(np.uint32(1), (1,))


def test_a_kernel_runs_where_its_arrays_are(jit_device):
    y = ik.to_device(np.zeros(4, np.uint32), jit_device)
    FILL.run(range(1, 3), y, ONE, np.int8(4))
    FILL.run(0, y, ONE, 0, device="auto")
    ik.fence(jit_device)
    assert ik.last_device() == y.device
    assert np.asarray(y).tolist() == [0, 5, 5, 0]


def test_a_kernel_writes_host_arrays_unless_they_are_read_only(jit_device):
    y = np.zeros(4, np.uint32)
    FILL.run(2, y[::-2], ONE, 2**32 - 2, device=jit_device)
    assert y.tolist() == [0, 2**32 - 1, 0, 2**32 - 1]
    with pytest.raises(ik.InvalidArgument, match="may write y, which is read-only"):
        FILL.run(1, ONE, ONE, 1, device=jit_device)
    with pytest.raises(ik.InvalidArgument, match="step 1"):
        FILL.run(range(0, 4, 2), y, ONE, 1, device=jit_device)
    with pytest.raises(ik.InvalidArgument, match="64 bits"):
        FILL.run(1, y, ONE, 2**64, device=jit_device)


@pytest.mark.parametrize("element", ["vec2<f32>", "vec2f", "Pair"])
def test_vectors_of_floats_must_have_their_precision(jit_device, element):
    double = ik.Kernel(
        "twice",
        opencl="kernel void twice(global float2* y) { y[get_global_id(0)] *= 2; }",
        wgsl=f"""
            @group(0) @binding(0) var<storage, read_write> y: array<{element}>;
            alias Pair = vec2<Real>;
            alias Real = f32;
            fn twice(i: u32) {{ y[i] *= 2.0; }}""",
    )
    for y in [np.array([[1, 2]], np.float32), np.array([1 + 2j], np.complex64)]:
        double.run(1, y, device=jit_device)
        assert y.view(np.float32).ravel().tolist() == [2, 4]
    with pytest.raises(ik.InvalidArgument, match="y must be float32, not float64"):
        double.run(1, np.ones((1, 2)), device=jit_device)


def test_a_long_loop_is_run_whole_or_refused(present):
    count = ik.Kernel(
        "count",
        wgsl="""
            @group(0) @binding(0) var<storage, read_write> y: array<u32>;
            @group(0) @binding(1) var<uniform> turns: u32;
            fn count(i: u32) { for (var k = 0u; k < turns * i; k++) { y[i] += 1u; } }""",
    )

    def counted(turns):
        y = np.zeros(2, np.uint32)
        count.run(2, y, turns, device=present("webgpu"))
        return y.tolist()

    assert counted(60_000) == [0, 60_000]
    try:
        outcome = counted(70_000)
    except ik.Unsupported as error:
        outcome = "65,535 turns" in str(error)
    assert outcome in ([0, 70_000], True)


def test_a_kernel_needs_a_device_that_compiles_it():
    with pytest.raises(ik.Unsupported, match="no source that cpu can run"):
        FILL.run(1, np.zeros(1, np.uint32), ONE, 1)


def test_arrays_stay_on_the_device_and_are_not_lent(jit_device):
    x = ik.to_device([1, 2, 3], jit_device)
    assert ik.to_device(x, jit_device) is x
    sums = ik.scan(x, segments=np.array([1, 0, 1]), device="cpu")
    assert (type(sums), sums.device) == (ik.GpuArray, x.device)
    assert ik.scan(sums, out=x) is x
    assert ik.to_device(x, "cpu").tolist() == [1, 4, 7]
    with pytest.raises(BufferError, match=r"call numpy\.asarray"):
        np.from_dlpack(x)
