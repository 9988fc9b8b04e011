"""Moving arrays between devices."""

from typing import Any

from . import _core
from ._errors import InvalidArgument
from ._gpu_array import GpuArray
from ._kinds import kind_of


def to_device(array: Any, device: str) -> Any:
    """The array if it is already there, else a copy on ``device``.

    On ``cpu`` and ``cuda`` a PyTorch or JAX array keeps its kind, as does CuPy's on ``cuda``. All else
    becomes a NumPy array on the host and a :class:`GpuArray` on a GPU.

    >>> x = np.arange(3)
    >>> ik.to_device(x, "cpu") is x
    True
    """
    name = _core.canonical_name(str(device)).replace("serial", "cpu")
    if name == "auto":
        raise InvalidArgument("an array cannot live on auto; name the device that is to hold it")
    kind = kind_of(array)
    if name == kind.device(array):
        return array if hasattr(array, "__dlpack__") else kind.export(array, None)
    if name.startswith(("cpu", "cuda")):
        return kind.move(array, name)
    return GpuArray(_core.copy_to(array, name))
