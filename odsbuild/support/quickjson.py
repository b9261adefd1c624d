"""JSON without the cost of importing `json`, which imports `re`.

It calls CPython's C accelerator directly. That is a private module, so `json` takes over wherever it is missing or
does not answer as expected.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    _Codec = tuple[Callable[[object], str], Callable[[str, int], tuple[Any, int]]]

_SAMPLE = '{"a":[1,0.5,null,"\\u00e9"]}'


class _DecoderSettings:
    """What the accelerator asks of a `json.JSONDecoder`."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def _refuse(value: object) -> None:
    raise TypeError(f"{type(value).__name__} is not JSON data")


def _accelerated() -> _Codec:
    module: Any = __import__("_json")
    scan = module.make_scanner(_DecoderSettings)
    chunks = module.make_encoder(None, _refuse, module.encode_basestring_ascii, None, ":", ",", False, False, True)
    if "".join(chunks(scan(_SAMPLE, 0)[0], 0)) != _SAMPLE:
        raise ValueError("the accelerator has changed")
    return lambda value: "".join(chunks(value, 0)), scan


def _standard() -> _Codec:
    import json

    return json.JSONEncoder(separators=(",", ":")).encode, json.JSONDecoder().raw_decode


try:
    _encode, _scan = _accelerated()
except Exception:
    _encode, _scan = _standard()


def dumps(value: object) -> bytes:
    return _encode(value).encode("ascii")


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
