"""The display name of whoever made the current web request. The server sets it."""

from contextvars import ContextVar

OWNER_COOKIE = "ionsight_name"
OWNER_LENGTH = 60

current_owner: ContextVar[str] = ContextVar("current_owner", default="")
