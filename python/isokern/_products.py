"""Products of matrices, and convolutions of images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from ._tracers import transformable
from .typing import ArrayLike, ArrayT, DeviceLike, DTypeLike

_matmul_call = transformable("matmul", 0, 1)
_conv2d_call = transformable("conv2d", 0, 1)


def matmul(
    a: ArrayLike[ArrayT],
    b: ArrayLike,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """NumPy's ``matmul``, with the same bits on the CPU, CUDA and OpenCL.

    The matrices are the last two axes, and the other axes broadcast. A vector is a row on the left and a
    column on the right. An output's bits depend on its row and its column alone. Views are read in place.

    Args:
        a: The left operand. The result is of its kind.
        b: The right operand.
        dtype: That of the additions and the result; unless given, NumPy's. Integers wrap in it. float16 and
            bfloat16 are multiplied and added in float32, and rounded once.
        device: Where to compute. Unless given: the GPU that holds an operand, else the default device.
        out: Takes the result. It must not overlap an operand.

    >>> ik.matmul([[1, 2], [3, 4]], [10, 1])
    array([12, 34])
    """
    return _matmul_call(a, b, dtype, device, out)


def conv2d(
    x: ArrayLike[ArrayT],
    w: ArrayLike,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | Literal["valid", "same"] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """PyTorch's ``conv2d`` without a bias, with the same bits on the CPU, CUDA and OpenCL.

    An output has the bits of :func:`matmul` of its flattened filter and patch. ``dtype``, ``device`` and
    ``out`` are as they are there.

    Args:
        x: Images of shape (images, channels, height, width), or one image.
        w: Filters of shape (filters, channels / groups, height, width). They are not flipped.
        stride: The step between outputs. This and the next two are one integer, or one for down and one for
            across.
        padding: The zeros on each side. ``"same"`` keeps the size of the images.
        dilation: The step between a filter's taps.
        groups: Cuts the channels and the filters into so many separate convolutions.

    >>> ik.conv2d([[[1, 2, 3], [4, 5, 6]]], [[[[1, 10]]]])
    array([[[21, 32],
            [54, 65]]])
    """
    return _conv2d_call(x, w, stride, padding, dilation, groups, dtype, device, out)
