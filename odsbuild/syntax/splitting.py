"""Splits tokens into top-level statements, and finds the names that each defines and uses.

This is not the parser: it matches brackets and keywords, and errs towards more dependencies.
"""

from __future__ import annotations

from collections import Counter
from itertools import accumulate, compress, repeat

from odsbuild.support.hashing import digest, digest_fields
from odsbuild.syntax.record_values import RecordValues, may_hold_records, record_fields
from odsbuild.syntax.statement import ANY_RECORD, OWN_NAME, Statement
from odsbuild.syntax.words import KEYWORDS, is_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.syntax.lexer import Run

_DEPTH_CHANGE = {"(": 1, "[": 1, "{": 1, "<": 1, ")": -1, "]": -1, "}": -1, ">": -1}
_RECORD_KEYWORDS = frozenset(("class", "def", "defm", "multiclass"))
_WITH_BODY = frozenset(("class", "def", "multiclass", "defset"))
_WITH_SEMICOLON = frozenset(("defm", "defvar", "deftype", "assert", "dump"))
_HEAD_ENDS = {"let": "in", "foreach": "in", "if": "then"}
_POLLS = frozenset(("!exists", "!instances"))
_NOTABLE = frozenset({"<", "let", "deftype", "!repr", "!cast", *_RECORD_KEYWORDS, *_POLLS})
_ANONYMOUS = "anonymous_"
_MAX_NESTING = 100
_LONGEST_TITLE = 8


class _IncompleteError(Exception):
    """The tokens do not start and end with a statement."""


def token_lines(run: Run) -> list[int]:
    if not run.tokens:
        return []
    breaks = map(run.source.text.count, repeat("\n"), run.offsets, run.offsets[1:])
    return list(accumulate(breaks, initial=run.source.line(run.offsets[0])))


def split_statements(tokens: list[str], lines: list[int]) -> list[tuple[Statement, int, int]] | None:
    """Each statement with the range of its tokens, or None if the tokens are not a whole number of statements."""
    splitter = _StatementSplitter(tokens, lines)
    try:
        at = 0
        while at < len(tokens):
            at = splitter.take(at, [])
    except (_IncompleteError, IndexError, ValueError):
        return None
    return splitter.found


