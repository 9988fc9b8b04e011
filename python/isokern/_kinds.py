"""What differs between the libraries whose arrays are accepted. None is imported before its user has.

The core calls these methods, except on plain arrays of NumPy and PyTorch.
"""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core
from ._dtypes import numpy_dtype
from ._errors import DeviceUnavailable, InvalidArgument, Unsupported
from ._gpu_array import DLPACK_CUDA, LEGACY_DEFAULT_STREAM, NO_ORDERING, GpuArray
from ._tracers import expect_no_capture, expect_untraced, refuse_tracer

DLPACK_CUDA_MANAGED = 13
_NUMPY_CODES = "?bBhHiIlLqQefdFD"


class Kind:
    """Any array that speaks DLPack. Its results are NumPy arrays on the host and GpuArrays on a GPU.

    A subclass may have ``allocate(index, shape, dtype)``, which makes one of the library's arrays on a CUDA
    GPU and returns it with its address.
    """

    is_numpy = False
    #: Whether memory that the library frees stays untouched until the work on its stream is done.
    frees_in_stream_order = False
    #: Whether the core orders other streams after ``current_stream``, so that ``export`` need not. The
    #: library's own way works on its current GPU alone.
    has_streams = False

    def gpu_index(self, array: Any) -> int | None:
        """The CUDA GPU that holds the array. No other device has streams to follow."""
        device_type, index = array.__dlpack_device__()
        return int(index) if device_type in (DLPACK_CUDA, DLPACK_CUDA_MANAGED) else None

    def device(self, array: Any) -> str:
        index = self.gpu_index(array)
        return "cpu" if index is None else f"cuda:{index}"

    def current_stream(self, index: int) -> tuple[int, object]:
        """The handle of the stream on which the caller works, and what keeps it alive."""
        expect_no_capture(index)
        return LEGACY_DEFAULT_STREAM, None

    def export(self, array: Any, stream: int | None) -> Any:
        """The array as the core takes it, ready on ``stream``; None if it needs no ordering."""
        ordering = {} if stream is None else {"stream": stream}
        try:
            # Only the versioned protocol can say that an array is read-only.
            return array.__dlpack__(max_version=(1, 0), **ordering)
        except TypeError:
            return array.__dlpack__(**ordering)

    def claim_output(self, array: Any) -> None:
        """Raises unless ``array`` may be written in place."""
        if not isinstance(array, GpuArray):
            raise InvalidArgument(
                f"out must be a mutable NumPy, PyTorch or CuPy array, not {type(array).__name__}"
            )

    def adopt(self, result: _core.Buffer, like: Any) -> Any:
        """A result in isokern's memory as this kind of array, beside the input ``like``."""
        return result.numpy() if result.device == "cpu" else GpuArray(result)

    def part(self, array: Any, begin: int, end: int) -> Any:
        """Items ``begin`` to ``end`` of the first axis."""
        return array[begin:end]

    def move(self, array: Any, device: str) -> Any:
        """A copy on another device, which is ``cpu`` or ``cuda:N``."""
        return self.adopt(_core.copy_to(array, device), array)


class _Own(Kind):
    frees_in_stream_order = True

    def gpu_index(self, array: GpuArray) -> int | None:
        return array._buffer.cuda_index

    def device(self, array: GpuArray) -> str:
        return array.device

    def export(self, array: GpuArray, stream: int | None) -> Any:
        if array._buffer.cuda_index is not None:
            array._buffer.make_ready(stream or LEGACY_DEFAULT_STREAM)
        return array._buffer

    def part(self, array: GpuArray, begin: int, end: int) -> Any:
        return GpuArray(array._buffer.slice(begin, end))


def _has_whole_strides(array: Any) -> bool:
    """A complex field of a record may be aligned, and still lie a fraction of its size from the next."""
    return all(stride % array.itemsize == 0 for stride in array.strides)


def expect_constant(numbers: Any) -> None:
    """``float`` and NumPy read a tensor, or a list of them, without a word to its tracer or gradient."""
    first = numbers
    while isinstance(first, (list, tuple)) and first:
        first = first[0]
    if isinstance(kind_of(first), (_Torch, _Traced)):
        for item in [first] if first is numbers else numbers:
            kind_of(item).export(item, None)


def expect_real_constant(number: Any) -> None:
    """``float`` takes NumPy's complex numbers, and drops their imaginary parts."""
    expect_constant(number)
    if isinstance(number, complex) or "complex" in str(getattr(number, "dtype", "")):
        raise TypeError(f"a real number is needed, not {number!r}")


def _expect_aligned_output(is_aligned: bool) -> None:
    if not is_aligned:
        raise InvalidArgument("out must be aligned and in this machine's byte order")


