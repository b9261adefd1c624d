"""Finds where a statement may turn a record into text, which for an anonymous one holds its number.

The tokens of one statement often do not tell whether a value is a record: it may be an inherited field, a field of
another record or a global variable. So an answer is a set of *leads*, any one of which makes the value a record:

    *           it may be one, whatever the other statements say
    name        if the field or global variable `name` is one
    .name       if some record's field `name` is one
    Class.name  if that class's field `name` is one

A lead ends in one `[]` for each level of list around the records. A dag counts as a list of them, since
`!foreach` goes through it. `keys/anonymous.py` follows the leads.
"""

from __future__ import annotations

from itertools import compress, product

from odsbuild.syntax.statement import ANY_RECORD
from odsbuild.syntax.words import KEYWORDS, is_name

_OPENING, _CLOSING = frozenset("([{<"), frozenset(")]}>")
_BEFORE_FIELD = frozenset(("{", ";", "field"))
_BINDERS = frozenset(("!foreach", "!filter", "!sort"))
# The operators whose result may hold records: the arguments that those come from, and how much deeper in lists.
_ALL = slice(None)
_PASSED_ON = {
    "!filter": (slice(1, 2), 0),
    "!foreach": (slice(2, 3), -1),
    "!foldl": (slice(0, 5, 4), 0),
    "!head": (_ALL, 1),
    "!if": (slice(1, 3), 0),
    "!cond": (slice(1, None, 2), 0),
    "!listconcat": (_ALL, 0),
    "!listremove": (slice(0, 1), 0),
    "!listsplat": (slice(0, 1), -1),
    "!sort": (slice(1, 2), 0),
    "!subst": (slice(1, 3), 0),
    "!switch": (slice(1, None), 0),
    "!tail": (_ALL, 0),
}
_MAKING_DAGS = frozenset(("!con", "!dag", "!setdagarg", "!setdagname", "!setdagop", "!setdagopname"))
# Any operator that is in none of these tables may make records.
_NEVER_RECORDS = frozenset(
    {"!add", "!and", "!div", "!logtwo", "!mul", "!not", "!or", "!range", "!shl", "!sra", "!srl", "!sub", "!xor"}
    | {"!empty", "!eq", "!exists", "!ge", "!gt", "!initialized", "!isa", "!le", "!lt", "!match", "!ne", "!size"}
    | {"!find", "!getdagname", "!getdagopname", "!interleave", "!repr", "!strconcat", "!substr", "!tolower", "!toupper"}
)
_DEEPEST_LIST = 3
_DEEPEST_EXPRESSION = 60
_NONE: frozenset[str] = frozenset()
_ANY = frozenset((ANY_RECORD,))


def record_fields(tokens: list[str]) -> list[str]:
    """The fields that a statement declares with a type that holds records, each with its `[]`."""
    found = []
    for at in compress(range(1, len(tokens) - 2), map(_BEFORE_FIELD.__contains__, tokens)):
        if tokens[at] != "let" and (declared := _declaration(tokens, at)):
            found.append(declared[0] + "[]" * declared[2])
    return found


def _declaration(tokens: list[str], at: int) -> tuple[str, str, int] | None:
    """If a type that holds records starts here and a name follows: the name, their class, and how deep they lie."""
    depth = 0
    while tokens[at : at + 2] == ["list", "<"]:
        at, depth = at + 2, depth + 1
    name = at + depth + 1
    if name >= len(tokens) or not _is_identifier(tokens[name]) or tokens[at + 1 : name] != [">"] * depth:
        return None
    if tokens[at] == "dag":
        return tokens[name], "", depth + 1
    return (tokens[name], tokens[at], depth) if _is_identifier(tokens[at]) else None


def may_hold_records(word: str) -> bool:
    """Whether a type with this word in it may."""
    return word == "dag" or _is_identifier(word)


def _is_identifier(token: str) -> bool:
    return is_name(token) and token not in KEYWORDS


