"""Decides which names make C++ need a declaration. Whatever is not plainly harmless is needed always."""

from __future__ import annotations

import re

from odsbuild.cxx.text import shapes
from odsbuild.cxx.text.generated import ENUM_OVERLOAD, TYPE_ID_MACRO
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.shapes import DeclarationShape, outside_brackets
from odsbuild.cxx.text.words import KEYWORDS, words

# Stands among a file's names if it has a class that converts to any type, and so to an enum that it does not name.
ANY_CONVERSION = "operator*any"
# C++ looks these up by itself: for loops, structured bindings, coroutines, comparisons and the start of the program.
IMPLICIT_NAMES = words(
    "begin end get main size data tuple_size tuple_element initializer_list type_info coroutine_traits promise_type "
    "coroutine_handle await_ready await_suspend await_resume await_transform get_return_object initial_suspend "
    "final_suspend return_value return_void yield_value unhandled_exception get_return_object_on_allocation_failure "
    "from_address strong_ordering weak_ordering partial_ordering"
)
# One of these on a declaration of a class holds for the class from there on.
ATTRIBUTES = words("deprecated nodiscard __attribute__")

# The repeats are possessive, so that no text can make a match take long.
_ATTRIBUTE = regex(r"(?:__attribute(?:__)?\s*+\(|__declspec|\[\[)[^;{\]]*+")
_ACTS_UNNAMED = {
    spelling
    for name in ("used", "retain", "constructor", "destructor", "section", "alias", "ifunc", "dllexport")
    for spelling in (name, f"__{name}__")
}
_STAYS = regex(r"\b(?:_Pragma|__COUNTER__|asm|__asm|__asm__)\b")
_QUALIFIERS = regex(r"(\w++)(?:<>)? ?::")
_PLAIN_TYPE = regex(r"\s*+(?:const\s++)?((?:::)?\w++(?>(?:::\w++)*))\s*+&?\s*+\w*+\s*+", re.ASCII)
_FIRST_ARGUMENT = regex(r"\s*+<\s*+(?:(?:::)?std::optional<)?\s*+((?:::)?\w++(?>(?:::\w++)*))\s*+[>,]", re.ASCII)
_INLINE_MEMBER = regex(r"inline\b(?<!\winline)([^;{}]*+)")
_FRIEND = regex(r"friend\b(?<!\wfriend)(?!\s++(?:class|struct)\b)([^;{}]*+)")
ELABORATED = regex(
    r"(?:class|struct|union)\s++(?:\[\[[^\]]*+\]\]\s*+)?(?!__attr|alignas)(\w++)\s*+(?!final\b)[*&>,()\[\w]"
)
_NESTED_CLASS = regex(r"(?:class|struct)\s++(\w++)\s*+[:{]")
_ARGUMENTS = regex(r"<[^<>]*+>")
_CALL = regex(r"[^(=]*?\b(?!decltype|alignas)(\w++|operator\b[^(]*+)\s*+\((?!\s*+[*&])", re.ASCII)
_VALUE = regex(r"\b\d|[\x02(.]")
# The result types of the prototypes that tblgen writes.
_PROTOTYPE_RESULT = regex(r"(?:::)?(?:std::(?:optional|unique_ptr|string)|llvm::StringRef)\b")
_TYPE_KEYWORDS = KEYWORDS - {"sizeof", "nullptr", "noexcept"}


class Need:
    """When a declaration is needed: if one of its `triggers` is named, or with None always."""

    def __init__(self, triggers: list[str] | None, owner: str = "") -> None:
        self.triggers = triggers
        # The class or enum of the same file that it belongs to.
        self.owner = owner


