"""Saved protocols, channel choices and score settings, and the links that open them."""

import hashlib
from contextlib import suppress
from itertools import chain, count
from urllib.parse import urlencode

import msgspec

from backend.errors import InputError
from backend.information.scores import ScoreSettings
from backend.models.choice import ChannelChoice
from backend.protocols.library import LIBRARY, library_protocol
from backend.protocols.protocol import Protocol
from backend.protocols.timeline import play
from backend.records import Record, from_json, to_json
from tasks.documents import PROTOCOLS
from tasks.service import documents

DESIGNER_ROUTE = "/designer"
_CHANNELS = "channels"
_SETTINGS = "score settings"
_LONGEST_NAME = 120


class NameTaken(InputError):
    """Saving would replace a different protocol."""


def saved_names() -> list[str]:
    """Newest first."""
    return [document.name for document in documents().list(PROTOCOLS)]


def saved_protocol(name: str) -> Protocol:
    return documents().load(PROTOCOLS, name, Protocol)


def named_protocol(name: str) -> Protocol:
    """A library or a saved protocol. No saved protocol has a library name."""
    return library_protocol(name) if name.lower() in LIBRARY else saved_protocol(name)


def save_protocol(protocol: Protocol, *, replace: bool = False) -> None:
    """Save under the protocol's own name. Raises NameTaken unless told to replace another."""
    name = protocol.name
    if not name.strip() or len(name) > _LONGEST_NAME:
        raise InputError(f"A protocol needs a name of 1 to {_LONGEST_NAME} characters.")
    if name.lower() in LIBRARY:
        raise InputError(f"'{name}' is the name of a library protocol. Choose another name.")
    play(protocol)
    is_taken = not replace and documents().exists(PROTOCOLS, name)
    if is_taken and not is_stored(protocol):
        raise NameTaken(f"A different protocol is already saved as '{name}'.")
    documents().save(PROTOCOLS, name, protocol)


def save_under_a_free_name(protocol: Protocol, file_name: str) -> str:
    """An imported protocol's own name if that is free; or else its file's, numbered if need be."""
    names = chain([protocol.name, file_name], (f"{file_name} ({n})" for n in count(2)))
    while True:
        name = next(name for name in names if name.lower() not in LIBRARY)
        with suppress(NameTaken):
            save_protocol(msgspec.structs.replace(protocol, name=name))
            return name


def is_stored(protocol: Protocol) -> bool:
    """Whether its name still finds it. It may have been changed or deleted since a run used it."""
    try:
        return _as_read_back(named_protocol(protocol.name)) == _as_read_back(protocol)
    except InputError:
        return False


def _as_read_back(protocol: Protocol) -> bytes:
    """Storing turns a duration of 81 into 81.0, which is other JSON for the same protocol."""
    return to_json(from_json(to_json(protocol), Protocol))


def save_channel(channel: ChannelChoice) -> str:
    return save_by_content(_CHANNELS, channel)


def saved_channel(key: str) -> ChannelChoice:
    return documents().load(_CHANNELS, key, ChannelChoice)


def save_settings(settings: ScoreSettings) -> str:
    return save_by_content(_SETTINGS, settings)


def saved_settings(key: str) -> ScoreSettings:
    return documents().load(_SETTINGS, key, ScoreSettings)


def save_by_content(collection: str, record: Record, label: str = "") -> str:
    """The key is made from the content, so what a link opens never changes. A label follows it."""
    content = to_json(record)
    key = hashlib.sha256(content).hexdigest()[:16] + (label and f" {label}")
    if not documents().exists(collection, key):
        documents().save(collection, key, msgspec.Raw(content))
    return key


def designer_link(protocol_name: str | None = None, channel: ChannelChoice | None = None) -> str:
    """The address that opens a library or saved protocol, a channel with its prior, or both."""
    query = {"protocol": protocol_name, "channel": channel and save_channel(channel)}
    given = urlencode({key: value for key, value in query.items() if value})
    return f"{DESIGNER_ROUTE}?{given}" if given else DESIGNER_ROUTE