class _StatementSplitter:
    """The tokens of one run, and the statements found in them so far."""

    def __init__(self, tokens: list[str], lines: list[int]) -> None:
        self.tokens = tokens
        self.lines = lines
        # The number of brackets that are open after each token.
        self.depths = list(accumulate(map(_DEPTH_CHANGE.get, tokens, repeat(0))))
        self._names = set(filter(is_name, set(tokens) - KEYWORDS))
        self._anonymous_names = {name for name in self._names if name.startswith(_ANONYMOUS)}
        self.found: list[tuple[Statement, int, int]] = []

    def take(self, start: int, lets: list[Statement]) -> int:
        """Record the statement at `start`, and return its end. A `let` is opened up unless it scopes a variable."""
        end = self._end(start, len(lets))
        body = self.find(start, ("in",)) + 1 if self.tokens[start] == "let" else None
        if body is None or self._scopes_a_name(body, end):
            self._record(start, end, lets, *self._identify(start, end))
            return end
        lets = [*lets, self._record(start, body, lets, "let", "")]
        at, last = (body + 1, end - 1) if self.tokens[body] == "{" else (body, end)
        while at < last:
            at = self.take(at, lets)
        if at != last:
            raise _IncompleteError
        return end

    def _scopes_a_name(self, body: int, end: int) -> bool:
        """Whether the body of a `let` has a `defvar` of its own, which nothing outside it may see."""
        tokens = self.tokens
        at, last = (body + 1, end - 1) if tokens[body] == "{" else (body, end)
        while at < last and (token := tokens[at]) != "defvar":
            # Neither a `defset` nor a `let` without braces is a scope.
            if token == "defset":
                at = self.find(at, ("{",)) + 1
            elif token == "let" and tokens[inner := self.find(at, ("in",)) + 1] != "{":
                at = inner
            else:
                at = at + 1 if token == "}" else self._end(at, 0)
        return at < last

    def close(self, opening: int) -> int:
        return self.depths.index(self.depths[opening] - 1, opening)

    def find(self, at: int, wanted: tuple[str, ...]) -> int:
        """The next of `wanted` outside brackets."""
        while (token := self.tokens[at]) not in wanted:
            change = _DEPTH_CHANGE.get(token, 0)
            if change < 0:
                raise _IncompleteError
            at = self.close(at) + 1 if change else at + 1
        return at

    def _end(self, start: int, nesting: int) -> int:
        keyword = self.tokens[start]
        if keyword in _WITH_BODY:
            at = self.find(start, (";", "{"))
            return (at if self.tokens[at] == ";" else self.close(at)) + 1
        if keyword in _WITH_SEMICOLON:
            return self.find(start, (";",)) + 1
        if keyword not in _HEAD_ENDS or nesting > _MAX_NESTING:
            raise _IncompleteError
        end = self._end_of_body(self.find(start, (_HEAD_ENDS[keyword],)) + 1, nesting)
        if keyword == "if" and self.tokens[end : end + 1] == ["else"]:
            return self._end_of_body(end + 1, nesting)
        return end

    def _end_of_body(self, start: int, nesting: int) -> int:
        return self.close(start) + 1 if self.tokens[start] == "{" else self._end(start, nesting + 1)

    def _identify(self, start: int, end: int) -> tuple[str, str]:
        keyword, name = self.tokens[start : start + 2]
        if keyword in ("class", "multiclass", "defvar", "deftype"):
            return keyword, name
        if keyword == "def" and is_name(name) and self.tokens[start + 2] in (":", "{", ";"):
            return keyword, name
        words = self.tokens[start + 1 : min(end, start + _LONGEST_TITLE)]
        if name == ":":
            title = f": {words[1]}"
        else:
            stops = [index for index, word in enumerate(words) if word in (":", "=", "{", ";", ",", "then")]
            title = (" " if keyword == "defset" else "").join(words[: min(stops, default=len(words))])[:60]
        return (f"{keyword}*" if keyword in ("def", "let") else keyword), title

    def _record(self, start: int, end: int, lets: list[Statement], kind: str, name: str) -> Statement:
        tokens, lines = self.tokens[start:end], self.lines[start:end]
        counts = Counter(tokens)
        uses = self._names.intersection(counts)
        facts = _StatementFacts(self, start, end)
        if not self._anonymous_names.isdisjoint(uses):
            facts.spells.add(ANY_RECORD)
        if OWN_NAME in uses:
            facts.spells.add(OWN_NAME)
        if "#" in counts:
            facts.spells.update(facts.values.pasted())
        holds = record_fields(tokens)
        if tokens[0] not in _RECORD_KEYWORDS and ("defvar" in counts or "defset" in counts):
            holds += facts.values.of_variables()
        polls = not _POLLS.isdisjoint(counts)
        sets = {name for name, times in facts.assigned.items() if counts[name] == times}
        token_digest = digest("\n".join(tokens).encode("latin-1"))
        if lets:
            # A `let` is part of each record under it.
            head = lets[-1]
            token_digest = digest_fields(head.digest, token_digest)
            read = uses.difference(sets).union(set(head.uses.split()).difference(head.sets.split()))
            sets = sets.union(head.sets.split()) - read
            uses.update(head.uses.split())
            facts.instantiates.update(head.instantiates.split())
            facts.looks_up.update(head.looks_up.split())
            facts.seeks.update(head.seeks.split())
            facts.spells.update(head.spells.split(), [ANY_RECORD] * head.hazards)
            polls |= bool(head.polls)
        layout = digest(str([line - lines[0] for line in lines]).encode())[:16]
        groups = (facts.classes, uses, facts.derives, facts.instantiates, facts.looks_up)
        classes, used, derives, instantiates, looks_up = map(" ".join, map(sorted, groups))
        statement = Statement(
            kind, name, lines[0], token_digest, layout, classes, used, derives, instantiates, looks_up
        )
        statement.hazards, statement.polls = int(ANY_RECORD in facts.spells), int(polls)
        leads = (facts.seeks, facts.spells - {ANY_RECORD}, set(holds), sets)
        statement.seeks, statement.spells, statement.holds, statement.sets = map(" ".join, map(sorted, leads))
        self.found.append((statement, start, end))
        return statement


