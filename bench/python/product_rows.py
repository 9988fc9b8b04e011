"""Products of matrices and convolutions: large squares, and the layers of GPT-2 and ResNet-18."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import isokern as ik
from libraries import NUMPY, Library, libraries_on
from measure import Contender, Row, row_of

TOLERANCE = {"float32": 1e-4, "float64": 1e-12}
#: In each sequence of a batch.
TOKENS = 128


class Matrices(NamedTuple):
    a: tuple[int, ...]
    b: tuple[int, ...]
    #: Which operands are stored transposed, as a layer's weights are.
    transposed: str = ""
    dtype: str = "float32"


class Layer(NamedTuple):
    channels: int
    side: int
    filters: int
    taps: int
    stride: int


RESNET = [
    Layer(3, 224, 64, 7, 2),
    Layer(64, 56, 64, 3, 1),
    Layer(64, 56, 128, 3, 2),
    Layer(64, 56, 128, 1, 2),
    Layer(128, 28, 128, 3, 1),
    Layer(256, 14, 256, 3, 1),
    Layer(512, 7, 512, 3, 1),
]


def gpt2(batch: int) -> dict[str, Matrices]:
    tokens = batch * TOKENS
    return {
        "projection": Matrices((tokens, 768), (768, 2304), "b"),
        "scores": Matrices((batch, 12, TOKENS, 64), (batch, 12, 64, TOKENS), "b"),
        "attention": Matrices((batch, 12, TOKENS, TOKENS), (batch, 12, TOKENS, 64)),
        "perceptron": Matrices((tokens, 3072), (3072, 768), "b"),
        "gradient": Matrices((3072, tokens), (tokens, 768), "a"),
        "next token": Matrices((batch, 768), (768, 50257), "b"),
    }


def peers_on(device: str) -> list[Library]:
    """NumPy's BLAS uses every core too. No peer may round its operands to TF32."""
    libraries = libraries_on(device, with_jax=False)
    for library in libraries:
        if library.name == "torch":
            library.module.backends.cuda.matmul.allow_tf32 = False
            library.module.backends.cudnn.allow_tf32 = False
            library.module.backends.cudnn.benchmark = True
    return libraries if device == "cuda" else [NUMPY, *libraries]


def operands(library: Library, case: Matrices) -> list[Any]:
    rng = np.random.default_rng(1)
    arrays = []
    for name, shape in (("a", case.a), ("b", case.b)):
        stored = (*shape[:-2], shape[-1], shape[-2]) if name in case.transposed else shape
        array = library.upload(rng.standard_normal(stored, np.dtype(case.dtype)))
        arrays.append(array.swapaxes(-1, -2) if name in case.transposed else array)
    return arrays


def matmul_row(name: str, device: str, case: Matrices) -> Row | None:
    contenders: list[Contender] = []
    for library in peers_on(device):
        arrays = operands(library, case)
        if not contenders:
            contenders.append(library.contender("isokern", partial(ik.matmul, *arrays, device=device)))
        contenders.append(
            library.contender(f"{library.name}.matmul", partial(library.module.matmul, *arrays))
        )
    expected = ik.matmul(*operands(NUMPY, case), device="cpu")
    return row_of(name, device, expected, contenders, TOLERANCE[case.dtype])


def conv2d_row(name: str, device: str, batch: int, layer: Layer) -> Row | None:
    torch = next((library for library in peers_on(device) if library.name == "torch"), None)
    if torch is None:
        return None
    rng = np.random.default_rng(1)
    x = rng.standard_normal((batch, layer.channels, layer.side, layer.side), np.float32)
    w = rng.standard_normal((layer.filters, layer.channels, layer.taps, layer.taps), np.float32)
    options: dict[str, Any] = {"stride": layer.stride, "padding": layer.taps // 2}
    arrays = torch.upload(x), torch.upload(w)
    contenders = [
        torch.contender("isokern", partial(ik.conv2d, *arrays, device=device, **options)),
        torch.contender("torch.conv2d", partial(torch.module.conv2d, *arrays, **options)),
    ]
    return row_of(name, device, ik.conv2d(x, w, device="cpu", **options), contenders, TOLERANCE["float32"])


def matrices_on(device: str) -> dict[str, Matrices]:
    side = 4096 if device == "cuda" else 2048
    cases = {f"{dtype} {side}^3": Matrices((side, side), (side, side), dtype=dtype) for dtype in TOLERANCE}
    cases["one row by 8192^2"] = Matrices((1, 8192), (8192, 8192))
    cases["64 by 2^20 by 64"] = Matrices((64, 1 << 20), (1 << 20, 64), "b")
    return cases | {f"GPT-2 {name}, batch {n}": case for n in (1, 64) for name, case in gpt2(n).items()}


def rows(device: str) -> dict[str, Callable[[str], Row | None]]:
    if device == "serial":
        return {}
    products: dict[str, Callable[[str], Row | None]] = {
        f"matmul {name}": partial(matmul_row, device=device, case=case)
        for name, case in matrices_on(device).items()
    }
    for batch in (1, 64):
        for layer in RESNET:
            name = (
                f"conv2d {layer.taps}^2 of {layer.channels}x{layer.side}^2 to {layer.filters}, batch {batch}"
            )
            products[name] = partial(conv2d_row, device=device, batch=batch, layer=layer)
    return products
