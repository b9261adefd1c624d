"""Decides which names make C++ need a declaration. Whatever is not plainly harmless is needed always."""

from __future__ import annotations

import re

from odsbuild.cxx.slicing.masking import SPLICED

TYPE_ID_MACRO = "MLIR_DECLARE_EXPLICIT_TYPE_ID"
TYPE_ID = re.compile(TYPE_ID_MACRO + r"\(([\w :]+)\)", re.ASCII)

# The repeats are possessive, so that no text can make a match take long.
_NAME = re.compile(r"[A-Za-z_]\w*+", re.ASCII)
_TEMPLATE = re.compile(r"\s*+template\s*+<")
_ANGLE = re.compile(r"[<>]")
_DEPRECATED = re.compile(r"\[\[deprecated(?:\(\x02*\))?\]\]")
_CLASS = re.compile(
    r"(?:class|struct)\s++((?:\w++::)*)(\w++)\s*+(<[^(){};]*>)?\s*+(?:final\s*+)?(?::(?!:)[^{;]*)?", re.ASCII
)
_ENUM = re.compile(r"enum\s++(class\s++|struct\s++)?(\w++)\s*+(?::[\w\s:]+)?", re.ASCII)
_FUNCTION = re.compile(r"([\w\s:*&,]*[\s*+&])((?:\w++::)*)(\w++)\s*+", re.ASCII)
_OPERATOR = re.compile(r"([\w\s:*&<>,]*[\s*+&])operator\s*+(?:<<|[|&^~!=<>]=?)\s*+", re.ASCII)
_PARAMETERS_END = re.compile(r"\)\s*+(?:const\s*+)?\Z")
_PARAMETER_TYPE = re.compile(r"\s*+((?:::)?\w++(?:::\w++)*)\s*+&?\s*+\w*+\s*+", re.ASCII)
_ARGUMENT_TYPE = re.compile(r"\s*+(?:(?:::)?std::optional<)?\s*+((?:::)?\w++(?:::\w++)*)\s*+>?\s*+", re.ASCII)
# `T name(value);` defines a variable, so only the result types that tblgen writes are taken for a function's.
_PROTOTYPE_RESULT = re.compile(r"(?:::)?(?:std::(?:optional|unique_ptr|string)|llvm::StringRef)\s*+")
_ATTRIBUTE = ("__attribute", "[[", "__declspec", "_Pragma", "__COUNTER__")
_INLINE_MEMBER = re.compile(r"inline\b(?<!\winline)([^;{}]*)")
_FRIEND = re.compile(r"friend\b(?<!\wfriend)(?!\s++(?:class|struct)\b)([^;{}]*)")
_ELABORATED = (re.compile(r"class\s++(\w++)\s*+[*&>,)]"), re.compile(r"struct\s++(\w++)\s*+[*&>,)]"))
_CALL = re.compile(r"[^(=]*?\b(?!decltype|alignas)(\w++|operator\s*+[^\w\s(]+)\s*+\((?!\s*+[*&])", re.ASCII)
# C++ looks these up by itself, for range-based loops, structured bindings and the start of the program.
_IMPLICITLY_USED = {"begin", "end", "get", "main"}
_LONGEST_HEAD = 100_000


class Declaration:
    """What a piece declares: its `name`, if that is known, and the names that keep it. With none it is always kept."""

    def __init__(self, name: str = "", triggers: list[str] | None = None, owner: str = "") -> None:
        self.name = name
        self.triggers = triggers or []
        # The class or enum of this header that it belongs to.
        self.owner = owner
        self.is_specialisation = False
        self.is_template_prototype = False
        # For an enum's operator, its prototype with `{}` in place of the enum.
        self.operator = ""


