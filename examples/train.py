"""Trains two ordinary PyTorch models, with the same bits on one thread, on all, and on a GPU."""

import argparse
import contextlib
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

import isokern as ik
from isokern.torch import digest, same_bits

SIDE, BINS, CLIPS = 24, 4, 128
DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1))
TOKENS, LENGTH, WIDTH = 16, 12, 48
BATCH = 32


@ik.fuse
def moving_disc(x: Any, y: Any, across: Any, down: Any) -> Any:
    frame, row, column = ik.arange(6)[:, None, None], ik.arange(SIDE)[:, None], ik.arange(SIDE)
    distance = ik.hypot(column - x - across * frame, row - y - down * frame)
    return (0.15 + 0.7 * ik.expit(2 * (4 - distance))).astype("float32")


def event_clips() -> tuple[Any, Any]:
    """Voxel grids of a disc that moves in one of four directions."""
    grids = []
    for clip, (x, y) in enumerate(ik.random.uniform((CLIPS, 2), low=7, high=SIDE - 7)):
        events = ik.events.simulate(moving_disc(x, y, *DIRECTIONS[clip % 4]), np.arange(6) * 4000, seed=clip)
        grids.append(ik.events.voxel_grid(events, bins=BINS))
    return torch.from_numpy(np.stack(grids)), torch.arange(CLIPS) % 4


def convolutional_network() -> Any:
    return nn.Sequential(
        nn.Conv2d(BINS, 16, 3, padding=1),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, stride=2, padding=1),
        nn.GELU(),
        nn.AdaptiveAvgPool2d(2),
        nn.Flatten(),
        nn.Dropout(0.2),
        nn.Linear(128, 4),
    )


def sequences() -> tuple[Any, Any]:
    """Random tokens, and the same in ascending order."""
    tokens = torch.randint(TOKENS, (4096, LENGTH))
    return tokens, tokens.sort().values


class Transformer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(TOKENS, WIDTH)
        self.places = nn.Parameter(torch.randn(LENGTH, WIDTH))
        layer = nn.TransformerEncoderLayer(
            WIDTH, 4, 2 * WIDTH, dropout=0.1, activation="gelu", batch_first=True
        )
        self.layers = nn.TransformerEncoder(layer, 2)
        self.head = nn.Linear(WIDTH, TOKENS)

    def forward(self, tokens: Any) -> Any:
        return self.head(self.layers(self.tokens(tokens) + self.places)).transpose(1, 2)


def train(
    make_model: Callable[[], Any], make_data: Callable[[], Any], device: str, steps: int
) -> tuple[Any, list[float]]:
    inputs, targets = (each.to(device) for each in make_data())
    model = make_model().to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    losses = []
    for _ in range(steps):
        batch = torch.randint(len(inputs), (BATCH,), device=device)
        loss = nn.functional.cross_entropy(model(inputs[batch]), targets[batch])
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        losses.append(loss.item())
    return model, losses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200)
    steps = parser.parse_args().steps
    threads = torch.get_num_threads()
    places = [("cpu", 1), ("cpu", threads), *[("cuda", threads)] * torch.cuda.is_available()]
    for name, *task in (("events", convolutional_network, event_clips), ("sorting", Transformer, sequences)):
        for device, count, is_ours in [*((*place, True) for place in places), (*places[-1], False)]:
            torch.set_num_threads(count)
            torch.manual_seed(0)
            started = time.perf_counter()
            with same_bits(seed=0) if is_ours else contextlib.nullcontext():
                model, losses = train(task[0], task[1], device, steps)
            seconds = time.perf_counter() - started
            who, where = (
                "same_bits" if is_ours else "PyTorch",
                device if device == "cuda" else f"cpu x {count}",
            )
            fall = f"loss {losses[0]:.3f} to {np.mean(losses[-10:]):.3f}"
            print(f"{name:8} {who:9} {where:8} {digest(model)}  {fall}  {seconds:5.1f} s")


if __name__ == "__main__":
    main()
