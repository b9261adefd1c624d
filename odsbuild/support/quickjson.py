"""JSON through the standard library's C accelerator alone.

Importing `json` imports `re`, which costs half of what a cache hit may spend in all.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _DecoderSettings:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def _refuse(value: object) -> None:
    raise TypeError(f"{type(value).__name__} is not JSON data")


_accelerator: Any = __import__("_json")
_scan = _accelerator.make_scanner(_DecoderSettings)
_encode = _accelerator.make_encoder(
    None, _refuse, _accelerator.encode_basestring_ascii, None, ":", ",", False, False, True
)


def dumps(value: object) -> bytes:
    return "".join(_encode(value, 0)).encode("ascii")


def loads(data: bytes) -> Any:
    """Decode one value, or raise ValueError."""
    try:
        text = data.decode("utf-8").strip()
        value, end = _scan(text, 0)
    except Exception as error:  # Without `json` loaded, the accelerator's errors are of several odd types.
        raise ValueError("not JSON") from error
    if end != len(text):
        raise ValueError("text after the JSON value")
    return value
