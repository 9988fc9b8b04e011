"""Recurrent layers, step by step. PyTorch's own use another library on each device."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._pinned import PINNED, aten, dropout, linear


def _lstm_step(inputs: Any, recurrent: Any, state: Sequence[Any]) -> tuple[Any, ...]:
    admit, forget, candidate, emit = (inputs + recurrent).chunk(4, -1)
    cell = torch.sigmoid(forget) * state[1] + torch.sigmoid(admit) * torch.tanh(candidate)
    return torch.sigmoid(emit) * torch.tanh(cell), cell


def _gru_step(inputs: Any, recurrent: Any, state: Sequence[Any]) -> tuple[Any, ...]:
    new, old = inputs.chunk(3, -1), recurrent.chunk(3, -1)
    candidate = torch.tanh(new[2] + torch.sigmoid(new[0] + old[0]) * old[2])
    return (candidate + torch.sigmoid(new[1] + old[1]) * (state[0] - candidate),)


_STEPS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "lstm": _lstm_step,
    "gru": _gru_step,
    "rnn_tanh": lambda inputs, recurrent, _: (torch.tanh(inputs + recurrent),),
    "rnn_relu": lambda inputs, recurrent, _: (torch.relu(inputs + recurrent),),
}


def _cell(kind: str, x: Any, state: Any, w_ih: Any, w_hh: Any, b_ih: Any = None, b_hh: Any = None) -> Any:
    state = state if kind == "lstm" else [state]
    state = _STEPS[kind](linear(x, w_ih, b_ih), linear(state[0], w_hh, b_hh), state)
    return state if kind == "lstm" else state[0]


def _through_time(
    kind: str,
    x: Any,
    counts: Sequence[int],
    state: Sequence[Any],
    weights: Sequence[Any],
    has_biases: bool,
    order: int,
) -> tuple[Any, Sequence[Any]]:
    """``x`` has the rows of all steps, and ``counts`` tells how many of the sequences each step has."""
    b_ih, b_hh = weights[2:4] if has_biases else (None, None)
    outputs = []
    for inputs in linear(x, weights[0], b_ih).split(counts)[::order]:
        is_whole = len(inputs) == len(state[0])
        own = state if is_whole else [each[: len(inputs)] for each in state]
        own = _STEPS[kind](inputs, linear(own[0], weights[1], b_hh), own)
        # An odd one is the projection.
        own = (linear(own[0], weights[-1]), *own[1:]) if len(weights) % 2 else own
        outputs.append(own[0])
        state = (
            own
            if is_whole
            else [torch.cat([new, old[len(new) :]]) for new, old in zip(own, state, strict=True)]
        )
    return torch.cat(outputs[::order]), state


def _packed(
    kind: str,
    x: Any,
    counts: Any,
    initial: Any,
    weights: Sequence[Any],
    has_biases: bool,
    layers: int,
    rate: float,
    train: bool,
    bidirectional: bool,
) -> tuple[Any, ...]:
    initial, directions = initial if kind == "lstm" else [initial], 1 + bidirectional
    share, counts, finals = len(weights) // (layers * directions), counts.tolist(), []
    for layer in range(layers):
        x = dropout(x, rate, train and layer > 0)
        passes = [
            _through_time(
                kind,
                x,
                counts,
                [each[k] for each in initial],
                weights[k * share : (k + 1) * share],
                has_biases,
                -1 if k % directions else 1,
            )
            for k in range(layer * directions, (layer + 1) * directions)
        ]
        x = torch.cat([outputs for outputs, _ in passes], -1)
        finals += [state for _, state in passes]
    return x, *map(torch.stack, zip(*finals, strict=True))


def _padded(kind: str, x: Any, *arguments: Any) -> tuple[Any, ...]:
    *arguments_of_packed, batch_first = arguments
    x = x.transpose(0, 1) if batch_first else x
    counts = torch.full(x.shape[:1], x.shape[1], device="cpu")
    rows, *finals = _packed(kind, x.flatten(0, 1), counts, *arguments_of_packed)
    outputs = rows.unflatten(0, x.shape[:2])
    return outputs.transpose(0, 1) if batch_first else outputs, *finals


for _kind in _STEPS:
    PINNED[getattr(aten, _kind).input] = functools.partial(_padded, _kind)
    PINNED[getattr(aten, _kind).data] = functools.partial(_packed, _kind)
    PINNED[getattr(aten, f"{_kind}_cell").default] = functools.partial(_cell, _kind)
