"""The registered operations, each in a module of its name. `make format` writes this list."""

from .trapezoid import trapezoid

__all__ = [
    "trapezoid",
]