class TriggerFinder:
    """Takes the declarations of one file in order, and remembers the types that they declare."""

    def __init__(self, is_generated: bool) -> None:
        self._is_generated = is_generated
        # By name, the namespaces that hold such a type.
        self.types: dict[str, set[str]] = {}
        self._enums: set[str] = set()

    def need_of(self, shape: DeclarationShape, namespace: str) -> Need:
        need = self._by_shape(shape, namespace)
        if need.triggers and shape.kind != shapes.TYPE:
            need.triggers += first_declared_in(shape)
        is_odd = not shape.code.isascii() or "$" in shape.code
        if is_odd or acts_unnamed(shape.code) or not IMPLICIT_NAMES.isdisjoint(need.triggers or ()):
            need.triggers = None
        return need

    def own_type(self, spelling: str) -> str:
        """The unqualified name, if this file declares a type that is spelled so."""
        qualifier, _, name = spelling.removeprefix("::").rpartition("::")
        homes = self.types.get(name, ())
        return name if any(not qualifier or f"::{home}".endswith(f"::{qualifier}") for home in homes) else ""

    def _by_shape(self, shape: DeclarationShape, namespace: str) -> Need:
        if shape.head.flat == TYPE_ID_MACRO:
            subject = self.own_type("".join(shape.parameters.split()))
            return Need([subject] if subject else None, subject)
        if shape.kind == shapes.TYPE:
            return self._type(shape, namespace)
        if shape.kind in (shapes.FUNCTION, shapes.PROTOTYPE):
            return self._function(shape)
        if shape.kind in (shapes.ALIAS, shapes.IMPORT) or is_deduction_guide(shape):
            return Need(None if shapes.OPERATOR in shape.head.flat else sorted(shape.names))
        if shape.kind == shapes.VARIABLE and _is_constant(shape):
            return Need(sorted(shape.names))
        return Need(_may_first_declare(shape.code) if shape.head.flat == "static_assert" else None)

    def _type(self, shape: DeclarationShape, namespace: str) -> Need:
        if shape.owner or shape.is_specialisation:
            need = self._of_subject(shape)
        else:
            self.types.setdefault(shape.name, set()).add(namespace)
            need = Need([shape.name, *sorted(shape.names - {shape.name})], shape.name)
        body = shape.code[shape.signature_end - shape.start :]
        if "enum" in shape.specifiers:
            self._enums.add(shape.name)
        elif not shape.is_template and has_variable(body):
            need.triggers = None
        elif need.triggers is not None:
            friends = [found for friend in _FRIEND.findall(body) if (found := _CALL.match(_without_arguments(friend)))]
            leaked = {*_may_first_declare(body), *(found[1] for found in friends)}
            # A friend operator is found through its class, unless it also defines one that is declared outside.
            operators = [words(found.string) for found in friends if found[1].startswith(shapes.OPERATOR)]
            classes = {shape.name, *_NESTED_CLASS.findall(body)} if operators and not self._is_generated else set()
            is_open = any(map(classes.isdisjoint, operators))
            need.triggers = None if is_open else [*need.triggers, *sorted(filter(str.isidentifier, leaked))]
        return need

    def _function(self, shape: DeclarationShape) -> Need:
        if shape.is_defined_once if shape.kind == shapes.FUNCTION else not self._is_surely_prototype(shape):
            return Need(None)
        if shape.owner or shape.is_specialisation:
            return self._of_subject(shape)
        parameters = map(_PLAIN_TYPE.fullmatch, outside_brackets(shape.parameters).split(","))
        enum = next((name for found in parameters if found and (name := self.own_type(found[1])) in self._enums), "")
        if shape.name == shapes.OPERATOR:
            return Need([enum, ANY_CONVERSION], enum) if enum and not shape.is_template else Need(None)
        owner = enum or min(words(shape.code[: shape.head.position - shape.start]) & self._enums, default="")
        return Need([shape.name, enum] if enum and shape.name == ENUM_OVERLOAD else [shape.name], owner)

    def _of_subject(self, shape: DeclarationShape) -> Need:
        """A specialisation goes with its first argument, and a member that is defined outside with its class."""
        head = shape.code[: shape.head.position - shape.start + 1]
        # A class's name comes ahead of its bases, and a function's after its result type.
        opening = head.find if shape.kind == shapes.TYPE else head.rfind
        argument = _FIRST_ARGUMENT.match(head, opening(shape.name + "<", len(shape.template_heads)) + len(shape.name))
        argument = argument if argument and argument[1] not in words(shape.template_heads) else None
        owner = next((name for name in _QUALIFIERS.findall(shape.head.flat)[::-1] if name in self.types), "")
        if shape.is_specialisation and shape.name + "<" in head and argument and self.own_type(argument[1]):
            owner = self.own_type(argument[1])
        elif not (self._is_generated and shape.owner and owner and _is_qualified_by(shape, owner)):
            name = shape.owner if shape.name == shapes.OPERATOR else shape.name
            return Need([name] if name and not (shape.name == shapes.OPERATOR and name not in self.types) else None)
        return Need([owner], owner)

    def _is_surely_prototype(self, shape: DeclarationShape) -> bool:
        """`T name(x);` defines a variable if `x` is a value, which only a compiler can know."""
        if shape.has_sure_parameters:
            return True
        if self._is_generated and _PROTOTYPE_RESULT.match(shape.head.flat) and not _VALUE.search(shape.parameters):
            return True
        parameters = [part.partition("=")[0] for part in outside_brackets(shape.parameters).split(",")]
        return any(
            (words(part) and words(part) <= _TYPE_KEYWORDS and "(" not in shape.parameters)
            or self.own_type(part.strip())
            or re.fullmatch(r"[\w:\s]+ [*&]\w+\s*|[\w:\s]+[*&] \w+\s*", part[:200])
            for part in parameters
        )