class RecordValues:
    """The values in one statement. A value is known by the place of its last token, and an *expression* by those of
    the values that are pasted together in it.
    """

    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens
        self._partners: dict[int, int] = {}
        self._known: dict[tuple[int | str, int], frozenset[str]] = {}
        self._nesting = 0
        # For each local name: the expressions that it takes its value from, each with how much deeper in lists.
        self._bindings: dict[str, list[tuple[list[int], int]]] = {}
        # For each that is declared as text or as records: the innermost type, and how deep in lists that is.
        self._typed: dict[str, set[tuple[str, int]]] = {}
        self._read_brackets()
        self._read_bindings()

    def pasted(self) -> set[str]:
        """The leads of every value that is pasted."""
        leads: set[str] = set()
        for at in [at for at, token in enumerate(self._tokens) if token == "#"]:
            leads.update(self._leads(at - 1, 0), self._leads(self._end_of_value(at + 1), 0))
        return leads

    def of_operand(self, opening: int) -> frozenset[str]:
        """The leads of what stands in the parentheses at `opening`."""
        return self._of_expression([end for each in self._arguments(opening) for end in each], 0)

    def proof_of_record(self, opening: int) -> str:
        """What shows that the parentheses hold a record: `*` if the statement does, a `Class.name`, or nothing."""
        inside = self._tokens[opening + 1 : min(self._partners.get(opening, 0), opening + 5)]
        owner = self._class_of(inside[0], 0) if inside else ""
        if owner and len(inside) == 3 and inside[1] == ".":
            return f"{owner}.{inside[2]}"
        return ANY_RECORD if owner and len(inside) == 1 else ""

    def of_variables(self) -> list[str]:
        """For each `defvar` and `defset`, at any depth: its name, with `[]` as need be, then `=` and a lead."""
        tokens, found = self._tokens, []
        names = {tokens[tokens.index("=", at) - 1] for at, token in enumerate(tokens) if token in ("defvar", "defset")}
        for name, depth in product(names, range(_DEEPEST_LIST)):
            # An answer that was reached round a cycle is whole only together with the one that led to it.
            self._known.clear()
            found += [f"{name}{'[]' * depth}={lead}" for lead in self._local(name, depth)]
        return found

    def _class_of(self, name: str, depth: int) -> str:
        """The class of the records, so deep in lists, that a local name stands for, if that is evident."""
        if depth >= _DEEPEST_LIST:
            return ""
        classes = {inner if at == depth else "" for inner, at in self._typed.get(name, ())}
        for ends, deeper in self._bindings.get(name, ()):
            is_element = len(ends) == 1 and deeper and self._tokens[ends[0] - 1] != "."
            classes.add(self._class_of(self._tokens[ends[0]], depth + deeper) if is_element else "")
        return classes.pop() if len(classes) == 1 else ""

    def _read_brackets(self) -> None:
        opened: list[int] = []
        for at, token in enumerate(self._tokens):
            if token in _OPENING:
                opened.append(at)
            elif token in _CLOSING and opened:
                self._partners[at] = opening = opened.pop()
                self._partners[opening] = at

    def _read_bindings(self) -> None:
        tokens = self._tokens
        for at, token in enumerate(tokens[:-2]):
            if token in ("defvar", "foreach"):
                (expression, *_) = self._split(at + 3, (";", "in"))
                self._bind(at + 1, expression, int(token == "foreach"))
            elif token in _BINDERS and len(arguments := self._arguments(at + 1)) == 3:
                self._bind(at + 2, arguments[1], 1)
            elif token == "!foldl" and len(arguments := self._arguments(at + 1)) == 5:
                self._bind(arguments[2][0], arguments[0], 0)
                self._bind(arguments[2][0], arguments[4], 0)
                self._bind(arguments[3][0], arguments[1], 1)
            elif token in ("<", ",", "{", ";", "field", "defset") and tokens[at - 1] != "list":
                if declared := _declaration(tokens, at + 1):
                    self._typed.setdefault(declared[0], set()).add(declared[1:])
            elif token in ("string", "code"):
                self._typed.setdefault(tokens[at + 1], set()).add(("", -1))

    def _bind(self, name: int, expression: list[int], deeper: int) -> None:
        self._bindings.setdefault(self._tokens[name], []).append((expression, deeper))

    def _arguments(self, opening: int) -> list[list[int]]:
        return self._split(opening + 1, ())

    def _split(self, at: int, stops: tuple[str, ...]) -> list[list[int]]:
        """The expressions from here to one of `stops`, or to the end of the brackets that they are in."""
        tokens = self._tokens
        expressions: list[list[int]] = [[]]
        while at < len(tokens) and (token := tokens[at]) not in stops and token not in _CLOSING:
            if token in (",", ":", "#"):
                expressions[-1].append(at - 1)
                if token != "#":
                    expressions.append([])
            at = self._partners.get(at, at) + 1
        expressions[-1].append(at - 1)
        return expressions

    def _end_of_value(self, at: int) -> int:
        tokens, partners = self._tokens, self._partners
        if at >= len(tokens) or tokens[at] in (":", ";", "{", *_CLOSING):
            return at - 1
        is_operator, at = tokens[at][0] == "!", partners.get(at, at)
        while at + 2 < len(tokens):
            following = tokens[at + 1]
            if following == ".":
                at += 2
            elif following in ("<", "[") or (following == "(" and is_operator):
                is_operator &= following == "<"
                at = partners.get(at + 1, at + 1)
            else:
                break
        return at

    def _of_expression(self, ends: list[int], depth: int) -> frozenset[str]:
        return _NONE.union(*(self._leads(end, depth) for end in ends))

    def _of_result(self, ends: list[int], depth: int) -> frozenset[str]:
        """Pasting makes a string or a list, and never a record."""
        return _NONE if depth == 0 and len(ends) > 1 else self._of_expression(ends, depth)

    def _leads(self, end: int, depth: int) -> frozenset[str]:
        """Of the value that ends here being records, inside so many lists."""
        token = self._tokens[end]
        if depth < 0 or not (token in (")", "]", ">") or _is_identifier(token)):
            return _NONE
        if depth >= _DEEPEST_LIST or self._nesting > _DEEPEST_EXPRESSION:
            return _ANY
        if (end, depth) not in self._known:
            self._nesting += 1
            self._known[end, depth] = self._work_out(end, depth)
            self._nesting -= 1
        return self._known[end, depth]

    def _work_out(self, end: int, depth: int) -> frozenset[str]:
        tokens, token = self._tokens, self._tokens[end]
        if token not in _CLOSING:
            lead = token + "[]" * depth
            if tokens[end - 1] != ".":
                return self._local(token, depth) | {lead}
            owner = tokens[self._partners.get(end - 2, 0) - 1] if tokens[end - 2] == ">" else ""
            return frozenset((f"{owner if owner and _is_identifier(owner) else ''}.{lead}",))
        opening = self._partners.get(end, 0)
        before = tokens[opening - 1]
        if token == ">":
            # A list with its type after it, or an inline record.
            return self._leads(opening - 1, depth) if before == "]" else _ANY if depth == 0 else _NONE
        if token == ")":
            return self._of_operator(opening, depth)
        if before in (")", "]", ">") or _is_identifier(before):
            # One element, or a slice.
            return self._leads(opening - 1, depth + 1) | (self._leads(opening - 1, depth) if depth else _NONE)
        return _NONE.union(*(self._of_result(element, depth - 1) for element in self._arguments(opening)))

    def _of_operator(self, opening: int, depth: int) -> frozenset[str]:
        tokens = self._tokens
        operator = tokens[opening - 1]
        if operator == ">":
            start = self._partners.get(opening - 1, 1)
            operator = tokens[start - 1]
            if not any(map(may_hold_records, tokens[start : opening - 1])):
                return _NONE
        if operator in _MAKING_DAGS or operator[0] != "!":
            return _ANY if depth else _NONE
        if operator in _NEVER_RECORDS:
            return _NONE
        if operator not in _PASSED_ON:
            return _ANY
        which, deeper = _PASSED_ON[operator]
        return _NONE.union(*(self._of_result(each, depth + deeper) for each in self._arguments(opening)[which]))

    def _local(self, name: str, depth: int) -> frozenset[str]:
        """The leads of all that the statement itself calls by this name."""
        if (name, depth) not in self._known:
            # What a name takes from itself, as an accumulator does, adds nothing.
            self._known[name, depth] = _ANY if any(at == depth for _, at in self._typed.get(name, ())) else _NONE
            sources = [self._of_result(ends, depth + deeper) for ends, deeper in self._bindings.get(name, ())]
            self._known[name, depth] = self._known[name, depth].union(*sources)
        return self._known[name, depth]
