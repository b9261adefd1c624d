"""Tells what each declaration of an outline declares, and with what linkage."""

from __future__ import annotations

import re
from functools import cache

from odsbuild.cxx.text.lexer import MaskedText
from odsbuild.cxx.text.outline import ANONYMOUS, DeclarationSpan, Outline, UnbalancedError, closing
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.words import KEYWORDS, LEAD_EXPRESSIONS, words

FUNCTION, PROTOTYPE, VARIABLE, TYPE = "function", "prototype", "variable", "type"
# A name for something that is defined elsewhere.
ALIAS = "alias"
# `using a::b;`, which also adds to what argument-dependent lookup finds.
IMPORT = "import"
# `using namespace`, which bears on every name.
OPENING = "opening"
# It declares nothing: an assertion, or an explicit instantiation.
INERT = "inert"
UNKNOWN = "unknown"
OPERATOR = "operator"

_NAME = regex(r"(?<![\w~])(?:(\w+)\s*(?:<>)?\s*::\s*)?(operator\b.*|~?\s*\w+)\s*(<>)?\s*\Z", re.DOTALL)
_CONCEPT = r"[\w:]++(?:<>(?:::\w++)?)?"
_TEMPLATES = regex(
    rf"(?:\s*(?:template\s*<>|__extension__\b|requires {_CONCEPT}(?>(?: ?(?:&&|\|\|) ?{_CONCEPT})*)(?= \w)))*\s*"
)
# All that may stand ahead of the name of a function or a variable. A colon would start a base or a bit-field's width.
_SPECIFIERS = regex(r"(?>(?:(?!\brequires\b)[\w\s*&~,$\x02]|::|<>|\.\.\.)*)")
_LATER_DECLARATOR = regex(r",[\s*&]*+(?:const\s++)?(\w++)\s*+(?=[=,;]|__attribute)")
_SURE_PARAMETER = regex(r"\s*+(?:\.\.\.|[\w:]++(?:\s++[A-Za-z_]|\s*+[*&]++\s*+(?:\Z|const\b)))")
_SPECIALISATION = regex(r"template\s*<\s*>")
_TYPE_HEAD = regex(
    r"(?:enum(?P<scoped>\s+(?:class|struct)\b)?|class|struct|union)\b\s*"
    r"(?P<name>(?:::\s*)?(?:\w+\s*(?:<>)?\s*::\s*)*\w+\s*(?:<>)?)?\s*(?:final\s*)?(?::(?!:).*)?",
    re.DOTALL,
)
_AFTER_PARAMETERS = regex(
    r"\s*(?:[;{:&=\[]|->|(?:const|volatile|noexcept|throw|try|requires|__attribute__|__asm__|asm)\b)"
)
DEFAULTED = regex(r"=\s*(default|delete)\s*;\Z")
_INNERMOST_BUT_ANGLES = regex(r"\([^()]*+\)|\{[^{}]*+\}|\[[^\[\]]*+\]")
_INNERMOST = regex(rf"{_INNERMOST_BUT_ANGLES.pattern}|<[^<>]++>")
# After a `)`, an arrow with a space may lead to a result type. A name before `::` may be a base class's.
_MEMBER_ACCESS = regex(r"(?:\.(?<!\.\.)|->(?<=[\w)]->))(?:template\s++)?[A-Za-z_]\w*+(?!\s*+::)")
_QUALIFIED_NAME = regex(r"(?<!\w)(?>(?:\w++ ?(?:<>)?:: ?(?:template )?)*)\w++ ?(?:<>)?\Z")
_TYPE_OF = regex(r"decltype|typeof|underlying_type")
# An enumerator's, to the end of its line, since an #include may bring the comma.
_VALUE = regex(r"=[^,\n]*+")
_EXPLICIT = regex(r"\bexplicit\s++(?!\()")
_INHERITED = regex(r"\b(\w++)(?:<>)? ?:: ?\1\b")
TYPE_KEYS = words("class struct union enum")
# The keywords that are no part of a type's name, or only qualify it.
_NOT_TYPES = TYPE_KEYS | words(
    "const volatile constexpr constinit consteval static extern inline mutable thread_local typename __extension__"
)
_LONGEST_HEAD, _DEEPEST_BRACKETS = 2000, 64
_BODY_START = regex(r"[{(]|(?<!:):(?!:)|\btry\b")


