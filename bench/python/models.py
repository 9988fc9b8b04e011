"""GPT-2 and ResNet-18 in plain PyTorch."""

from typing import Any

import torch
from torch import nn

VOCABULARY, CONTEXT, WIDTH, HEADS, LAYERS = 50257, 1024, 768, 12, 12


class AttentionBlock(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.mix = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Dropout(0.1))
        self.feed = nn.Sequential(
            nn.LayerNorm(WIDTH),
            nn.Linear(WIDTH, 4 * WIDTH),
            nn.GELU("tanh"),
            nn.Linear(4 * WIDTH, WIDTH),
            nn.Dropout(0.1),
        )

    def forward(self, x: Any) -> Any:
        heads = (each.unflatten(-1, (HEADS, -1)).transpose(1, 2) for each in self.project(x).chunk(3, -1))
        attended = nn.functional.scaled_dot_product_attention(
            *heads, dropout_p=0.1 * self.training, is_causal=True
        )
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.feed(x)


class Gpt2(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.places = (
            nn.Parameter(0.02 * torch.randn(rows, WIDTH)) for rows in (VOCABULARY, CONTEXT)
        )
        self.layers = nn.Sequential(
            nn.Dropout(0.1), *(AttentionBlock() for _ in range(LAYERS)), nn.LayerNorm(WIDTH)
        )

    def forward(self, tokens: Any) -> Any:
        x = nn.functional.embedding(tokens, self.tokens) + self.places[: tokens.shape[1]]
        return nn.functional.linear(self.layers(x), self.tokens).flatten(0, 1)


def _normalised(channels: int, filters: int, taps: int, stride: int) -> list[Any]:
    return [nn.Conv2d(channels, filters, taps, stride, taps // 2, bias=False), nn.BatchNorm2d(filters)]


class ResidualBlock(nn.Module):  # type: ignore[misc]
    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        stride = filters // channels
        self.path = nn.Sequential(
            *_normalised(channels, filters, 3, stride), nn.ReLU(True), *_normalised(filters, filters, 3, 1)
        )
        self.shortcut = nn.Sequential(*(_normalised(channels, filters, 1, stride) if stride > 1 else ()))

    def forward(self, x: Any) -> Any:
        return self.path(x).add_(self.shortcut(x)).relu_()


def resnet18() -> Any:
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    return nn.Sequential(
        *_normalised(3, 64, 7, 2),
        nn.ReLU(True),
        nn.MaxPool2d(3, 2, 1),
        *map(ResidualBlock, widths, widths[1:]),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(512, 1000),
    )
