"""XXH3-128, the one hash."""

from __future__ import annotations

from xxhash import xxh3_128, xxh3_128_hexdigest

DIGEST_LENGTH = 32
# Small enough to stay in the processor's cache between the read and the hash.
_BLOCK = 1 << 18


def digest(data: bytes) -> str:
    return xxh3_128_hexdigest(data)


def digest_fields(*fields: str) -> str:
    """Hash several strings so that no two sequences of them run together."""
    framed = f"{list(map(len, fields))}{''.join(fields)}"
    return xxh3_128_hexdigest(framed.encode("utf-8", "surrogatepass"))


def digest_file(path: str) -> str:
    hasher = xxh3_128()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(_BLOCK):
            hasher.update(block)
    return hasher.hexdigest()


def is_digest(value: object) -> bool:
    return isinstance(value, str) and len(value) == DIGEST_LENGTH and not value.strip("0123456789abcdef")
