"""JAX sorts the keys of a dict whenever it rebuilds a tree. A module that loops over one would then be another law."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import jax

Orders = tuple[tuple[Any, ...], ...]


def _is_dict(node: Any) -> bool:
    return type(node) in (dict, defaultdict)


def _dicts(tree: Any) -> Iterator[dict[Any, Any]]:
    """In the order in which JAX meets them, which does not depend on the order of their keys."""
    for node in filter(_is_dict, jax.tree.leaves(tree, is_leaf=_is_dict)):
        yield node
        yield from _dicts([node[key] for key in sorted(node)])


def key_orders(tree: Any) -> Orders:
    return tuple(map(tuple, _dicts(tree)))


def in_order(tree: Any, orders: Orders) -> Any:
    """A copy of the tree, whose dicts have their keys in these `key_orders`. A dict with other keys stays sorted."""
    tree = jax.tree.map(lambda leaf: leaf, tree)
    for node, keys in zip(_dicts(tree), orders):
        if node.keys() == set(keys):
            node.update({key: node.pop(key) for key in keys})
    return tree


def restored(tree: Any, original: Any) -> Orders:
    """The tree's `key_orders`, with those of the `original` wherever JAX may have sorted them."""
    return tuple(
        first if list(keys) == sorted(keys) else keys for keys, first in zip(key_orders(tree), key_orders(original))
    )