class _NumPy(Kind):
    """NumPy's arrays, and whatever it can make one of."""

    is_numpy = True

    def gpu_index(self, array: Any) -> None:
        return None

    def export(self, array: Any, stream: int | None) -> Any:
        if type(array) is not np.ndarray:
            if hasattr(array, "filled") and hasattr(array, "mask"):
                raise InvalidArgument("a masked array's mask would be ignored; pass array.filled(value)")
            expect_constant(array)
            array = np.asarray(array)
        dtype = array.dtype
        if dtype.char not in _NUMPY_CODES and dtype.name != "bfloat16":
            raise InvalidArgument(
                f"the dtype {dtype} is not supported; convert to an integer type, float32 or float64"
            )
        if dtype.isnative and array.flags.aligned and (dtype.kind != "c" or _has_whole_strides(array)):
            return array
        return array.astype(dtype.newbyteorder("="), order="C")

    def claim_output(self, array: Any) -> None:
        if not isinstance(array, np.ndarray):
            super().claim_output(array)
        if not array.flags.writeable:
            raise InvalidArgument("out is read-only")
        _expect_aligned_output(array.dtype.isnative and array.flags.aligned and _has_whole_strides(array))


class _Traced(Kind):
    """What stands for an array in a trace, and has no elements to read."""

    def __init__(self, tracer: str, library: str | None) -> None:
        self._tracer = tracer, library

    def gpu_index(self, array: Any) -> None:
        refuse_tracer(*self._tracer)

    def export(self, array: Any, stream: int | None) -> Any:
        refuse_tracer(*self._tracer)

    def claim_output(self, array: Any) -> None:
        refuse_tracer(*self._tracer)


@dataclass(frozen=True)
class Spec:
    """An array without elements. The core plans a call on such, and gives the specs of its results."""

    shape: tuple[Any, ...]
    dtype: str

    @property
    def ndim(self) -> int:
        return len(self.shape)


class _Specs(Kind):
    def described(self, shape: list[int], dtype: str) -> Spec:
        return Spec(tuple(shape), dtype)


