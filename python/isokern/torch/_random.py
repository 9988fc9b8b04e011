"""Random numbers from :mod:`isokern.random`.

Each operation takes one seed from PyTorch's generator for the CPU, whatever its device. So ``manual_seed``,
saved states, checkpointing and the workers of a DataLoader keep their meaning.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

import isokern as ik

from ._kernels import compute, each_element, expect_floats, like, wide
from ._ordering import _topk
from ._table import HANDLERS, NotCovered, handles

# A generator for CUDA counts in fours.
_OFFSET_STEP = 4


@functools.lru_cache(maxsize=64)
def _twin_of(seed: int) -> list[Any]:
    """A generator for the CPU, and how many seeds it has given."""
    return [torch.Generator("cpu").manual_seed(seed), 0]


def _drawn_by(generator: Any, count: int = 1) -> int:
    return int(torch.empty(count, dtype=torch.int64, device="cpu").random_(generator=generator)[-1])


def _next_seed(beside: Any, generator: Any) -> int:
    if beside.is_cuda and torch.cuda.is_current_stream_capturing():
        raise NotCovered("in a CUDA graph, whose replays would repeat its numbers")
    if generator is None or generator.device.type == "cpu":
        return _drawn_by(generator)
    # It gives what a generator for the CPU with its seed would.
    twin, place = _twin_of(generator.initial_seed()), generator.get_offset() // _OFFSET_STEP
    if twin[1] > place:
        twin[:] = twin[0].manual_seed(generator.initial_seed()), 0
    seed = _drawn_by(twin[0], place + 1 - twin[1])
    twin[1] = place + 1
    generator.set_offset((place + 1) * _OFFSET_STEP)
    return seed


def _uniform(x: Any, seed: Any) -> Any:
    return ik.random.uniform(x.shape, seed=seed, dtype="float64" if x._dtype_name == "float64" else "float32")


def _normal(x: Any, seed: Any, mean: Any = 0.0, std: Any = 1.0) -> Any:
    return mean + std * ik.random.normal(x.shape, seed=seed, dtype=wide(x).dtype)


def _between(x: Any, seed: Any, low: Any = 0.0, high: Any = 1.0) -> Any:
    """Rounding must not reach the upper bound."""
    values = like(low + (high - low) * _uniform(x, seed), x)
    return ik.where(values == high, low, values)


def _exponential(x: Any, seed: Any, rate: Any = 1.0) -> Any:
    """Never 0."""
    return -ik.log1p(-ik.maximum(_uniform(x, seed), 2.0**-64)) / rate


def _integers(x: Any, seed: Any, low: Any, high: Any) -> Any:
    return ik.random.integers(x.shape, low, high, endpoint=True, seed=seed)


#: Each takes the tensor, a seed, and the operation's parameters.
_DISTRIBUTIONS: dict[str, Callable[..., Any]] = {
    "bernoulli_": lambda x, seed, p=0.5: _uniform(x, seed) < p,
    "cauchy_": lambda x, seed, median=0.0, sigma=1.0: (
        median + sigma * ik.tan(math.pi * (_uniform(x, seed) - 0.5))
    ),
    "exponential_": _exponential,
    "geometric_": lambda x, seed, p: ik.maximum(ik.ceil(_exponential(x, seed, -ik.log1p(-p))), 1),
    "log_normal_": lambda x, seed, mean=1.0, std=2.0: ik.exp(_normal(x, seed, mean, std)),
    "normal_": _normal,
    "uniform_": _between,
}


def _of_dtype(formula: Callable[..., Any], x: Any, *arguments: Any) -> Any:
    return like(formula(x, *arguments), x)


def _drawn(formula: Callable[..., Any], x: Any, *parameters: Any, generator: Any = None) -> Any:
    """A new tensor like ``x``."""
    if x.is_complex():
        raise NotCovered("of complex numbers")
    return compute(_of_dtype, formula, x, _next_seed(x, generator), *parameters)


def _fill(name: str, x: Any, *parameters: Any, generator: Any = None) -> Any:
    if not any(isinstance(each, torch.Tensor) for each in parameters):
        # PyTorch checks the parameters, and has no element to draw for.
        getattr(x.new_empty(0, device="cpu"), name)(*parameters)
    return x.copy_(_drawn(_DISTRIBUTIONS[name], x, *parameters, generator=generator))


HANDLERS.update({name: functools.partial(_fill, name) for name in _DISTRIBUTIONS})


@handles("random_")
def _random_(x: Any, *bounds: int | None, generator: Any = None) -> Any:
    if x.is_floating_point():
        most = int(2 / torch.finfo(x.dtype).eps)
    else:
        most = 1 if x.dtype == torch.bool else torch.iinfo(x.dtype).max
    low, end = (0, None, *bounds)[-2:] if len(bounds) != 1 else (0, bounds[0])
    x.new_empty(0, device="cpu").random_(low, end)
    return x.copy_(_drawn(_integers, x, low, most if end is None else end - 1, generator=generator))


def _made(
    fill: Callable[..., Any], size: Sequence[int], *parameters: Any, generator: Any = None, **options: Any
) -> Any:
    return fill(torch.empty(size, **options), *parameters, generator=generator)


def _made_like(
    fill: Callable[..., Any], x: Any, *parameters: Any, generator: Any = None, **options: Any
) -> Any:
    return fill(torch.empty_like(x, **options), *parameters, generator=generator)


for _name, _filler in (("rand", HANDLERS["uniform_"]), ("randn", HANDLERS["normal_"])):
    HANDLERS[_name] = functools.partial(_made, _filler)
    HANDLERS[f"{_name}_like"] = functools.partial(_made_like, _filler)


@handles("randint")
def _randint(*arguments: Any, dtype: Any = None, **options: Any) -> Any:
    return _made(_random_, arguments[-1], *arguments[:-1], dtype=dtype or torch.int64, **options)


@handles("randint_like")
def _randint_like(x: Any, *bounds: Any, **options: Any) -> Any:
    return _made_like(_random_, x, *map(int, bounds), **options)


@handles("randperm")
def _randperm(n: int, *, generator: Any = None, dtype: Any = None, **options: Any) -> Any:
    order = torch.empty(n, dtype=torch.int64, **options)
    return ik.random.permutation(n, seed=_next_seed(order, generator), out=order).to(dtype or torch.int64)


@handles("bernoulli")
def _bernoulli(x: Any, p: Any = None, *, generator: Any = None) -> Any:
    if p is None:
        torch._assert_async(((x >= 0) & (x <= 1)).all(), "bernoulli expects probabilities from 0 to 1")
    return _fill("bernoulli_", torch.empty_like(x), x if p is None else p, generator=generator)


@handles("normal")
def _normal_around(
    mean: Any, std: Any = 1.0, size: Any = None, *, generator: Any = None, **options: Any
) -> Any:
    if size is not None:
        return _made(HANDLERS["normal_"], size, mean, std, generator=generator, **options)
    tensors = torch.broadcast_tensors(*(each for each in (mean, std) if isinstance(each, torch.Tensor)))
    torch._assert_async(torch.as_tensor(std >= 0).all(), "normal expects all elements of std >= 0.0")
    return _drawn(_normal, tensors[0], mean, std, generator=generator)


def _dropped(x: Any, seed: Any, p: Any, scale: Any) -> Any:
    is_kept = ik.random.uniform(x.shape, seed=seed, dtype="float32") >= p
    return like(_masked(wide(x), like(is_kept, wide(x)), scale), x), is_kept


def _masked(x: Any, mask: Any, scale: Any) -> Any:
    return x * mask * scale


@handles("native_dropout")
def _dropout(x: Any, p: float, train: bool | None) -> Any:
    if train is False:
        return NotImplemented
    expect_floats(x)
    y, mask = compute(_dropped, x, _next_seed(x, None), p, 1 / (1 - p) if p < 1 else 0.0)
    return y if x.is_contiguous() else torch.empty_like(x).copy_(y), mask


@handles("native_dropout_backward")
def _dropout_backward(g: Any, mask: Any, scale: float) -> Any:
    return each_element(_masked, g.dtype, g, mask, scale)


def _race(weights: Any, seed: Any) -> Any:
    """The categories in the order of these keys are a draw without replacement."""
    return wide(weights) / _exponential(wide(weights), seed)


def _below_total(totals: Any, seed: Any, count: Any) -> Any:
    return ik.random.uniform((*totals.shape[:-1], count), seed=seed) * totals[..., -1:]


@handles("multinomial")
def _multinomial(weights: Any, count: int, replacement: bool = False, *, generator: Any = None) -> Any:
    if not (
        weights.is_floating_point()
        and weights.ndim in (1, 2)
        and weights.numel()
        and count > 0
        and (replacement or count <= weights.shape[-1])
    ):
        return NotImplemented
    is_valid = ((weights >= 0) & (weights < math.inf)).all() & (weights > 0).any(-1).all()
    torch._assert_async(
        is_valid, "probability tensor contains either `inf`, `nan` or element < 0, or sums to 0"
    )
    seed = _next_seed(weights, generator)
    if not replacement or count == 1:
        return _topk(compute(_race, weights, seed), count)[1]
    totals = ik.scan(weights, dtype="float64")
    return torch.searchsorted(totals, compute(_below_total, totals, seed, count), right=True)