class DeclarationClassifier:
    """Takes the declarations of one header in order, and remembers the types that they declare."""

    def __init__(self, holds_only_enums: bool) -> None:
        self._holds_only_enums = holds_only_enums
        # By name, the namespaces that hold such a type.
        self.types: dict[str, set[str]] = {}
        self._enums: set[str] = set()

    def classify(self, code: str, namespace: str) -> Declaration:
        """What the masked text of one whole declaration declares."""
        plain = _DEPRECATED.sub(" ", code) if "[[" in code else code
        declaration = self._by_shape(plain, namespace)
        has_effects = SPLICED in code or any(attribute in plain for attribute in _ATTRIBUTE)
        if has_effects or not _IMPLICITLY_USED.isdisjoint(declaration.triggers):
            declaration.triggers = []
        return declaration

    def _by_shape(self, code: str, namespace: str) -> Declaration:
        if type_id := TYPE_ID.fullmatch(code):
            return _owned_by(self._own_type(type_id[1].replace(" ", "")))
        head, brace, body = code.partition("{")
        if len(head) > _LONGEST_HEAD or not head.isascii():
            return Declaration()
        head, template = _without_template(head.removesuffix(";") if not brace else head)
        is_type_alone = not brace or body.rpartition("}")[2].strip() == ";"
        if is_type_alone and (found := _CLASS.fullmatch(head)):
            declaration = self._class(found, body, namespace)
        elif is_type_alone and (found := _ENUM.fullmatch(head)):
            declaration = self._enum(found, body, namespace)
        elif not brace or body.endswith("}"):
            declaration = self._function(head, template, has_body=bool(brace))
        else:
            return Declaration()
        declaration.is_template_prototype = bool(template and not brace and "=" not in template + head)
        return declaration

    def _class(self, found: re.Match[str], body: str, namespace: str) -> Declaration:
        qualifier, name, arguments = found.groups()
        if qualifier:
            declaration = _owned_by(self._own_qualifier(qualifier + name))
        elif arguments:
            declaration = self._specialisation(name, arguments)
        else:
            self.types.setdefault(name, set()).add(namespace)
            declaration = Declaration(name, [name], owner=name)
        leaked = _names_leaked_by(body)
        if leaked is None:
            declaration.triggers = []
        elif declaration.triggers:
            declaration.triggers += sorted(leaked)
        return declaration

    def _enum(self, found: re.Match[str], body: str, namespace: str) -> Declaration:
        is_scoped, name = found.groups()
        self.types.setdefault(name, set()).add(namespace)
        self._enums.add(name)
        return Declaration(name, [name] if is_scoped else [name, *_NAME.findall(body)], owner=name)

    def _function(self, head: str, template: str, has_body: bool) -> Declaration:
        start, _, rest = head.partition("(")
        end = _PARAMETERS_END.search(rest)
        if end is None:
            return Declaration()
        parameters = rest[: end.start()]
        specifiers = set(_NAME.findall(start))
        is_inline = bool(specifiers & {"inline", "constexpr"}) or template.strip("<> ") != ""
        if specifiers & {"static", "extern", "typedef", "using", "namespace"} or (has_body and not is_inline):
            return Declaration()
        enum = self._enum_among(parameters)
        if "operator" in specifiers:
            is_ordinary = enum and self._holds_only_enums and not template and _OPERATOR.fullmatch(start)
            return self._operator(start, parameters, enum) if is_ordinary else Declaration()
        found = _FUNCTION.fullmatch(_without_arguments(start))
        if found is None or not found[1].strip():
            return Declaration()
        result, qualifier, name = found.groups()
        if qualifier:
            return _owned_by(self._own_qualifier(qualifier))
        if start.rstrip().endswith(">"):
            return self._specialisation(name, start[start.rindex(name) + len(name) :].strip())
        if not has_body and not template and (not _PROTOTYPE_RESULT.fullmatch(result) or _has_values(parameters)):
            return Declaration(name)
        owner = enum or next((word for word in _NAME.findall(start) if word in self._enums), "")
        return Declaration(name, [name, enum] if enum and name == "stringifyEnum" else [name], owner=owner)

    def _operator(self, start: str, parameters: str, enum: str) -> Declaration:
        """An enum's operator goes with the enum. Even so it hides outer ones, which is why it needs a stand-in."""
        found = [_PARAMETER_TYPE.fullmatch(parameter) for parameter in parameters.split(",")]
        types = ["{}" if self._own_type(each[1]) else each[1] for each in found if each]
        if len(types) != len(found):
            return Declaration()
        spelled = [
            name + (" &" if "&" in text else "") for name, text in zip(types, parameters.split(","), strict=True)
        ]
        declaration = _owned_by(enum)
        declaration.operator = f"void {''.join(start[start.rindex('operator') :].split())}({', '.join(spelled)});"
        return declaration

    def _specialisation(self, name: str, arguments: str) -> Declaration:
        first = _ARGUMENT_TYPE.fullmatch(arguments[1:-1].split(",")[0])
        declaration = _owned_by(self._own_type(first[1]) if first else "")
        declaration.name = name
        declaration.is_specialisation = True
        return declaration

    def _own_type(self, spelling: str) -> str:
        """The unqualified name, if this header declares a type that is spelled so."""
        qualifier, _, name = spelling.removeprefix("::").rpartition("::")
        homes = self.types.get(name, ())
        return name if any(not qualifier or f"::{home}".endswith(f"::{qualifier}") for home in homes) else ""

    def _own_qualifier(self, qualifier: str) -> str:
        return next((name for name in qualifier.split("::") if name in self.types), "")

    def _enum_among(self, parameters: str) -> str:
        for parameter in _without_arguments(parameters).split(","):
            if (found := _PARAMETER_TYPE.fullmatch(parameter)) and self._own_type(found[1]) in self._enums:
                return self._own_type(found[1])
        return ""


def _owned_by(owner: str) -> Declaration:
    return Declaration(triggers=[owner], owner=owner) if owner else Declaration()


def _has_values(parameters: str) -> bool:
    return re.search(r"\b\d|[\x02(.]", parameters) is not None


def _closing_angle(text: str, position: int) -> int:
    """The position after the `>` that closes the `<` just before `position`, or -1."""
    depth = 1
    for angle in _ANGLE.finditer(text, position):
        depth += 1 if angle[0] == "<" else -1
        if depth == 0:
            return angle.end()
    return -1


def _without_template(head: str) -> tuple[str, str]:
    """The head after its `template <…>` clauses, and their parameter lists."""
    position = 0
    lists = []
    while (found := _TEMPLATE.match(head, position)) and (end := _closing_angle(head, found.end())) > 0:
        lists.append(head[found.end() - 1 : end])
        position = end
    return head[position:].strip(), "".join(lists)


def _without_arguments(text: str) -> str:
    """The text less all that stands in angle brackets."""
    kept = []
    position = 0
    while (opening := text.find("<", position)) >= 0 and (end := _closing_angle(text, opening + 1)) > 0:
        kept.append(text[position:opening])
        position = end
    return "".join(kept) + text[position:]


def _names_leaked_by(body: str) -> set[str] | None:
    """The names that a class body declares in the enclosing namespace; None if it acts even when nothing is named."""
    if any(not _CALL.match(_without_arguments(member)) for member in _INLINE_MEMBER.findall(body)):
        return None  # an inline variable, whose initialiser runs
    leaked = {name for pattern in _ELABORATED for name in pattern.findall(body)}
    for friend in _FRIEND.findall(body):
        if "operator" in friend:
            return None
        if function := _CALL.match(_without_arguments(friend)):
            leaked.add(function[1])
    return leaked