class _Torch(Kind):
    frees_in_stream_order = has_streams = True

    def __init__(self, torch: Any) -> None:
        self.torch = torch

    def gpu_index(self, array: Any) -> int | None:
        if array.is_cuda:
            return int(array.get_device())
        if not array.is_cpu:
            raise Unsupported(f"the tensor is on {array.device}; move it to the CPU or a CUDA GPU")
        return None

    def current_stream(self, index: int) -> tuple[int, object]:
        # The call that Triton uses: making a Stream object costs more than a small scan.
        # PyTorch never destroys a stream, so none needs an owner.
        return self.torch._C._cuda_getCurrentRawStream(index), None

    def allocate(self, index: int, shape: list[int], dtype: str) -> tuple[Any, int]:
        torch = self.torch
        tensor = torch.empty(shape, dtype=getattr(torch, dtype), device=torch.device("cuda", index))
        return tensor, tensor.data_ptr()

    def export(self, array: Any, stream: int | None) -> Any:
        expect_untraced(self.torch, array)
        if array.requires_grad:
            array = array.detach()
        if array.is_neg() or array.is_conj():
            array = array.resolve_neg().resolve_conj()
        return self.torch.to_dlpack(array)

    def claim_output(self, array: Any) -> None:
        expect_untraced(self.torch, array)
        parts = 2 if array.is_complex() and array.is_cpu else 1
        _expect_aligned_output(array.data_ptr() % (array.element_size() // parts) == 0)
        if array.is_neg() or array.is_conj():
            raise InvalidArgument("out is a negated or conjugated view; give it memory of its own")
        if not array.is_inference():
            self.torch.autograd.graph.increment_version(array)

    def adopt(self, result: _core.Buffer, like: Any) -> Any:
        exporter: Any = result.exporter()
        return self.torch.from_dlpack(exporter.__dlpack__())

    def move(self, array: Any, device: str) -> Any:
        return array.to(device)


class _CuPy(Kind):
    frees_in_stream_order = has_streams = True

    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy

    def gpu_index(self, array: Any) -> int:
        return int(array.device.id)

    def current_stream(self, index: int) -> tuple[int, object]:
        stream = self._cupy.cuda.get_current_stream(index)
        return stream.ptr, stream

    def allocate(self, index: int, shape: list[int], dtype: str) -> tuple[Any, int]:
        if self._cupy.cuda.runtime.getDevice() != index:
            with self._cupy.cuda.Device(index):
                return self.allocate(index, shape, dtype)
        array = self._cupy.ndarray(shape, numpy_dtype(dtype))
        return array, array.data.ptr

    def export(self, array: Any, stream: int | None) -> Any:
        if not array.dtype.isnative:
            raise InvalidArgument("a CuPy array must be in this machine's byte order")
        if not array.flags.c_contiguous and not _has_whole_strides(array):
            array = self._packed(array)
        return array.__dlpack__(stream=NO_ORDERING)

    def _packed(self, array: Any) -> Any:
        """DLPack counts strides in elements, and CuPy would round those that are not whole."""
        with array.device:
            shape, strides = (*array.shape, array.itemsize), (*array.strides, 1)
            return self._cupy.ndarray(shape, "uint8", array.data, strides).copy().view(array.dtype)[..., 0]

    def claim_output(self, array: Any) -> None:
        is_whole = array.flags.c_contiguous or _has_whole_strides(array)
        _expect_aligned_output(is_whole and array.data.ptr % array.itemsize == 0)

    def move(self, array: Any, device: str) -> Any:
        if device == "cpu":
            return array.get()
        with self._cupy.cuda.Device(int(device.removeprefix("cuda:"))):
            return self._cupy.asarray(array)


class _Jax(Kind):
    def __init__(self, jax: Any) -> None:
        self._jax = jax

    def gpu_index(self, array: Any) -> int | None:
        if len(array.sharding.device_set) > 1:
            raise Unsupported("the array is spread over several devices; gather it with jax.device_put")
        return super().gpu_index(array)

    def allocate(self, index: int, shape: list[int], dtype: str) -> tuple[Any, int]:
        place = self._device("gpu", index)
        # Nothing else sees this array until it has been written and waited for.
        with self._keeping_64_bits(), self._jax.ensure_compile_time_eval():
            array = self._jax.numpy.empty(shape, dtype, device=place).block_until_ready()
        return array, array.unsafe_buffer_pointer()

    def adopt(self, result: _core.Buffer, like: Any) -> Any:
        with self._keeping_64_bits():
            array = self._jax.dlpack.from_dlpack(result.exporter())
            # DLPack knows one CPU, and JAX may divide it into several devices.
            (place,) = like.sharding.device_set
            return array if place.id == 0 else self._jax.device_put(array, place)

    def move(self, array: Any, device: str) -> Any:
        place = (
            self._device("cpu", 0)
            if device == "cpu"
            else self._device("gpu", int(device.removeprefix("cuda:")))
        )
        with self._keeping_64_bits():
            return self._jax.device_put(array, place)

    def _device(self, backend: str, index: int) -> Any:
        for device in self._jax.local_devices(backend=backend):
            if backend == "cpu" or device.local_hardware_id == index:
                return device
        raise DeviceUnavailable(f"JAX does not use cuda:{index}; choose a GPU that it lists")

    def _keeping_64_bits(self) -> Any:
        # It left `experimental` in JAX 0.8.
        return (self._jax if hasattr(self._jax, "enable_x64") else self._jax.experimental).enable_x64(True)


NUMPY = _NumPy()
OWN = _Own()
_kinds: dict[type, Kind] = {np.ndarray: NUMPY, Spec: _Specs()}


def register(array_type: type, kind: Kind) -> None:
    _kinds[array_type] = kind


def kind_of(array: object) -> Kind:
    array_type = type(array)
    return _kinds.get(array_type) or _kinds.setdefault(array_type, _recognise(array_type))


def _only(kind: type[Kind], *library: Any) -> Kind:
    """A library's types share one Kind, by which the core tells that two arrays have one stream."""
    return next((known for known in list(_kinds.values()) if type(known) is kind), None) or kind(*library)


def _recognise(array_type: Any) -> Kind:
    if issubclass(array_type, GpuArray):
        return OWN
    if (torch := sys.modules.get("torch")) and issubclass(array_type, torch.Tensor):
        # A subclass that runs its own operations, as fake tensors do, need not have its values in memory.
        if array_type.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
            return _Traced(f"PyTorch's {array_type.__name__}", "torch")
        return _only(_Torch, torch)
    if (fx := sys.modules.get("torch.fx")) and issubclass(array_type, fx.Proxy):
        return _Traced("torch.fx", None)
    if (cupy := sys.modules.get("cupy")) and issubclass(array_type, cupy.ndarray):
        return _only(_CuPy, cupy)
    if (jax := sys.modules.get("jax")) and issubclass(array_type, jax.core.Tracer):
        return _Traced("JAX", "jax")
    if jax and issubclass(array_type, jax.Array):
        return _only(_Jax, jax)
    return (
        _only(Kind) if hasattr(array_type, "__dlpack__") and not issubclass(array_type, np.ndarray) else NUMPY
    )
