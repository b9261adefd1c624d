"""How an entry or a blob is labelled and packed in its file. docs/cache.md has the format."""

from __future__ import annotations

import zlib

from odsbuild.support.hashing import digest

FORMAT_VERSION = 1
BLOB = "blob"
# The field of an entry that lists its attachments, as the digest of each by its suffix. An attachment is a file that
# another program reads in place, so it has no envelope. Its path is the entry's, and then the suffix.
ATTACHMENTS = "attachments"
_COMPRESSION_LEVEL = 1
_BLOCK = 1 << 16


def label(kind: str, key: str) -> str:
    return f"cache {FORMAT_VERSION} {kind} {key}"


def pack_blob(data: bytes) -> bytes:
    return zlib.compress(data, _COMPRESSION_LEVEL)


def unpack_blob(compressed: bytes, content_digest: str) -> bytes | None:
    try:
        data = zlib.decompress(compressed)
    except zlib.error:
        return None
    return data if digest(data) == content_digest else None


def pack_file(path: str) -> bytes:
    packer = zlib.compressobj(_COMPRESSION_LEVEL)
    with open(path, "rb") as file:
        return b"".join([*map(packer.compress, iter(lambda: file.read(_BLOCK), b"")), packer.flush()])


def unpack_to_file(compressed: bytes, path: str) -> bool:
    unpacker = zlib.decompressobj()
    with open(path, "wb") as file:
        try:
            for start in range(0, len(compressed), _BLOCK):
                file.write(unpacker.decompress(compressed[start : start + _BLOCK]))
        except zlib.error:
            return False
    return unpacker.eof
