"""So that many browsers asking for one thing cost no more than one, and hold up no others."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any
from weakref import WeakValueDictionary


class KeyedLocks:
    """A lock for each key, which lasts while anyone holds or waits for it."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._guard = threading.Lock()

    def __getitem__(self, key: Hashable) -> threading.Lock:
        with self._guard:
            return self._locks.setdefault(key, threading.Lock())


class Recent:
    """The values last used, up to a total size. The newest stays, whatever its size."""

    def __init__(self, capacity_bytes: int) -> None:
        self._room = capacity_bytes
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._loading = KeyedLocks()
        self._guard = threading.Lock()

    def get(self, key: Hashable, load: Callable[[], tuple[Any, int]]) -> Any:
        """`load` gives a value and its size in bytes."""
        with self._loading[key]:
            with self._guard:
                if key in self._entries:
                    self._entries.move_to_end(key)
                    return self._entries[key][0]
            value, size = load()
            with self._guard:
                self._room -= size
                while self._room < 0 and self._entries:
                    self._room += self._entries.popitem(last=False)[1][1]
                self._entries[key] = value, size
            return value
