"""TableGen's keywords, and what else may be an identifier."""

from __future__ import annotations

KEYWORDS = frozenset(
    {"assert", "class", "def", "defm", "defset", "deftype", "defvar", "dump", "foreach", "if", "let", "multiclass"}
    | {"bit", "bits", "code", "dag", "int", "list", "string"}
    | {"else", "false", "field", "in", "then", "true"}
)


def is_name(token: str) -> bool:
    """Whether a token may be an identifier. Keywords count."""
    return (token[0].isalnum() or token[0] == "_") and not token.isdigit()