class DeclarationShape:
    """One declaration of an outline. `masked` is the code of the whole text."""

    def __init__(self, entry: DeclarationSpan, masked: str) -> None:
        self.start, self.end, self.scope, self.head = entry.start, entry.end, entry.scope, entry.head
        self._masked = masked
        self.code = masked[entry.start : entry.end]
        flat = self.head.flat
        templates = _TEMPLATES.match(flat)
        self._flat = flat[templates.end() :] if templates else flat
        self.specifiers = words(self._flat) & KEYWORDS
        self.is_specialisation = _SPECIALISATION.match(self.code) is not None
        self.is_template = flat.count("template") > self.is_specialisation and flat != self._flat
        self.is_internal = "static" in self.specifiers or ANONYMOUS in self.scope
        self.is_inline = not self.specifiers.isdisjoint(("inline", "constexpr", "consteval"))
        # Its own name, and the class or namespace that qualifies that.
        self.name = self.owner = ""
        # All that it declares. There may be more here, but never fewer.
        self.names: set[str] = set()
        self.parameters = ""
        # Where the part ends that a prototype has too.
        self.signature_end = self.end
        try:
            self.kind = self._classify() if len(flat) < _LONGEST_HEAD else UNKNOWN
        except UnbalancedError:
            self.kind = UNKNOWN

    @property
    def signature(self) -> str:
        return self.code[: self.signature_end - self.start]

    @property
    def symbol(self) -> str:
        """That of an operator, such as `<<`."""
        head = self.code[: self.head.position - self.start] if self.name == OPERATOR else ""
        return "".join(head.partition(OPERATOR)[2].split())

    @property
    def is_defined_once(self) -> bool:
        """Whether the linker gives every piece this definition, if one piece holds it."""
        return not (self.is_internal or self.is_inline or self.is_template)

    @property
    def deduces_result(self) -> bool:
        if "auto" not in self.specifiers:
            return "decltype(auto)" in self.signature
        _, arrow, result = outside_brackets(self.signature).rpartition("->")
        return not arrow or "auto" in words(result) or "decltype(auto)" in self.signature

    @property
    def has_sure_parameters(self) -> bool:
        """Whether a prototype cannot be a variable with its initialiser, whatever the names in it mean."""
        if self.is_template or self.is_specialisation or self.name == OPERATOR or not self.parameters.strip():
            return True
        parts = (part.partition("=")[0] for part in outside_brackets(self.parameters).split(","))
        is_void = "void" in self.specifiers and "*" not in self._flat
        return is_void or any(
            _SURE_PARAMETER.match(part) and LEAD_EXPRESSIONS.isdisjoint(words(part)) for part in parts
        )

    @property
    def template_heads(self) -> str:
        """The text of its lists of template parameters."""
        depth = 0
        for found in re.finditer(r"[<>]", self.signature) if self.is_template else ():
            depth += 1 if found[0] == "<" else -1
            if depth <= 0 and not self.code[found.end() :].lstrip().startswith("template"):
                return self.code[: found.end()]
        return self.signature if self.is_template else ""

    def _classify(self) -> str:
        first = self._flat.split(None, 2)
        if first[:1] in (["static_assert"], ["template"]) or first[:2] == ["extern", "template"]:
            return INERT
        if first[:2] in (["using", "namespace"], ["using", "enum"]):
            return OPENING
        if "typedef" in self.specifiers:
            self.names = words(self.code) - KEYWORDS
            if self.head.mark == ";" and "," not in self._flat:
                self._take_name(self._flat)
            return VARIABLE if "{" in self.code else ALIAS
        if first[:1] == ["using"] and self.head.mark == ";":
            self.names = {name.rpartition("::")[2].strip().partition(" ")[0] for name in self._flat.split(",")}
            self.name = min(self.names)
            return IMPORT
        if first[:1] in (["using"], ["namespace"], ["concept"]):
            if not self._take_name(self._flat):
                return UNKNOWN
            if first[0] == "using" and not TYPE_KEYS.isdisjoint(words(self.code[self.head.position - self.start :])):
                self.names = words(self.code) - KEYWORDS  # It may declare that type too.
                return VARIABLE if "{" in self.code else ALIAS
            return ALIAS
        if self.head.mark in "{;" and (found := _TYPE_HEAD.fullmatch(self._flat)):
            return self._type(found)
        if not _SPECIFIERS.fullmatch(self._flat):
            return UNKNOWN
        if self.head.mark == "{" and not self.specifiers.isdisjoint(TYPE_KEYS):
            self.names = words(self.code) - KEYWORDS  # A variable that is declared with its type.
            return VARIABLE
        return self._function() if self.head.is_function and "," not in self._flat else self._variable()

    def _take_name(self, flat: str) -> bool:
        if found := _name_in(flat):
            self.owner, self.name, has_arguments = found
            self.names = {self.name}
            self.is_specialisation |= has_arguments
        return found is not None

    def _type(self, found: re.Match[str]) -> str:
        self._take_name(found["name"] or "")
        is_enum = self._flat.startswith("enum")
        self.signature_end = self.head.position
        if self.head.mark != "{":
            return TYPE
        after = closing(self._masked, self.head.position, self.end)
        body, declarators = self._masked[self.head.position + 1 : after - 1], self._masked[after : self.end]
        if is_enum and not found["scoped"]:
            self.names |= words(_VALUE.sub("", outside_brackets(body, _INNERMOST_BUT_ANGLES))) - KEYWORDS
        if declarators.strip() != ";" or not (is_enum or self.name):
            self.names |= words(declarators if declarators.strip() != ";" else body) - KEYWORDS
            return VARIABLE
        return TYPE

    def _function(self) -> str:
        code, opening = self._masked, self.head.position
        after = closing(code, opening, self.end)
        self.parameters = code[opening + 1 : after - 1]
        if not self._take_name(self._flat) or self.name in KEYWORDS:
            return UNKNOWN
        if self.name not in (self.owner, OPERATOR) and not self._has_result():
            return UNKNOWN  # `asm`, a constructor, a deduction guide, or `const T (x) = 1;`
        if not _AFTER_PARAMETERS.match(code, after):
            return self._variable() if self.code.endswith(";") else UNKNOWN
        if defaulted := DEFAULTED.search(self.code[-100:]):
            return PROTOTYPE if defaulted[1] == "delete" else FUNCTION
        if self.code.endswith(";"):
            return self._variable() if "," in outside_brackets(code[after : self.end]) else PROTOTYPE
        while (found := _BODY_START.search(code, after, self.end)) and found[0] == "(":
            after = closing(code, found.start(), self.end)
        self.signature_end = found.start() if found else self.end
        # After a comma, the braces are those of a second declarator.
        return UNKNOWN if "," in outside_brackets(code[opening : self.signature_end]) else FUNCTION

    def _has_result(self) -> bool:
        """Whether a type, or anything else that only a function has, stands ahead of its name."""
        if _has_word_ahead(self._flat):
            return True
        return _TYPE_OF.search(self.code, len(self.template_heads), self.head.position - self.start) is not None

    def _variable(self) -> str:
        outermost = outside_brackets(self.code)
        if self.head.mark == "(" and not self.head.is_function:
            alone = self._masked[self.head.position : closing(self._masked, self.head.position, self.end)]
            self.names = words(self.code.partition("=")[0] if "," in outermost else alone) - KEYWORDS
        elif not self._take_name(self._flat):
            self.names = words(self.code.partition("=")[0]) - KEYWORDS  # a structured binding
        elif self.name in KEYWORDS:
            self.names = words(self.code.partition("=")[0]) - KEYWORDS
        if "," in outermost:
            self.names |= words(self.code) - KEYWORDS
        if "," in self.code and not self.is_template:
            # What looks like template arguments may be two comparisons.
            self.names.update(_LATER_DECLARATOR.findall(outside_brackets(self.code, _INNERMOST_BUT_ANGLES)))
        if not self.names:
            return UNKNOWN
        return ALIAS if "extern" in self.specifiers and not re.search(r"[={]", self.code) else VARIABLE


