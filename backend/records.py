"""Frozen records and their JSON: the one way that requests and results are stored or sent."""

import base64
from typing import Any, TypeAlias, TypeVar

import msgspec
import numpy as np

from backend.errors import InputError

Array: TypeAlias = np.ndarray
Random: TypeAlias = "np.random.Generator"  # quoted, so that numpy.random loads on first use
T = TypeVar("T")


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Base of every request and result. Subclasses say `frozen=True` too, for mypy.

    Fields may hold numeric arrays. JSON has no NaN or infinity outside arrays: use None.
    """


def to_json(value: Any) -> bytes:
    return msgspec.json.encode(value, enc_hook=_encode_numpy)


def from_json(text: bytes | str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind, dec_hook=_decode_array)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise _refusal(error) from None


def to_plain(value: Any) -> Any:
    """The dicts and lists of a record's JSON, as a browser holds them."""
    return msgspec.json.decode(to_json(value))


def from_plain(value: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(value, type=kind, dec_hook=_decode_array)
    except msgspec.ValidationError as error:
        raise _refusal(error) from None


def _refusal(error: Exception) -> InputError:
    if isinstance(error.__cause__, InputError):
        return error.__cause__
    return InputError(f"The data is not in the expected form: {error}.")


def _encode_numpy(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return {"dtype": value.dtype.str, "shape": value.shape, "base64": value.tobytes()}
    raise NotImplementedError(f"{type(value).__name__} has no JSON form")


def _decode_array(_kind: type, value: Any) -> Array:
    if isinstance(value, list):
        return np.array(value, dtype=float)
    if not isinstance(value, dict) or value.keys() != {"dtype", "shape", "base64"}:
        raise ValueError("Expected an array")
    if np.dtype(value["dtype"]).kind not in "biuf":
        raise ValueError("Expected an array of numbers")
    return np.frombuffer(base64.b64decode(value["base64"]), value["dtype"]).reshape(value["shape"])
