"""Whole PyTorch programs under same_bits, beside the same programs without it."""

import contextlib
import copy
import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from libraries import libraries_on
from measure import Row, installed, row_of

TOLERANCE = 1e-3
# Each draws its own dropout, so their losses differ by more than rounding.
TRAINING_TOLERANCE = 1e-2


def task(torch: Any, name: str, device: str, batch: int) -> tuple[Any, Any, Any]:
    """The model, its input and the targets."""
    models = importlib.import_module("models")
    torch.manual_seed(0)
    if name == "GPT-2":
        tokens = torch.randint(models.VOCABULARY, (batch, models.CONTEXT + 1), device=device)
        return models.Gpt2().to(device), tokens[:, :-1], tokens[:, 1:].flatten()
    return (
        models.resnet18().to(device),
        torch.randn(batch, 3, 224, 224, device=device),
        torch.randint(1000, (batch,), device=device),
    )


def program(
    torch: Any, model: Any, inputs: Any, targets: Any, trains: bool, block: Callable[[], Any]
) -> Callable[[], Any]:
    # At a rate of 0 each step does all of its work, and gives the same loss.
    optimizer = torch.optim.AdamW(model.train(trains).parameters(), lr=0)

    def step() -> Any:
        with block(), torch.set_grad_enabled(trains):
            if not trains:
                return model(inputs)[-8:]
            loss = torch.nn.functional.cross_entropy(model(inputs), targets)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            return loss.detach()

    return step


def model_row(name: str, device: str, model_name: str, batch: int, trains: bool) -> Row | None:
    library = next((each for each in libraries_on(device, with_jax=False) if each.name == "torch"), None)
    if library is None:
        return None
    torch = library.module
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    model, *data = task(torch, model_name, device, batch)
    blocks: dict[str, Any] = {
        "isokern": partial(installed("isokern.torch").same_bits, 0),
        "torch": contextlib.nullcontext,
    }
    contenders = [
        library.contender(who, program(torch, copy.deepcopy(model), data[0], data[1], trains, block))
        for who, block in blocks.items()
    ]
    expected = np.asarray(library.to_numpy(contenders[0].run()))
    return row_of(
        name, device, expected, contenders, TRAINING_TOLERANCE if trains else TOLERANCE, runs_compared=2
    )


def rows(device: str) -> dict[str, Callable[[str], Row | None]]:
    batches = {"GPT-2": 16, "ResNet-18": 256} if device == "cuda" else {"GPT-2": 1, "ResNet-18": 32}
    return {
        f"same_bits {model} {'training step' if trains else 'inference'}, batch of {batch}": partial(
            model_row, device=device, model_name=model, batch=batch, trains=trains
        )
        for model, batch in batches.items()
        for trains in (True, False)
    }
