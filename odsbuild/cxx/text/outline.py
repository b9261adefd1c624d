"""The one declaration outline: it cuts masked C++ into declarations, whoever wrote it."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cache

from odsbuild.cxx.text.lexer import MaskedText
from odsbuild.cxx.text.regex import regex

# What opens each block around a declaration, from the outside in: `namespace mlir`, `namespace`, `extern "C"`.
Scope = tuple[str, ...]
ANONYMOUS = "namespace"
MAX_NAMESPACE_DEPTH = 64

# Labels such as `public:` stand between members.
_SPACE = regex(r"(?>(?:[\s;\x01]++|(?:public|protected|private)\s*+:(?!:))*)")
_BLOCK = regex(r"((?:inline\s++)?namespace\b[^;={}]*+|extern\s*+\x02++\s*+)\{")
_NESTED_NAME = regex(r"namespace\s+(\w+(?:\s*::\s*\w+)*)")
_ATTRIBUTES = regex(r"\[\[[^\]]*+\]\]|__attribute.*|::\s*+inline.*")
# Each choice starts with a plain character, which lets a search pass quickly over all the others.
_WITH_OPERAND = (
    *("decltype", "__attribute__", "__declspec", "alignas", "explicit", "requires"),
    *("__typeof__", "__typeof", "typeof", "__underlying_type"),
)
_HEAD_MARK = regex(
    r"operator(?<!\woperator)\b\s*+(?:\(\s*+\)|(?:new\b|delete\b)?\s*+\[\s*+\]|[^\w\s(;{]*)|"
    + "".join(rf"{word}(?<!\w{word})\s*\(|" for word in _WITH_OPERAND)
    + r"\[\[?|->|<(?:=>?|<)?|>=?|\(|=|\{|;"
)
_PAIRS = {"(": re.compile(r"[()]"), "{": re.compile(r"[{}]"), "[": re.compile(r"[\[\]]")}
_PUNCTUATION = regex(r"[{}(;]")
_GOES_ON = regex(r"\s*(?:[,{]|catch\b)")
_ENDS_INITIALISER = regex(r"\s*[;,]")
_POINTER = regex(r"\(\s*+(?:[\w:]*+(?<=::)\s*+)?[*&]")
_TYPE_KEY = regex(r"\b(?:class|struct|union|enum)\b")


class UnbalancedError(Exception):
    """A bracket is not closed, or a declaration does not end."""


class DeclarationHead:
    """The start of a declaration, up to its first `mark` outside brackets: one of `( = [ { ;`, at `position`.

    `flat` is that text with no attributes, `<>` for all template arguments, and `operator` for each operator.
    """

    __slots__ = ("flat", "is_function", "mark", "position")

    def __init__(self, code: str, start: int, limit: int) -> None:
        parts, angles, position = [], 0, start
        while found := _HEAD_MARK.search(code, position, limit):
            mark = found[0]
            if not angles:
                parts.append(code[position : found.start()])
            position = found.end()
            if angles and code.startswith(" < ", position - 2):
                continue  # A comparison. If it is not, the brackets come out unbalanced.
            if mark in ("<", ">"):
                angles += 1 if mark == "<" else -1
                parts.append("" if angles else "<>")
                if angles < 0:
                    break
            elif mark.startswith("operator"):
                parts.append("" if angles else "operator ")
            elif len(mark) == 1 and not angles:
                self.flat, self.mark, self.position = " ".join("".join(parts).split()), mark, found.start()
                self.is_function = mark == "(" and not _POINTER.match(code, found.start())
                return
            elif mark[-1] in _PAIRS:
                position = closing(code, position - (2 if mark == "[[" else 1), limit)
                parts.append(" ")
            if angles and ";" in code[found.start() : position]:
                break
        raise UnbalancedError


def closing(code: str, opening: int, limit: int) -> int:
    """The position after the bracket that closes the one at `opening`. Raises UnbalancedError."""
    depth, bracket = 0, code[opening]
    for found in _PAIRS[bracket].finditer(code, opening, limit):
        depth += 1 if found[0] == bracket else -1
        if depth == 0:
            return found.end()
    raise UnbalancedError


class DeclarationSpan:
    """One declaration, from `start` to `end` in the text."""

    __slots__ = ("end", "head", "scope", "start")

    def __init__(self, start: int, end: int, scope: Scope, head: DeclarationHead) -> None:
        self.start = start
        self.end = end
        self.scope = scope
        self.head = head


class Outline:
    """The declarations from `start` to `end` of a text: those of a file, or the members of a class.

    A call of a macro in `standalone` is a declaration, though no semicolon ends it. Reading stops at a declaration
    that has no clear end, and `stopped_at` is then its position.
    """

    def __init__(self, masked: MaskedText, start: int, end: int, standalone: tuple[str, ...] = ()) -> None:
        self.entries: list[DeclarationSpan] = []
        # Each position at which the scope changes, with the new one and how many braces are open.
        self.scopes: list[tuple[int, Scope, int]] = [(-1, (), 0)]
        self.stopped_at: int | None = None
        code, position = masked.code, start
        open_scopes: list[Scope] = [()]
        try:
            while (position := _skip_space(code, position, end)) < end:
                if block := _BLOCK.match(code, position, end):
                    open_scopes.append(open_scopes[-1] + _openers(masked.text[block.start(1) : block.end(1)]))
                    if len(open_scopes[-1]) > MAX_NAMESPACE_DEPTH:
                        raise UnbalancedError
                    position = block.end()
                elif code[position] == "}" and len(open_scopes) > 1:
                    open_scopes.pop()
                    position += 1
                else:
                    self.entries.append(span_at(code, position, end, open_scopes[-1], standalone))
                    position = self.entries[-1].end
                    continue
                self.scopes.append((position, open_scopes[-1], len(open_scopes) - 1))
            if len(open_scopes) > 1:
                raise UnbalancedError
        except UnbalancedError:
            self.stopped_at = position

    def scope_at(self, position: int) -> Scope:
        return self._change_before(position)[1]

    def depth_at(self, position: int) -> int:
        return self._change_before(position)[2]

    def entry_at(self, position: int) -> DeclarationSpan | None:
        index = bisect_right(self.entries, position, key=lambda entry: entry.start) - 1
        return self.entries[index] if index >= 0 and position < self.entries[index].end else None

    def _change_before(self, position: int) -> tuple[int, Scope, int]:
        return self.scopes[bisect_right(self.scopes, position, key=lambda change: change[0]) - 1]


def span_at(code: str, start: int, limit: int, scope: Scope, standalone: tuple[str, ...] = ()) -> DeclarationSpan:
    """The declaration that starts there. Raises UnbalancedError."""
    head = DeclarationHead(code, start, limit)
    return DeclarationSpan(start, _end_of(code, head, limit, standalone), scope, head)


@cache
def namespace_of(scope: Scope) -> str:
    """The namespace in which a lookup finds what is declared there. Anonymous and inline ones do not count."""
    return "::".join(filter(None, (name_of(opener) for opener in scope if opener.startswith("namespace "))))


def name_of(opener: str) -> str:
    """The name of the namespace that a block opens, without its attributes. Nothing if it has none."""
    return "".join(_ATTRIBUTES.sub("", opener).partition("namespace")[2].split())


def _skip_space(code: str, position: int, limit: int) -> int:
    space = _SPACE.match(code, position, limit)
    return space.end() if space else position


def _openers(text: str) -> Scope:
    if nested := _NESTED_NAME.fullmatch(text.strip()):
        return tuple(f"namespace {name.strip()}" for name in nested[1].split("::"))
    return (" ".join(text.split()),)


def _end_of(code: str, head: DeclarationHead, limit: int, standalone: tuple[str, ...]) -> int:
    position = head.position
    if head.mark == "(" and head.flat in standalone:
        return closing(code, position, limit)
    may_go_on = head.mark == "=" or _TYPE_KEY.search(head.flat)
    while found := _PUNCTUATION.search(code, position, limit):
        if found[0] == ";":
            return found.end()
        if found[0] == "}":
            break
        position = closing(code, found.start(), limit)
        if found[0] == "(":
            continue
        if head.is_function:
            if not _GOES_ON.match(code, position, limit):
                return position
        elif not may_go_on and not _ENDS_INITIALISER.match(code, position):
            break  # such as a function that returns a function pointer
    raise UnbalancedError
