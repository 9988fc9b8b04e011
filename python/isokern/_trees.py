"""Takes nested tuples, lists and dicts apart, and puts them together again."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

#: Stands for a leaf.
LEAF = None
#: Opens a value that is part of the structure.
_KEPT = "kept"


def flatten(tree: Any, leaves: list[Any], is_leaf: Callable[[Any], bool] | None = None) -> Hashable:
    """Appends the leaves and returns the structure. Without ``is_leaf``, all but containers are leaves."""
    if is_leaf is not None and is_leaf(tree):
        leaves.append(tree)
        return LEAF
    if isinstance(tree, dict):
        return dict, tuple((key, flatten(item, leaves, is_leaf)) for key, item in tree.items())
    if isinstance(tree, (tuple, list)):
        return type(tree), tuple(flatten(item, leaves, is_leaf) for item in tree)
    if is_leaf is not None or tree is None:
        return kept(tree)
    leaves.append(tree)
    return LEAF


def kept(value: Any) -> Hashable:
    """The structure of a value that is no leaf."""
    return _KEPT, value


def leaves_of(tree: Any) -> list[Any]:
    leaves: list[Any] = []
    flatten(tree, leaves)
    return leaves


def arranged_as(structure: Any, tree: Any) -> Any:
    """The tree with the structure's order of keys and kinds of sequence, as far as it fits."""
    if structure is LEAF or structure[0] is _KEPT:
        return tree
    kind, parts = structure
    if kind is dict and isinstance(tree, dict) and tree.keys() == dict(parts).keys():
        return {key: arranged_as(part, tree[key]) for key, part in parts}
    if kind in (tuple, list) and isinstance(tree, (tuple, list)) and len(tree) == len(parts):
        return kind(map(arranged_as, parts, tree))
    return tree


def rebuilt(structure: Any, leaves: Iterable[Any]) -> Any:
    return _rebuilt(structure, iter(leaves))


def _rebuilt(structure: Any, leaves: Iterator[Any]) -> Any:
    if structure is LEAF:
        return next(leaves)
    kind, parts = structure
    if kind is _KEPT:
        return parts
    if kind is dict:
        return {key: _rebuilt(part, leaves) for key, part in parts}
    items = [_rebuilt(part, leaves) for part in parts]
    return kind(*items) if hasattr(kind, "_fields") else kind(items)
