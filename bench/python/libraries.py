"""The array libraries that are installed, behind one interface."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from measure import Contender, installed


@dataclass
class Library:
    name: str
    #: Has `cumsum` and `sum`.
    module: Any
    upload: Callable[[Any], Any]
    to_numpy: Callable[[Any], Any] = np.asarray
    #: Blocks until a result is there.
    wait: Callable[[Any], object] | None = None

    def contender(self, name: str, work: Callable[[], Any]) -> Contender:
        wait = self.wait
        if wait is None:
            return Contender(name, work, self.to_numpy)

        def run() -> Any:
            result = work()
            wait(result)
            return result

        return Contender(name, run, self.to_numpy)


NUMPY = Library("numpy", np, np.asarray)


def libraries_on(device: str, with_jax: bool = True) -> list[Library]:
    """`serial` meets NumPy, which uses one thread, and `cpu` those that use all."""
    if device == "serial":
        return [NUMPY]
    found = []
    on_gpu = device == "cuda"
    if (torch := installed("torch")) and (not on_gpu or torch.cuda.is_available()):
        found.append(
            Library(
                "torch",
                torch,
                lambda array: torch.from_numpy(array).to(device),
                lambda tensor: tensor.cpu().numpy(),
                (lambda _: torch.cuda.synchronize()) if on_gpu else None,
            )
        )
    if on_gpu and (cupy := installed("cupy")):
        found.append(
            Library("cupy", cupy, cupy.asarray, cupy.asnumpy, lambda _: cupy.cuda.runtime.deviceSynchronize())
        )
    if with_jax and (jax := installed("jax")) and (not on_gpu or jax.default_backend() == "gpu"):
        place = jax.devices(device)[0]
        found.append(
            Library(
                "jax.numpy",
                jax.numpy,
                lambda array: jax.device_put(array, place),
                wait=lambda result: result.block_until_ready(),
            )
        )
    return found
