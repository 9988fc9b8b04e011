"""Element-wise functions, fused formulas and random numbers."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

import isokern as ik
from libraries import NUMPY, Library, libraries_on
from measure import Contender, Row, installed, row_of

TOLERANCE = 1e-4
DAYS = 252
DRIFT = 0.0002
VOLATILITY = 0.02

#: A formula takes a namespace of functions, and then its arrays.
Formula = Callable[..., Any]


def uniform(shape: tuple[int, ...], low: float, high: float, dtype: str = "float32", seed: int = 1) -> Any:
    return low + (high - low) * np.random.default_rng(seed).random(shape, dtype=np.dtype(dtype))


def libraries_for(device: str) -> list[Library]:
    """isokern gets the arrays of the first. NumPy has one thread, but meets `cpu` too."""
    return [NUMPY] * (device == "cpu") + libraries_on(device)


def functions_of(library: Library) -> Any:
    """With the special functions, which each library keeps apart; None without those."""
    place = {"numpy": "scipy", "cupy": "cupyx.scipy", "jax.numpy": "jax.scipy"}.get(library.name, "torch")
    if (special := installed(f"{place}.special")) is None:
        return None
    names = ("exp", "log", "sin", "tanh", "sqrt", "sum")
    return SimpleNamespace(
        erf=special.erf, ndtr=special.ndtr, **{name: getattr(library.module, name) for name in names}
    )


def compiled(library: Library, function: Callable[..., Any]) -> tuple[str, Callable[..., Any]]:
    """The library's fastest way with a formula, and its name."""
    if library.name == "torch":
        return "torch.compile", library.module.compile(function, dynamic=False)
    if library.name == "jax.numpy":
        return "jax.jit", installed("jax").jit(function)
    return library.name, function


def function_row(name: str, device: str, function: str, count: int) -> Row | None:
    host = uniform((count,), 0.01 if function == "log" else -4, 4)
    ours = getattr(ik, function)
    contenders: list[Contender] = []
    for library in libraries_for(device):
        x = library.upload(host)
        if not contenders:
            contenders.append(library.contender("isokern", partial(ours, x, device=device)))
        if library.name in ("numpy", "torch") and (functions := functions_of(library)):
            contenders.append(library.contender(library.name, partial(getattr(functions, function), x)))
    return row_of(name, device, ours(host, device="serial"), contenders, TOLERANCE)


def formula_row(name: str, device: str, formula: Formula, inputs: Callable[[], list[Any]]) -> Row | None:
    hosts = inputs()
    ours = ik.fuse(partial(formula, ik))
    contenders: list[Contender] = []
    for library in libraries_for(device):
        arrays = [library.upload(host) for host in hosts]
        if not contenders:
            contenders.append(library.contender("isokern", partial(ours, *arrays, device=device)))
        # JAX has no float64 unless the whole process asks for it.
        is_narrowed = arrays[0].itemsize != hosts[0].itemsize
        if library.name != "cupy" and not is_narrowed and (functions := functions_of(library)):
            peer, work = compiled(library, partial(formula, functions))
            contenders.append(library.contender(peer, partial(work, *arrays)))
    return row_of(name, device, ours(*hosts, device="serial"), contenders, TOLERANCE)


def black_scholes(xp: Any, s: Any, k: Any, t: Any) -> Any:
    d = (xp.log(s / k) + 0.07 * t) / (0.3 * xp.sqrt(t))
    return s * xp.ndtr(d) - k * xp.exp(-0.025 * t) * xp.ndtr(d - 0.3 * xp.sqrt(t))


def options(count: int, dtype: str) -> list[Any]:
    ranges = [(50, 150), (50, 150), (0.1, 2)]
    return [uniform((count,), low, high, dtype, seed) for seed, (low, high) in enumerate(ranges)]


def squared_error(xp: Any, x: Any, y: Any) -> Any:
    return xp.sum((x - y) * (x - y))


def scaled_and_shifted(xp: Any, x: Any, column: Any, row: Any) -> Any:
    return xp.tanh(x * column + row)


def plus_transposed(xp: Any, x: Any, y: Any) -> Any:
    return x + 0.5 * y.T


def weighted_lookup(xp: Any, weight: Any, table: Any, index: Any) -> Any:
    return weight * table[index]


def noise(*shapes: tuple[int, ...]) -> list[Any]:
    return [uniform(shape, -1, 1, seed=seed) for seed, shape in enumerate(shapes)]


def lookups(count: int, entries: int) -> list[Any]:
    return [*noise((count,), (entries,)), np.random.default_rng(1).integers(0, entries, count, np.int32)]


def moments(values: Any) -> Any:
    return np.array([values.mean(dtype=np.float64), values.std(dtype=np.float64)])


