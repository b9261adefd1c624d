"""The types that one statement gives to its names, as far as its tokens show them."""

from __future__ import annotations

from bisect import bisect_left

SCALAR_TYPES = frozenset(("bit", "int", "string", "code"))
_UNKNOWN = "?"
_LIST_BINDERS = (["!foreach"], ["!filter"], ["!sort"])
_BEFORE_ASSIGNED_FIELD = (["let", "append"], ["let", "prepend"])


def is_name(token: str) -> bool:
    """Whether a token may be an identifier. Keywords count."""
    return (token[0].isalnum() or token[0] == "_") and not token.isdigit()


class Declarations:
    """The tokens of one statement, indexed so that all questions together take linear time."""

    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens
        self._places: dict[str, list[int]] = {}
        self._scalar: dict[str, bool] = {}
        for at, token in enumerate(tokens):
            self._places.setdefault(token, []).append(at)

    def is_scalar(self, name: str) -> bool:
        """Whether the statement declares `name`, and only ever with a type that is no record."""
        if name not in self._scalar:
            types = {self._type_declared_at(at) for at in self._places.get(name, ()) if at} - {None}
            self._scalar[name] = bool(types) and types <= SCALAR_TYPES
        return self._scalar[name]

    def _type_declared_at(self, at: int) -> str | None:
        """The type with which the name at `at` is declared, or None if it is only used there."""
        tokens = self._tokens
        before, earlier = tokens[at - 1], tokens[max(at - 8, 0) : at]
        if before == "foreach":
            return self._loop_type(at)
        if before == "let" or earlier[-2:] in _BEFORE_ASSIGNED_FIELD:
            return None
        if is_name(before) or before == ">":
            return before
        if earlier[-2:-1] in _LIST_BINDERS:
            return self._element_type(tokens[at + 2]) if tokens[at + 3] == "," else _UNKNOWN
        if earlier[:2] == ["!foldl", "("] and earlier[3::2] == [",", ",", ","]:
            return self._element_type(earlier[4])
        if before == "," and "!foldl" in self._places and tokens[at + 1] == ",":
            return _UNKNOWN
        return None

    def _loop_type(self, variable: int) -> str:
        """The type of a `foreach` variable: "int" if it runs over literals alone."""
        ends = self._places.get("in", [])
        end = ends[bisect_left(ends, variable)]
        return _UNKNOWN if any(is_name(self._tokens[at]) for at in range(variable + 2, end)) else "int"

    def _element_type(self, name: str) -> str:
        """The element type of a list that the statement declares once and uses once."""
        places = self._places[name]
        declaration = self._tokens[max(places[0] - 4, 0) : places[0]]
        is_evident = len(places) == 2 and declaration[:2] == ["list", "<"] and declaration[3:] == [">"]
        return declaration[2] if is_evident else _UNKNOWN
