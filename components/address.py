"""Keep a page's settings in its address, so that a link reopens what is on screen."""

import json
from collections.abc import Sequence
from typing import Any, TypeVar

from dash import Input, Output, State, clientside_callback

from backend.errors import InputError
from backend.records import from_json

T = TypeVar("T")

# Dash does not see replaceState, so the address changes and the page stays as it is. Browsers
# limit how often it may be called, so a drag is written once it rests.
_MIRROR = """(...values) => {
    const path = location.pathname;
    clearTimeout(window.pendingAddress);
    window.pendingAddress = setTimeout(() => {
        if (location.pathname !== path || window.leavingPage) return;
        const query = new URLSearchParams();
        NAMES.forEach((name, i) => {
            const value = values[i];
            if (value === null || value === undefined) return;
            query.set(name, typeof value === "string" ? value : JSON.stringify(value));
        });
        history.replaceState(history.state, "", `${path}?${query}`);
    }, 150);
}"""
_PUT = """(value, before) => {
    const address = new URL(location);
    if (value) {
        REPLACES.forEach((name) => address.searchParams.delete(name));
        address.searchParams.set(NAME, value);
    } else if (before) address.searchParams.delete(NAME, before);
    if (address.href !== location.href) history.replaceState(history.state, "", address);
    return value;
}"""
_REOPEN = """(query) => {
    window.leavingPage = true;
    addEventListener("pageshow", () => (window.leavingPage = false), { once: true });
    location.assign(location.pathname + query);
}"""


def reopen_on(query: Input) -> None:
    """Load the page afresh under a new query, so that no late answer to the old one can land."""
    clientside_callback(_REOPEN, query, prevent_initial_call=True)


def put_in_address(name: str, value: Input, store: str, replaces: Sequence[str] = ()) -> None:
    """Keep one key of the query current, and leave the others.

    Args:
        store: Remembers the value, to take it out again when there is none.
    """
    script = _PUT.replace("REPLACES", json.dumps(replaces)).replace("NAME", json.dumps(name))
    clientside_callback(script, Output(store, "data"), value, State(store, "data"))


def mirror_in_address(**settings: Input) -> None:
    """Register the whole query of a page. Text is written as it is, and the rest as JSON."""
    clientside_callback(_MIRROR.replace("NAMES", json.dumps(list(settings))), *settings.values())


def from_address(text: Any, kind: type[T], default: T) -> T:
    """A setting that was written as JSON; the default if it is absent or damaged."""
    try:
        return from_json(text, kind) if isinstance(text, str) else default
    except InputError:
        return default
