"""A module for each registered operation, with the function of its name. `make format` writes this list."""

from .trapezoid import trapezoid

__all__ = [
    "trapezoid",
]