class _StatementFacts:
    """What one statement makes and looks up."""

    def __init__(self, splitter: _StatementSplitter, start: int, end: int) -> None:
        self._splitter = splitter
        self._start, self._end = start, end
        self.classes: set[str] = set()
        self.derives: set[str] = set()
        self.instantiates: set[str] = set()
        self.looks_up: set[str] = set()
        self.seeks: set[str] = set()
        self.spells: set[str] = set()
        self.assigned: dict[str, int] = {}  # how often each field is
        self._values: RecordValues | None = None
        self._type_end = start  # of the last operator that takes a type
        self._head_end = start  # of the last record: where its body starts
        tokens = splitter.tokens
        declared: set[int] = set()  # names before a `<` that is not an inline record
        for at in compress(range(start, end), map(_NOTABLE.__contains__, tokens[start:end])):
            token = tokens[at]
            if token == "<":
                if at - 1 not in declared and is_name(tokens[at - 1]) and tokens[at - 1] not in KEYWORDS:
                    self.instantiates.add(tokens[at - 1])
            elif token == "let":
                self.assigned[tokens[at + 1]] = self.assigned.get(tokens[at + 1], 0) + 1
            elif token == "deftype":
                self._note_alias(tokens[at + 3 : splitter.find(at, (";",))])
            elif token in _RECORD_KEYWORDS:
                if token.endswith("class"):
                    self.classes.add(tokens[at + 1])
                parents = self._parents(at)
                declared.update((at + 1, *parents))
                nameless = tokens[at + 1] in (":", "?")
                (self.instantiates if nameless else self.derives).update(tokens[index] for index in parents)
            else:
                self._note_operator(at)

    @property
    def values(self) -> RecordValues:
        if self._values is None:
            self._values = RecordValues(self._splitter.tokens[self._start : self._end])
        return self._values

    def _parents(self, keyword: int) -> list[int]:
        splitter = self._splitter
        if keyword < self._head_end:
            raise _IncompleteError
        parents = []
        at = splitter.find(keyword, (":", ";", "{"))
        while splitter.tokens[at] in (":", ","):
            parents.append(at + 1)
            at = splitter.find(at + 1, (",", ";", "{"))
        self._head_end = at
        return parents

    def _note_alias(self, words: list[str]) -> None:
        """An alias hides a cast to string, or how deep in lists a field's records lie."""
        if words in (["string"], ["code"]) or any(map(may_hold_records, words)):
            self.spells.add(ANY_RECORD)

    def _note_operator(self, at: int) -> None:
        tokens = self._splitter.tokens
        if tokens[at] == "!repr":
            # It prints the records in a dag or a list as well.
            self.spells.add(ANY_RECORD)
            return
        if tokens[at + 1] != "<" or at < self._type_end:
            raise _IncompleteError
        self._type_end = self._splitter.close(at + 1)
        opening = self._type_end + 1
        classes = [word for word in tokens[at + 2 : self._type_end] if is_name(word) and word not in KEYWORDS]
        self.looks_up.update(classes)
        if not classes:
            if tokens[at + 2] in ("string", "code"):
                self.spells.update(self.values.of_operand(opening - self._start))
        elif tokens[at] == "!cast" and _may_start_anonymous_name(tokens[opening + 1]):
            proof = self.values.proof_of_record(opening - self._start)
            if proof != ANY_RECORD:
                self.seeks.update(f"{name}={proof}" for name in classes)


def _may_start_anonymous_name(token: str) -> bool:
    return token[0] != '"' or _ANONYMOUS.startswith(token[1:-1][: len(_ANONYMOUS)])
