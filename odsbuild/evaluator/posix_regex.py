"""POSIX extended regular expressions, for `!match` and `!instances`.

Only "does it match" is asked, so this tracks sets of positions and never backtracks: no pattern can hang it.
"""

from __future__ import annotations

import string
from collections.abc import Callable

from odsbuild.evaluator.limits import EvaluationError

# From the positions where it may start, those where it may end.
_Step = Callable[[set[int]], set[int]]

_MAX_REPEAT = 255
_ANY = frozenset(map(chr, range(256)))
_DIGITS = frozenset(string.digits)
_WORD = frozenset(string.ascii_letters + string.digits + "_")
_GRAPH = string.ascii_letters + string.digits + string.punctuation
_CLASSES = {
    "alnum": string.ascii_letters + string.digits,
    "alpha": string.ascii_letters,
    "blank": " \t",
    "cntrl": "".join(map(chr, (*range(1, 32), 127))),
    "digit": string.digits,
    "graph": _GRAPH,
    "lower": string.ascii_lowercase,
    "print": _GRAPH + " ",
    "punct": string.punctuation,
    "space": string.whitespace,
    "upper": string.ascii_uppercase,
    "xdigit": string.hexdigits,
}


class Regex:
    """A parsed regular expression. Parsing and matching report their work to `spend`, which may stop them."""

    def __init__(self, pattern: str, spend: Callable[[int], None]) -> None:
        self._pattern = pattern
        self._spend = spend
        self._at = 0
        self._text = ""
        spend(len(pattern))
        self._whole = self._alternatives()
        if self._at < len(pattern):
            raise self._invalid("a ')' has no '('")

    def search(self, text: str) -> bool:
        self._text = text
        self._spend(len(text))
        return bool(self._whole(set(range(len(text) + 1))))

    def _invalid(self, why: str) -> EvaluationError:
        return EvaluationError(f"invalid regular expression '{self._pattern}': {why}")

    def _peek(self, ahead: int = 0) -> str:
        return self._pattern[self._at + ahead : self._at + ahead + 1]

    def _accept(self, text: str) -> bool:
        found = self._pattern.startswith(text, self._at)
        self._at += len(text) * found
        return found

    def _take(self) -> str:
        if self._at >= len(self._pattern):
            raise self._invalid("it ends too soon")
        self._at += 1
        return self._pattern[self._at - 1]

    def _alternatives(self) -> _Step:
        branches = [self._sequence()]
        while self._accept("|"):
            branches.append(self._sequence())
        return lambda starts: set().union(*[branch(starts) for branch in branches])

    def _sequence(self) -> _Step:
        steps = []
        while self._peek() not in ("", "|", ")"):
            steps.append(self._repeated())
        if not steps:
            raise self._invalid("an alternative is empty")

        def run(positions: set[int]) -> set[int]:
            for step in steps:
                self._spend(len(positions) + 1)
                positions = step(positions)
            return positions

        return run

    def _at_repetition(self) -> bool:
        return self._peek() in ("*", "+", "?") or (self._peek() == "{" and self._peek(1) in _DIGITS)

    def _repeated(self) -> _Step:
        if self._at_repetition():
            raise self._invalid("there is nothing to repeat")
        is_start = self._peek() == "^"
        atom = self._atom()
        if is_start or not self._at_repetition():
            return atom
        least, most = {"*": (0, None), "+": (1, None), "?": (0, 1)}.get(self._take()) or self._bounds()

        def run(positions: set[int]) -> set[int]:
            for _ in range(least):
                self._spend(len(positions) + 1)
                positions = atom(positions)
            reached, count = set(positions), least
            while positions and count != most:
                self._spend(len(positions))
                positions = atom(positions) - reached
                reached |= positions
                count += 1
            return reached

        return run

    def _bounds(self) -> tuple[int, int | None]:
        least = self._count()
        most: int | None = least
        if self._accept(","):
            most = self._count() if self._peek() in _DIGITS else None
        if not self._accept("}") or (most is not None and most < least):
            raise self._invalid("a count in {} is malformed")
        return least, most

    def _count(self) -> int:
        count = 0
        while self._peek() in _DIGITS:
            count = count * 10 + int(self._take())
            if count > _MAX_REPEAT:
                raise self._invalid(f"a count is over {_MAX_REPEAT}")
        return count

    def _atom(self) -> _Step:
        if self._accept("()"):
            return lambda starts: starts
        if self._accept("[[:<:]]"):
            return lambda starts: {at for at in starts if self._is_word(at) and not self._is_word(at - 1)}
        if self._accept("[[:>:]]"):
            return lambda starts: {at for at in starts if self._is_word(at - 1) and not self._is_word(at)}
        first = self._take()
        if first == "(":
            group = self._alternatives()
            self._take()
            return group
        if first == "^":
            return lambda starts: starts & {0}
        if first == "$":
            return lambda starts: starts & {len(self._text)}
        if first == "\\" and self._peek() in _DIGITS - {"0"}:
            raise self._invalid("back-references are not supported")
        allowed = (
            self._bracket() if first == "[" else _ANY if first == "." else {self._take() if first == "\\" else first}
        )
        return lambda starts: {at + 1 for at in starts if self._text[at : at + 1] in allowed}

    def _is_word(self, at: int) -> bool:
        return at >= 0 and self._text[at : at + 1] in _WORD

    def _bracket(self) -> frozenset[str]:
        negated = self._accept("^")
        members = {self._take()} if self._peek() in ("]", "-") else set()
        while not self._accept("]"):
            if self._accept("[:"):
                name = self._pattern[self._at :].partition(":]")[0]
                if name not in _CLASSES or not self._accept(name + ":]"):
                    raise self._invalid("unknown character class")
                members.update(_CLASSES[name])
                continue
            if self._peek() == "-" and self._peek(1) != "]":
                raise self._invalid("a range is malformed")
            low = high = self._member()
            if self._peek() == "-" and self._peek(1) != "]":
                self._take()
                high = self._member()
            if high < low:
                raise self._invalid("a range runs backwards")
            members.update(map(chr, range(ord(low), ord(high) + 1)))
        return _ANY - members if negated else frozenset(members)

    def _member(self) -> str:
        """A character, which `[.x.]` and `[=x=]` also spell."""
        for mark in ".=":
            if self._accept(f"[{mark}"):
                member = self._take()
                if not self._accept(f"{mark}]"):
                    raise self._invalid("a collating element must be one character")
                return member
        return self._take()
