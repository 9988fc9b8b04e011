"""Products of matrices and vectors."""

import functools
import itertools
from typing import Any

import torch

import isokern as ik

from ._kernels import each_element, expect_floats, working
from ._table import HANDLERS, NotCovered, composes, handles


def _product(ranks: tuple[int, int], a: Any, b: Any, dtype: Any = None) -> Any:
    """PyTorch gets the operands that it refuses, so that it raises its own error."""
    fits = (
        (a.ndim, b.ndim) == ranks and a.shape[-1] == b.shape[-min(b.ndim, 2)] and a.shape[:-2] == b.shape[:-2]
    )
    if not fits or a.dtype != b.dtype or a.device != b.device:
        return NotImplemented
    return ik.matmul(a, b, dtype=dtype)


def _scaled_sum(product: Any, addend: Any, alpha: Any, beta: Any) -> Any:
    product = product if alpha is None else alpha * product
    return product if addend is None else product + (addend if beta is None else beta * addend)


def with_addend(product: Any, addend: Any, dtype: Any, alpha: Any = 1, beta: Any = 1) -> Any:
    """The product is in the working dtype, so that the result is rounded once. It may be overwritten."""
    if not (dtype.is_floating_point or dtype.is_complex):
        return product * int(alpha) if addend is None else product * int(alpha) + addend * int(beta)
    if beta == 0 or addend is None:
        if alpha == 1:
            return product.to(dtype)
        addend = None
    if dtype.is_complex:
        product = product if alpha == 1 else HANDLERS["mul"](product, alpha)
        return product if addend is None else HANDLERS["add"](product, addend, alpha=beta)
    factors = (None if factor == 1 else factor for factor in (alpha, beta))
    return each_element(
        _scaled_sum,
        dtype,
        product,
        None if addend is None else addend.expand(product.shape),
        *factors,
        into=product,
    )


def _added_product(
    ranks: tuple[int, int], addend: Any, a: Any, b: Any, dtype: Any = None, *, beta: Any = 1, alpha: Any = 1
) -> Any:
    product = _product(ranks, a, b, working(a.dtype))
    if product is NotImplemented or (dtype is None and addend.dtype != a.dtype):
        return NotImplemented
    return with_addend(product, addend, dtype or a.dtype, alpha, beta)


for _plain, _added, _ranks in (("mm", "addmm", (2, 2)), ("bmm", "baddbmm", (3, 3)), ("mv", "addmv", (2, 1))):
    HANDLERS[_plain] = functools.partial(_product, _ranks)
    HANDLERS[_added] = functools.partial(_added_product, _ranks)
HANDLERS["dot"] = functools.partial(_product, (1, 1))


@handles("vdot")
def _vdot(a: Any, b: Any) -> Any:
    return _product((1, 1), a.conj(), b)


@handles("addbmm")
def _addbmm(addend: Any, a: Any, b: Any, **factors: Any) -> Any:
    if a.ndim != 3 or b.ndim != 3 or len(a) != len(b):
        return NotImplemented
    return _added_product((2, 2), addend, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **factors)


@handles("_grouped_mm")
def _grouped_product(a: Any, b: Any, offsets: Any = None, bias: Any = None, dtype: Any = None) -> Any:
    """The offsets end the groups of the rows, the columns or the terms of an operand that is one matrix."""
    if bias is not None:
        raise NotCovered("with a bias")
    if offsets is None:
        return _product((3, 3), a, b, dtype)
    groups = [slice(*bounds) for bounds in itertools.pairwise([0, *offsets.tolist()])]
    if a.ndim == b.ndim:
        return torch.stack([ik.matmul(a[:, group], b[group], dtype=dtype) for group in groups])
    result = a.new_zeros(a.shape[-2], b.shape[-1], dtype=dtype)
    for k, group in enumerate(groups):
        left, right, place = (a[group], b[k], group) if a.ndim == 2 else (a[k], b[:, group], (..., group))
        result[place] = ik.matmul(left, right, dtype=dtype)
    return result


@composes("linalg_qr")
def _qr(a: Any, mode: str = "reduced") -> Any:
    """By Householder's reflections, with LAPACK's signs. Orthogonal initialisation needs it."""
    expect_floats(a)
    rows, count = a.shape[-2], min(a.shape[-2:])
    r, mirrors = a.clone(), []

    def reflect(matrix: Any, normal: Any, factor: Any) -> None:
        matrix -= factor * normal * (normal.mT @ matrix)

    for k in range(min(count, rows - 1)):
        normal = r[..., k:, k : k + 1].clone()
        is_done = (normal[..., 1:, :] == 0).all(-2, keepdim=True)
        length = torch.linalg.vector_norm(normal, dim=-2, keepdim=True).copysign(normal[..., :1, :])
        normal[..., :1, :] += length
        mirrors.append((normal, torch.where(is_done, 0, 1 / (length * normal[..., :1, :]))))
        reflect(r[..., k:, k:], *mirrors[-1])
    count = rows if mode == "complete" else count
    q = torch.eye(rows, count, dtype=a.dtype, device=a.device).expand(*a.shape[:-2], -1, -1).clone()
    for k in reversed(range(len(mirrors))):
        reflect(q[..., k:, :], *mirrors[k])
    return a.new_empty(0) if mode == "r" else q, r[..., :count, :].triu()
