"""The classes that some headers only declare, and the names by which code may come to handle each.

Code means something else once such a class is defined: it then has bases, constructors and friends. A *lead* is what
gives such a class or stands for it. With `TAKES` ahead of its name, it takes a value that may convert to the class.
A type that stands for it is listed once more, with `STANDS` ahead. So is a member, as `Class.member`.

The expanded text of a library's header is not kept, so this reads the file, whose macros defeat the outline.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property

from odsbuild.cxx.slicing.declarations import VERSION
from odsbuild.cxx.slicing.names import BASES
from odsbuild.cxx.slicing.unit import TRACKED, DeclarationStore, Visit
from odsbuild.cxx.text.lexer import MaskedText, NotUnderstoodError
from odsbuild.cxx.text.outline import UnbalancedError, closing
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.shapes import outside_brackets
from odsbuild.cxx.text.words import KEYWORDS, words
from odsbuild.support.hashing import digest_fields

TAKES, STANDS = "@", "~"

_KIND = "leads"
_NO_STATEMENT = regex(r"\n[ \t]*+#[^\n]*+|p(?:ublic|rotected|rivate):|=\s*+(?:\{\}|default\b|delete\b)")
STATEMENT = regex(r"[^;{}]*+[;{}]")
_SCOPE = regex(r"\b(?:namespace\b|extern\s*+\x02|(?:class|struct|union)\b[^*&]*?(\w++)(?:\s++final)?\s*+(?::(?!:)|\{))")
# Reserved names are the standard library's own business.
_UNDEFINED = regex(r"(?:class|struct|union|enum)\s++(?:\w++\s++)*?([A-Za-z]\w*+)\s*+(?:[;*&]|:[^:{};][^{};]*+;)")
_ALIAS = regex(r"(?:using\s++(?=\w++\s*+=)|typedef\b[^;]*\b)(\w++)\s*+[=;]")
_OPERATOR = regex(r"\boperator\b\s*+(\(\s*+\)|[^\w\s(]*+)")
_DECLARED = regex(r"\b(\w++)\s*+(?=[@=,;{]|:(?!:))")
# The head of a constructor or an enum, which declares nothing after its colon.
_UP_TO_COLON = regex(r"(?:[^=@]*+@[\s@]*+(?:noexcept[\s@]*+)?(?=[^;]*+\Z)|\s*+enum[\w\s]++)(?=:(?!:))")
_POINTED = regex(r"\(\s*+[*&]\s*+(\w++)")
_WORD = regex(r"\w++")
# The type of a parameter to which another may convert: it is no pointer, and no reference to a variable.
_TAKEN = regex(r"[(,]\s*+(const\s++)?(?>(?:\w*+::)*)(\w++)\s*+(?:<[^()]*?>\s*+)?(?(1)(?!\*)|(?=&&|[\w,)]))")


def leads_in(store: DeclarationStore, visits: list[Visit], classes: set[str]) -> dict[str, set[str]]:
    """Those to each of the `classes` in the visits' text. An operator goes by its symbol. Raises LostError."""
    stored = (store.cache.get(_KIND, key := _key_of(visits)) or {}).get("classes", {})
    if fresh := classes - stored.keys():
        headers = _headers_of(store, visits)
        stored |= {name: " ".join(_leads_to(name, headers)) for name in fresh}
        store.cache.put(_KIND, key, {"classes": stored})
    return {name: set(stored[name].split()) for name in classes}


def declared_classes(store: DeclarationStore, visits: list[Visit]) -> set[str]:
    """Those that the visits declare apart from a definition. Raises LostError."""
    if not (stored := store.cache.get(_KIND, key := _key_of(visits, "declared"))):
        names = {name for each in _headers_of(store, visits) for name in _UNDEFINED.findall(each.text)}
        store.cache.put(_KIND, key, stored := {"classes": dict.fromkeys(names, "")})
    return set(stored["classes"])


def _key_of(visits: list[Visit], purpose: str = "") -> str:
    return digest_fields(VERSION, purpose, *sorted({visit.fact for visit in visits}))


def _headers_of(store: DeclarationStore, visits: list[Visit]) -> list[_Header]:
    paths = dict.fromkeys(visit.path for visit in visits if visit.kind not in TRACKED)
    blobs = dict.fromkeys(visit.text for visit in visits if visit.kind in TRACKED)
    return [*(_Header(store.disk.read(path) or b"") for path in paths), *map(_Header, map(store.text, blobs))]


