"""What is known of the files that tblgen writes: their kinds, their guards, and what each declaration is part of."""

from __future__ import annotations

from bisect import bisect_right

from odsbuild.cxx.text.lexer import MaskedText, NotUnderstoodError
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.words import is_generated
from odsbuild.support.hashing import digest_fields

GUARD = r"GE[NT]_[A-Z0-9_a-z]+"
TYPE_ID_MACRO = "MLIR_DECLARE_EXPLICIT_TYPE_ID"
# Each enum has an overload of this, and calls only its own.
ENUM_OVERLOAD = "stringifyEnum"
ENUMS = "Enum Utility Declarations"

_TITLE = regex(rb"/\*===- TableGen'erated file [^\n]*+\n(?:\|\* ++\*\|\r?\n)?\|\* ([\w-]++(?: [\w-]++){0,9})")
_KIND = regex(r"(Op|TypeDef|AttrDef|Enum Utility|Interface|Dialect) (Declarations|Definitions)")
# Compilers warn of these even in a comment: controls of the direction of writing, in UTF-8.
_DIRECTION_CONTROL = regex(rb"\xe2(?:\x80[\x8e\x8f\xaa-\xae]|\x81[\xa6-\xa9])")
_OPENING = regex(rf"#(?<![^\n]#)if(?:def | defined\()({GUARD})")
_PASS_GUARD = regex(r"GEN_PASS_(?:DECL|DEF|REGISTRATION)_(\w+)")
_PASS_BASE = regex(r"class (\w+)Base\b")
# The classes that tblgen writes around an op, a type or an interface.
_COMPANION = regex(r"(\w+?)(?:GenericAdaptorBase|GenericAdaptor|Adaptor|InterfaceTraits|Trait|Storage|Attr)")


def title_of(content: bytes | None) -> str:
    """What a generated file says that it holds, such as `Op Definitions`. Empty for passes, and for any other file."""
    found = _TITLE.match(content or b"")
    return found[1].decode() if found else ""


def holds_definitions(title: str) -> bool:
    return title.endswith("Definitions")


class GeneratedText:
    """A generated file of a known kind, with its comments told from its code. Raises NotUnderstoodError."""

    def __init__(self, content: bytes) -> None:
        self.title = title_of(content)
        if not is_generated(content) or not (_KIND.fullmatch(self.title) or content.startswith(b"/* Auto")):
            raise NotUnderstoodError(f"its kind, '{self.title}', is not sliced")
        is_utf8 = content.isascii() or content.decode(errors="ignore").encode() == content
        if not is_utf8 or _DIRECTION_CONTROL.search(content):
            raise NotUnderstoodError("it holds text that is not UTF-8, or that changes the direction of writing")
        self.masked = MaskedText(content.decode("latin-1"))


def code_digest(content: bytes) -> str:
    """A digest that an edit to a description leaves alone, or nothing if the file is not understood."""
    try:
        return digest_fields(GeneratedText(content).masked.without_comment_lines(0, len(content)))
    except NotUnderstoodError:
        return ""


class Subjects:
    """Names the op, type, enum, pass or section that each declaration of one generated file is part of."""

    def __init__(self, text: str) -> None:
        # Each line that opens a section, counted from 0, with its guard.
        self._guards: list[tuple[int, str]] = []
        line = position = 0
        for found in _OPENING.finditer(text):
            line, position = line + text.count("\n", position, found.start()), found.start()
            self._guards.append((line, found[1]))
        # A pass's guard has lost the case of its name, which its base class still has.
        self._passes = {name.upper(): name for name in _PASS_BASE.findall(text)}

    def section_at(self, line: int) -> str:
        index = bisect_right(self._guards, (line, ""))
        return self._guards[index - 1][1] if index else "definitions"

    def of(self, line: int, namespace: str, name: str, owner: str, types: dict[str, set[str]]) -> str:
        """`owner` is the file's own type that the declaration belongs to, and `types` has each one's namespaces."""
        if of_pass := _PASS_GUARD.fullmatch(self.section_at(line)):
            return self._passes.get(of_pass[1]) or of_pass[1]
        while (companion := _COMPANION.fullmatch(owner)) and companion[1] in types:
            owner = companion[1]
        if owner:
            near = [home for home in types[owner] if f"{namespace}::".startswith(f"{home}::")]
            namespace, name = max(near, key=len) if near else min(types[owner]), owner
        return f"{namespace}::{name}".removeprefix("::") if name else self.section_at(line)
