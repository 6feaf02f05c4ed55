"""Find a model's text and read it. Myokit is imported only for a text not seen before."""

from functools import lru_cache
from pathlib import Path

import msgspec

from backend import limits
from backend.cache import cached, fingerprint
from backend.errors import unknown_name
from backend.files import read_bytes, to_text, unpack
from backend.models.choice import ModelSource
from backend.models.model import Model

_BUNDLED = Path(__file__).parent / "bundled"


def _bundled_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_BUNDLED.glob("*.mmt"))}


def model_source(name_or_path: str | Path) -> ModelSource:
    """What a user's MODEL argument means: a bundled name, or a file."""
    name, path = str(name_or_path).lower(), Path(name_or_path)
    if name in _bundled_files():
        return ModelSource(name)
    if not path.suffix and not path.exists():
        raise unknown_name("bundled model or file", str(name_or_path), _bundled_files())
    return uploaded_model(path.name, read_bytes(path))


def uploaded_model(file_name: str, data: bytes) -> ModelSource:
    name, content = unpack(file_name, data)
    limits.require_at_most(len(content), limits.MODEL_BYTES, f"The model {name}", "bytes")
    return ModelSource(name, to_text(content))


def model_text(source: ModelSource) -> str:
    if source.text is not None:
        return source.text
    files = _bundled_files()
    if source.name not in files:
        raise unknown_name("bundled model", source.name, files)
    return files[source.name].read_text(encoding="utf-8")


@lru_cache(maxsize=32)
def read_model(source: ModelSource) -> Model:
    text = model_text(source)

    def parse() -> bytes:
        from backend.models.parsing import parse_model

        return msgspec.msgpack.encode(parse_model(source.name, text))

    return msgspec.msgpack.decode(cached(fingerprint(source.name, text), parse), type=Model)
