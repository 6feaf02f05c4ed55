"""ionsight's own JSON, which holds any protocol exactly."""

from typing import Literal

import msgspec

from backend.errors import InputError
from backend.protocols.formats.draft import Draft
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import Timeline
from backend.records import Record, from_json, to_json
from backend.tables import Answers

_VERSION = 1


class _Stamp(msgspec.Struct):
    """Left undecoded: in another program's JSON these may hold anything, of any size."""

    format: msgspec.Raw = msgspec.Raw()
    version: msgspec.Raw = msgspec.Raw(b"null")


class _Document(Record, frozen=True):
    format: Literal["ionsight-protocol"]
    version: int
    protocol: Protocol


def read_native(_name: str, file_name: str, data: bytes, _answers: Answers) -> Protocol:
    stamp = from_json(data, _Stamp)
    if stamp.format != msgspec.Raw(b'"ionsight-protocol"'):
        raise InputError(f"{file_name} is neither an ionsight protocol nor a Nanion export.")
    version = bytes(stamp.version)[:20].decode(errors="replace")
    if version != str(_VERSION):
        raise InputError(
            f"{file_name} is in version {version} of the protocol format, "
            f"and this ionsight reads version {_VERSION}."
        )
    return from_json(data, _Document).protocol


def write_native(protocol: Protocol, _timeline: Timeline, _interval_ms: float) -> Draft:
    document = _Document("ionsight-protocol", _VERSION, protocol)
    return Draft([msgspec.json.format(to_json(document), indent=2), b"\n"])
