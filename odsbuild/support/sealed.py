"""The envelope of every stored file: a format line, a checksum, then the payload.

A file that is cut short, flipped, of another version or stored under another name does not open.
"""

from __future__ import annotations

from odsbuild.support import quickjson
from odsbuild.support.files import read_bytes, write_atomically
from odsbuild.support.hashing import DIGEST_LENGTH, digest
from odsbuild.support.sandbox import as_seen, as_stored

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def seal(label: str, payload: bytes) -> bytes:
    return f"odsbuild {label}\n{digest(payload)}\n".encode() + payload


def unseal(label: str, data: bytes | None) -> bytes | None:
    heading = f"odsbuild {label}\n".encode()
    if data is None or not data.startswith(heading):
        return None
    start = len(heading) + DIGEST_LENGTH + 1
    payload = data[start:]
    return payload if data[len(heading) : start] == f"{digest(payload)}\n".encode() else None


def parse_document(payload: bytes | None) -> Any:
    """The JSON object in a payload, or None. The caller knows its type by the label that it came under."""
    try:
        document = None if payload is None else quickjson.loads(payload)
    except ValueError:
        return None
    return document if isinstance(document, dict) else None


def read_document(path: str, label: str) -> Any:
    """The JSON object at `path`, or None if it is absent or damaged. `label` is a format's name and version."""
    return parse_document(unseal(label, read_bytes(path)))


def read_lasting(path: str, label: str) -> Any:
    """The same for a document that reports read too, and whose paths are stored by their lasting names."""
    return parse_document(as_seen(unseal(label, read_bytes(path))))


def seal_lasting(label: str, document: Mapping[str, object]) -> bytes:
    return seal(label, as_stored(quickjson.dumps(document)))


def write_document(path: str, label: str, document: Mapping[str, object]) -> None:
    write_atomically(path, seal(label, quickjson.dumps(document)))
