"""Messages over a pipe: a length, then MessagePack."""

from typing import IO, Any, TypeVar

import msgspec

T = TypeVar("T")
_LENGTH_BYTES = 8


def send(pipe: IO[bytes], message: Any) -> None:
    body = msgspec.msgpack.encode(message)
    pipe.write(len(body).to_bytes(_LENGTH_BYTES))
    pipe.write(body)
    pipe.flush()


def receive(pipe: IO[bytes], kind: type[T]) -> T:
    """Raises EOFError if the other end has gone."""
    length = int.from_bytes(pipe.read(_LENGTH_BYTES))
    body = pipe.read(length)
    if not length or len(body) < length:
        raise EOFError
    return msgspec.msgpack.decode(body, type=kind)
