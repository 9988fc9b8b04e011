"""PyTorch and CuPy behind one interface, for the tests that need a CUDA GPU."""

import contextlib
import ctypes


@contextlib.contextmanager
def raw_stream():
    """The handle of a stream that is destroyed afterwards, as one of a third library may be."""
    driver = ctypes.CDLL("libcuda.so.1")
    handle = ctypes.c_void_p()
    assert driver.cuStreamCreate(ctypes.byref(handle), 1) == 0
    yield handle.value
    assert driver.cuStreamDestroy_v2(handle) == 0


class Torch:
    def __init__(self, torch):
        self.module = torch
        self.array_type = torch.Tensor
        self.synchronize = torch.cuda.synchronize
        self.release_cache = torch.cuda.empty_cache
        self.bytes_in_use = torch.cuda.memory_allocated
        self.bytes_held = torch.cuda.memory_reserved

    def upload(self, array):
        return self.module.from_numpy(array).cuda()

    def download(self, tensor):
        return tensor.cpu().numpy()

    @contextlib.contextmanager
    def new_stream(self):
        self.synchronize()
        with self.module.cuda.stream(self.module.cuda.Stream()):
            yield

    def on_stream(self, handle):
        return self.module.cuda.stream(self.module.cuda.ExternalStream(handle))

    def is_busy(self):
        return not self.module.cuda.current_stream().query()

    def capture(self, work):
        """What the work returned, and a function that replays it."""
        graph = self.module.cuda.CUDAGraph()
        with self.module.cuda.graph(graph):
            result = work()
        return result, graph.replay

    def free_bytes(self):
        return self.module.cuda.mem_get_info()[0]

    def empty_bytes(self, count):
        return self.module.empty(count, dtype=self.module.uint8, device="cuda")


class CuPy:
    def __init__(self, cupy):
        self.module = cupy
        self.array_type = cupy.ndarray
        self.upload = cupy.asarray
        self.download = cupy.asnumpy
        self.synchronize = cupy.cuda.runtime.deviceSynchronize
        self.release_cache = cupy.get_default_memory_pool().free_all_blocks
        self.bytes_in_use = cupy.get_default_memory_pool().used_bytes
        self.bytes_held = cupy.get_default_memory_pool().total_bytes

    def new_stream(self):
        self.synchronize()
        return self.module.cuda.Stream(non_blocking=True)

    def on_stream(self, handle):
        return self.module.cuda.ExternalStream(handle)

    def is_busy(self):
        return not self.module.cuda.get_current_stream().done

    def capture(self, work):
        with self.new_stream() as stream:
            stream.begin_capture()
            try:
                result = work()
            finally:
                graph = stream.end_capture()
        return result, graph.launch

    def free_bytes(self):
        return self.module.cuda.runtime.memGetInfo()[0]

    def empty_bytes(self, count):
        return self.module.empty(count, "uint8")


LIBRARIES = {"torch": Torch, "cupy": CuPy}
