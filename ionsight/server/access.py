"""Who may use the server: when it needs a password, and the key that signs logins."""

import hmac
import ipaddress
import os
import secrets
from pathlib import Path

from msgspec import Struct

PASSWORD_SETTING = "IONSIGHT_PASSWORD"


class Access(Struct, frozen=True):
    password: str  # empty: no login
    generated: bool = False
    signing_key: bytes = b""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def access_for(host: str, data_dir: Path) -> Access:
    """Logins and a generated password outlive a restart; a new password ends every login."""
    chosen = os.environ.get(PASSWORD_SETTING, "")
    if not chosen and is_loopback(host):
        return Access("")
    secret = _secret(data_dir / "secret")
    password = chosen or hmac.digest(secret, b"password", "sha256").hex()[:20]
    return Access(password, not chosen, hmac.digest(secret, f"key {password}".encode(), "sha256"))


def _secret(path: Path) -> bytes:
    path.touch(mode=0o600)
    if not path.stat().st_size:
        path.write_bytes(secrets.token_bytes(32))
    return path.read_bytes()
