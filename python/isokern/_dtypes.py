"""Dtypes by name, as the core knows them."""

import importlib
from typing import Any

import numpy as np

from ._errors import Unsupported


def dtype_name(dtype: Any) -> str:
    if isinstance(dtype, bool | np.bool_):
        raise TypeError(f"dtype must be a type such as numpy.int64, not {dtype}; write options as keywords")
    if isinstance(dtype, str) and dtype == "bfloat16":
        return dtype
    # NumPy does not know PyTorch's dtypes, which print as "torch.float32".
    return str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else np.dtype(dtype).name


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        scalar_type: type[np.generic] = importlib.import_module("ml_dtypes").bfloat16
    except ImportError:
        raise Unsupported("NumPy has no bfloat16 of its own; install ml_dtypes") from None
    return np.dtype(scalar_type)