def normal_row(name: str, device: str, count: int) -> Row | None:
    ours = partial(ik.random.normal, count, seed=1, dtype="float32")
    contenders: list[Contender] = []
    for library in libraries_for(device):
        if not contenders:
            contenders.append(library.contender("isokern", partial(ours, device=device)))
            contenders[0].to_numpy = np.asarray
        if library.name == "numpy":
            work = partial(np.random.default_rng(1).standard_normal, count, np.float32)
            contenders.append(library.contender("numpy", work))
        if library.name == "torch":
            work = partial(library.module.randn, count, device=device)
            contenders.append(library.contender("torch.randn", work))
    row = row_of(name, device, ours(device="serial"), contenders, 5 / count**0.5, runs_compared=0)
    if row:
        row.statistic = moments
    return row


@ik.fuse
def mean_payoff(path: Any, seed: Any) -> Any:
    def step(day: Any, price: Any) -> Any:
        z = ik.random.normal_at(seed, path * DAYS + day, dtype="float32")
        return price * ik.exp(DRIFT + VOLATILITY * z)

    return ik.sum(ik.maximum(ik.fori_loop(0, DAYS, step, 100.0) - 100, 0)) / path.size


def numpy_payoff(paths: int) -> Any:
    rng = np.random.default_rng(1)
    price = np.full(paths, 100, np.float32)
    for _ in range(DAYS):
        price *= np.exp(DRIFT + VOLATILITY * rng.standard_normal(paths, np.float32))
    return np.maximum(price - 100, 0).mean()


def torch_payoffs(torch: Any, device: str, paths: int) -> dict[str, Callable[[], Any]]:
    """Compiling a loop would unroll it. So one way compiles its step, and one has the days as an axis."""

    def growth(*shape: int) -> Any:
        return torch.exp(DRIFT + VOLATILITY * torch.randn(shape, device=device))

    step = torch.compile(lambda price: price * growth(paths), dynamic=False)

    def by_steps() -> Any:
        price = torch.full((paths,), 100.0, device=device)
        for _ in range(DAYS):
            price = step(price)
        return (price - 100).clamp(min=0).mean()

    at_once = torch.compile(lambda: (100 * growth(DAYS, paths).prod(0) - 100).clamp(min=0).mean())
    return {"torch.compile by steps": by_steps, "torch.compile at once": at_once}


def jax_payoff(device: str, paths: int) -> Callable[[], Any]:
    jax = installed("jax")

    def payoff(key: Any) -> Any:
        def step(day: Any, price: Any) -> Any:
            z = jax.random.normal(jax.random.fold_in(key, day), (paths,))
            return price * jax.numpy.exp(DRIFT + VOLATILITY * z)

        return jax.numpy.maximum(
            jax.lax.fori_loop(0, DAYS, step, jax.numpy.full(paths, 100.0)) - 100, 0
        ).mean()

    return partial(jax.jit(payoff), jax.device_put(jax.random.key(1), jax.devices(device)[0]))


def monte_carlo_row(name: str, device: str, paths: int) -> Row | None:
    host = np.arange(paths)
    contenders: list[Contender] = []
    for library in libraries_for(device):
        if not contenders:
            work = partial(mean_payoff, library.upload(host), 1, device=device)
            contenders.append(library.contender("isokern", work))
        if library.name == "numpy":
            contenders.append(library.contender("numpy", partial(numpy_payoff, paths)))
        if library.name == "torch":
            ways = torch_payoffs(library.module, device, paths)
            contenders += [library.contender(peer, work) for peer, work in ways.items()]
        if library.name == "jax.numpy":
            contenders.append(library.contender("jax.jit", jax_payoff(device, paths)))
    # Payoffs spread by less than twice their mean. On `serial` the GPU's paths would take too long.
    return row_of(name, device, mean_payoff(host, 1, device="cpu"), contenders, 10 / paths**0.5, 0)


def rows(device: str) -> dict[str, Callable[[str], Row | None]]:
    bits = 26 if device == "cuda" else 22
    count, side = 1 << bits, 1 << bits // 2
    found: dict[str, Callable[[str], Row | None]] = {
        f"{function} float32 2^{bits}": partial(function_row, device=device, function=function, count=count)
        for function in ("exp", "log", "sin", "tanh", "erf")
    }
    square = (side, side)
    formulas: dict[str, tuple[Formula, Callable[[], list[Any]]]] = {
        f"Black-Scholes float32 2^{bits}": (black_scholes, partial(options, count, "float32")),
        f"Black-Scholes float64 2^{bits}": (black_scholes, partial(options, count, "float64")),
        f"closing sum 2^{bits}": (squared_error, partial(noise, (count,), (count,))),
        f"broadcast {side}^2": (scaled_and_shifted, partial(noise, square, (side, 1), (side,))),
        f"transposed input {side}^2": (plus_transposed, partial(noise, square, square)),
        f"gather 2^{bits} from 2^16": (weighted_lookup, partial(lookups, count, 1 << 16)),
    }
    for name, (formula, inputs) in formulas.items():
        found[f"fused {name}"] = partial(formula_row, device=device, formula=formula, inputs=inputs)
    found[f"normal float32 2^{bits}"] = partial(normal_row, device=device, count=count)
    power = 7 if device == "cuda" else 5
    found[f"fused Monte Carlo, 10^{power} paths of {DAYS} steps"] = partial(
        monte_carlo_row, device=device, paths=10**power
    )
    return found
