"""The latest data and fits, by key. R holds only keys and plain data, and rebuilds what is gone."""

from collections import OrderedDict
from typing import Any
from uuid import uuid4

ALWAYS_KEPT = 2
MOST_KEPT = 32
MOST_ROWS = 1_000_000

_objects: OrderedDict[str, tuple[Any, int]] = OrderedDict()
_pinned: set[str] = set()


def keep(value: Any, n_rows: int, key: str | None = None) -> str:
    key = key or uuid4().hex
    _objects[key] = (value, n_rows)
    for oldest in [one for one in list(_objects)[:-ALWAYS_KEPT] if one not in _pinned]:
        if len(_objects) > MOST_KEPT or sum(size for _, size in _objects.values()) > MOST_ROWS:
            del _objects[oldest]
    return key


def pin(keys: list[str]) -> None:
    """Keep these whatever their number and size, until the next call."""
    _pinned.clear()
    _pinned.update(keys)


def holds(key: str) -> bool:
    return key in _objects


def fetch(key: str) -> Any:
    _objects.move_to_end(key)
    return _objects[key][0]


def clear() -> None:
    _objects.clear()