@cache
def _name_in(flat: str) -> tuple[str, str, bool] | None:
    """The name at the end of a head, after its qualifier, and whether it has template arguments. Heads recur often."""
    if not (found := _NAME.search(flat)):
        return None
    return found[1] or "", OPERATOR if re.match(r"operator\b", found[2]) else found[2].lstrip("~ "), bool(found[3])


@cache
def _has_word_ahead(flat: str) -> bool:
    """Whether a head has more ahead of its name than a variable's may have ahead of its type."""
    ahead = _QUALIFIED_NAME.sub("", flat)
    return "~" in ahead or not words(ahead) <= _NOT_TYPES


def members_of(shape: DeclarationShape, masked: MaskedText) -> list[tuple[DeclarationShape, str]]:
    """The declarations in a class, each with the last access label above it."""
    code = masked.code
    if shape.kind != TYPE or shape.head.mark != "{" or "enum" in shape.specifiers:
        return []
    start, end = shape.head.position + 1, code.rindex("}", shape.start, shape.end)
    outline = Outline(masked, start, end)
    parts, access = [], ""
    for entry in outline.entries if outline.stopped_at is None else ():
        access = "".join(re.findall(r"\w++", code[start : entry.start])[-1:]) or access
        parts.append((DeclarationShape(entry, code), access))
        start = entry.end
    return parts


def is_convertible(shape: DeclarationShape, parts: list[DeclarationShape]) -> bool:
    """Whether another type may convert to the class with those members. It has none if it is not understood."""
    for part in parts:
        if part.kind == IMPORT and _INHERITED.search(part.head.flat):
            return True
        if part.name == shape.name and not _EXPLICIT.search(part.code[: part.head.position - part.start]):
            first, *others = outside_brackets(part.parameters).split(",")
            is_unary = first.strip() and all("=" in other or "..." in other for other in others)
            if is_unary and (part.is_template or shape.name not in words(first)):
                return True
    return not parts and shape.kind == TYPE and "(" in shape.code and "enum" not in shape.specifiers


def outside_brackets(code: str, innermost: re.Pattern[str] = _INNERMOST) -> str:
    """The text less all that stands in brackets."""
    for _ in range(_DEEPEST_BRACKETS):
        code, count = innermost.subn("", code)
        if not count:
            break
    return code


def without_member_names(code: str) -> str:
    """The code less each name after `.` or `->`, which can only be a member's."""
    return _MEMBER_ACCESS.sub(" ", code)