def first_declared_in(shape: DeclarationShape) -> list[str]:
    """The classes that its signature may be the first to declare, as `struct Impl *` does."""
    return _may_first_declare(shape.signature[len(shape.template_heads) :])


def _may_first_declare(code: str) -> list[str]:
    return sorted(set(ELABORATED.findall(code))) if any(key in code for key in ("struct", "class", "union")) else []


def acts_unnamed(code: str) -> bool:
    """Whether it holds a pragma, assembly, or an attribute that puts it in the object."""
    attributes = _ATTRIBUTE.findall(code) if "__" in code or "[[" in code else []
    may_stay = "asm" in code or "_Pragma" in code or "__COUNTER__" in code
    return not _ACTS_UNNAMED.isdisjoint(words(" ".join(attributes))) or (may_stay and bool(_STAYS.search(code)))


def is_deduction_guide(shape: DeclarationShape) -> bool:
    return shape.kind == shapes.UNKNOWN and bool(shape.name) and f"->{shape.name}<" in "".join(shape.code.split())


def _is_qualified_by(shape: DeclarationShape, name: str) -> bool:
    """Whether that name qualifies the declaration's own, and not its result type."""
    return name in words(shape.head.flat.replace(" ::", "::").rpartition(" ")[2])


def _is_constant(shape: DeclarationShape) -> bool:
    """Whether a variable runs no code, and is no other file's to use."""
    if shape.is_template or "typedef" in shape.specifiers:
        return True
    values = words(shape.code[shape.head.position - shape.start :]) - {"true", "false", "nullptr"}
    is_literal = all(value[0].isdigit() for value in values) and words(shape.head.flat) - shape.names <= KEYWORDS
    is_constant = "constexpr" in shape.specifiers or (is_literal and "const" in words(shape.head.flat.split("*")[-1]))
    return is_constant and not shape.owner and "extern" not in shape.specifiers


def has_variable(body: str) -> bool:
    """Whether a class has an inline variable, whose initialiser runs."""
    members = _INLINE_MEMBER.findall(body)
    return any("constexpr" not in member and not _CALL.match(_without_arguments(member)) for member in members)


def _without_arguments(text: str) -> str:
    for _ in range(8):
        text = _ARGUMENTS.sub("", text)
    return text[:1000]
