"""Products of matrices and vectors."""

import functools
from typing import Any

import isokern as ik

from ._kernels import each_element, working
from ._table import HANDLERS, handles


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
