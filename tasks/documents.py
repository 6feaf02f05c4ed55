"""Named records that users keep, by collection: saved protocols, uploads."""

import time
from typing import Any, TypeVar

from backend.errors import InputError
from backend.records import Record, from_json, to_json
from tasks.owner import current_owner
from tasks.store import Store

PROTOCOLS = "protocols"  # the collection that the Runs page lists

T = TypeVar("T")


class Document(Record, frozen=True):
    name: str
    owner: str
    saved: float  # seconds since 1970


class Documents:
    def __init__(self, store: Store) -> None:
        self._store = store

    def save(self, collection: str, name: str, record: Any) -> None:
        """Store a record, in place of any other of that name."""
        label = Document(name, current_owner.get(), time.time())
        key = _label_key(collection, name)
        self._store.write({key: to_json(label), _body_key(key): to_json(record)}, tag=key)

    def exists(self, collection: str, name: str) -> bool:
        return self._store.read(_label_key(collection, name)) is not None

    def load(self, collection: str, name: str, kind: type[T]) -> T:
        body = self._store.read(_body_key(_label_key(collection, name)))
        if body is None:
            raise InputError(f"'{name}' is not among the saved {collection}; it may be deleted.")
        return from_json(body, kind)

    def delete(self, collection: str, name: str) -> None:
        self._store.delete(_label_key(collection, name))

    def list(self, collection: str) -> list[Document]:
        """Newest first."""
        labels = map(self._store.read, self._store.keys(_label_key(collection, "")))
        found = [from_json(label, Document) for label in labels if label]
        return sorted(found, key=lambda document: -document.saved)


def _label_key(collection: str, name: str) -> str:
    return f"document/{collection}/{name}"


def _body_key(label_key: str) -> str:
    return f"record/{label_key}"
