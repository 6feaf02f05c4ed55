"""Which code this is. Parts are mixed, and results reused, only within one build."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

APP_ROOT = Path(__file__).parents[1]


@cache
def build() -> str:
    """The release and a digest of the science, since two checkouts can share a release number."""
    digest = hashlib.sha256()
    for pattern in ("backend/**/*.py", "backend/**/*.mmt", "tasks/**/*.py"):
        for path in sorted(APP_ROOT.glob(pattern), key=Path.as_posix):
            digest.update(path.read_text(encoding="utf-8").encode())
    return f"{version('ionsight')}+{digest.hexdigest()[:8]}"


@cache
def libraries() -> dict[str, str]:
    """The versions of what else a result depends on."""
    names = ("numpy", "scipy", "llvmlite", "myokit", "cma")
    return {"python": platform.python_version()} | {name: version(name) for name in names}
