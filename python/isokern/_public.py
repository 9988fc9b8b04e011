"""Gives classes the names under which users know them."""

from typing import Any


def publish(namespace: dict[str, Any]) -> None:
    """A pickle names its class's module, so that must be a public one, which never moves."""
    for name in namespace["__all__"]:
        if isinstance(namespace[name], type):
            namespace[name].__module__ = namespace["__name__"]