class _Header:
    """The text of one file."""

    def __init__(self, content: bytes) -> None:
        self.text = "\n" + content.decode("latin-1").replace("\\\n", " ")

    @cached_property
    def statements(self) -> list[tuple[str, str, str]]:
        """Each stretch up to a `;`, `{` or `}`, with its class. And its body too, if its type is deduced from that."""
        text = self.text
        with suppress(NotUnderstoodError):
            text = MaskedText(text).code
        text = _NO_STATEMENT.sub(" ", text)
        statements, owners, start = [], [""], 0
        while found := STATEMENT.match(text, start):
            statement, owner, start = found[0], owners[-1], found.end()
            if statement.endswith("}"):
                owners = owners[:-1] or owners
            elif (opened := _scope_opened_by(statement)) is not None:
                owners.append(opened)
            elif statement.endswith("{"):
                with suppress(UnbalancedError):
                    start = closing(text, start - 1, len(text))
            is_deduced = ("auto" in statement or "decltype" in statement) and "template" not in statement
            statements.append((statement, owner, text[found.start() : start] * is_deduced))
        return statements


def _leads_to(kind: str, headers: list[_Header]) -> set[str]:
    # Each name that stands for it, with the class that has that name as a member.
    leads, pending = {kind}, [(kind, "")]
    while pending:
        name, home = pending.pop()
        statements = [
            each for header in headers if name in header.text and home in header.text for each in header.statements
        ]
        for statement, owner, _ in statements:
            if name in statement and name in words(statement):
                names, types = _leads_of(statement, owner, name)
                # Hundreds of classes have their own `type`, so a member is followed only one step.
                pending += [(each, owner if each != owner else "") for each in types - leads if not home]
                leads.update(names, types, (STANDS + each for each in types))
                leads.update(f"{owner}.{each}" for each in names | types if each.isidentifier())
        for statement, _, deduced_from in statements:
            if deduced_from and not leads.isdisjoint(words(deduced_from)):
                leads |= _declared_in(statement)
    return leads


def _leads_of(statement: str, owner: str, kind: str) -> tuple[set[str], set[str]]:
    """Those to `kind` that a statement in the class `owner` declares, and the types among them that stand for it."""
    heads = [statement[: found.start()] for found in _WORD.finditer(statement) if found[0] == kind]
    # In two pairs of brackets, it is what a function passes to a callback.
    gives = any(head.count("(") - head.count(")") != 1 for head in heads)
    if aliases := _ALIAS.findall(statement):
        return set(), set(aliases)
    if "template" in statement and f"{kind}<" in statement.partition("(")[2].partition(")")[0].partition("=")[0]:
        return set(), set()  # Its arguments are deduced from a value, which another lead must give.
    if gives and (derived := _scope_opened_by(statement)):
        # A base that has it as an argument may give it. A specialisation for it is only reached through it.
        return set(), {derived} if kind in words("".join(BASES.findall(statement))) else set()
    if not (gives or any(name == kind for _, name in _TAKEN.findall(statement))):
        return set(), set()
    operator = _OPERATOR.search(statement)
    if operator and owner and (gives or operator[1][:1] in "([="):
        return set(), {owner}  # Code does not spell out a conversion or a call, and nearly all code has a `*`.
    return {TAKES * (not gives) + name for name in _declared_in(statement)}, set()


def _declared_in(statement: str) -> set[str]:
    if operator := _OPERATOR.search(statement):
        return {operator[1]}
    head = _outermost(statement)
    head = found[0] if (found := _UP_TO_COLON.match(head)) else head
    return {*_DECLARED.findall(head), *_POINTED.findall(statement)} - KEYWORDS


def _scope_opened_by(statement: str) -> str | None:
    """The name of the class whose members follow, or nothing for a namespace. None if it opens neither."""
    found = _SCOPE.search(_outermost(statement)) if statement.endswith("{") else None
    return (found[1] or "") if found else None


def _outermost(statement: str) -> str:
    """The statement less all in brackets. An `@` marks where parentheses were."""
    return outside_brackets(statement.replace("(", "@("))
