"""Reads the declarations of one file from its preprocessed text."""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import chain

from odsbuild.cxx.slicing import declarations as roles
from odsbuild.cxx.slicing.declarations import Declaration, DeclarationList
from odsbuild.cxx.slicing.macro_calls import MacroCalls
from odsbuild.cxx.slicing.names import (
    BASES,
    PARAMETER_NAME,
    QUALIFIER,
    assertions_in,
    completions_of,
    early_calls,
    form_of,
    free_code,
    friend_names,
    late_calls,
    operands_of,
    used_names,
)
from odsbuild.cxx.slicing.triggers import (
    IMPLICIT_NAMES,
    TriggerFinder,
    acts_unnamed,
    first_declared_in,
    has_variable,
    is_deduction_guide,
)
from odsbuild.cxx.text import shapes
from odsbuild.cxx.text.deferred import templates_in
from odsbuild.cxx.text.directives import MARKS_MACRO, directives_digest
from odsbuild.cxx.text.generated import ENUM_OVERLOAD, ENUMS, Subjects, holds_definitions, title_of
from odsbuild.cxx.text.lexer import FALL_THROUGH, MaskedText, NotUnderstoodError
from odsbuild.cxx.text.outline import ANONYMOUS, DeclarationSpan, Outline, Scope, name_of, namespace_of
from odsbuild.cxx.text.preprocessed import INCLUDE_LINE
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.shapes import DeclarationShape, members_of, outside_brackets
from odsbuild.cxx.text.words import KEYWORDS, is_generated, numbers, words
from odsbuild.support.hashing import digest, digest_fields

# Without it, two tokens would be one.
_NEEDED_SPACE = regex(
    r" (?:(?<=[\w\x02] )(?=[\w\x02])|(?<=([-+<>&|:.\[]) )(?=\1)|(?<=[-+*/%&|^<>=!] )(?==)|(?<=- )(?=>)|(?<=\. )(?=\*))"
)
_NOT_WHOLE_TYPES = words("const volatile struct class enum union typename")
_OF_THE_CLASS = words("virtual friend using typedef operator")
_NUMBER = regex(r"\d++")
_RENUMBERING = regex(r"#[ \t]*+(?:line\b|\d)")
# These change what the standard headers declare.
_LIBRARY_SETTING = regex(r"#define _(?:GLIBCXX_|LIBCPP_|\w+_(?:SOURCE|BITS)\b)")
_HIDDEN_PRAGMA = regex(
    MARKS_MACRO.pattern + rb"|ragma[^\n]{0,80}?(?:poison|push_macro"
    rb"|(?:warning|error|fatal) +\\?\"-W(?:documentation|everything|unused-macros|\w+-whitespace|comment|undef|all))"
)
# Each pattern goes by a word in it, which is many times quicker to look for.
_HIDES_BODIES = {
    b"inline": regex(rb"inline(?:(?<=always_inline)|(?<=forceinline))"),
    b"redefine_extname": regex(rb"redefine_extname"),
    b"asm": regex(rb"asm_*\s*\("),
    b"flatten": regex(rb"flatten_*\s*[]),]"),
    b"optimize": regex(rb"optimize_*(?:\s*[(\"]|\s+\d)"),
}
_PRAGMA_ARGUMENTS = regex(rb'_Pragma\(R"ods\(pragma\s++(?!\w++ diagnostic)\w++([^\n]*?)\)ods"')
_PRAGMA_OR_INCLUDE = regex(r'_Pragma\(R"ods\(pragma([^"\n]*+)|\n#include')
_PASSING_PRAGMAS = words("once system_header message region endregion mark unroll nounroll loop ivdep")
_PROBES = ("decltype", "sizeof", "noexcept(", "requires")
_COMPUTES = regex(r">\s*+::|[A-Z]\w*+::|_t\s*+<|decltype|extern|template")
_INSTANTIATES = regex(r"=|>\s*+::|\b[A-Z]\w*+::|\b(?:auto|decltype|sizeof)\b|_[tv]\s*+<")
# An attribute with only literals, the start of a callback's type, or the arrow ahead of a result's.
_NO_VALUE = regex(
    r"(?:__attribute__\s*+\(\(|\[\[)[\w\s,:]*+(?:\([\x02\d\s,]*+\))?[)\]]{2}|function(?:_ref)?<[\w\s:*&]*+\(|(?<=\s)->"
)
_COMPUTES_VALUE = regex(r"[-+/%|^!?(]|<<|==|>\s*+::|\[\s*+\D(?<!\])|<[^<>,)]*?[*&]\s*+(?!const)\w++\s*+>")
_EXPRESSION = regex(r"[<=]|\bauto\b|\w\s*+\[|\b(?:decltype|noexcept|sizeof|alignof)\s*+\(")
_ONLY_DECLARED_INLINE = regex(r"inline\b[^;{]*+;")
_LITERAL_VARIABLE = regex(
    r"(?>(?:(?:static|inline|constexpr|const|auto|bool|char|short|int|long|unsigned|float|double)\b[\s*]++)+)"
    r"\w++(?:\[\])?\s*+=\s*+(?:[\x02\s]++|-?(?:0x[\da-fA-F]++|[\d.]++)[uUlLf]*+|true|false|nullptr);"
)
_SHORT = 16


def read_declarations(text: bytes, content: bytes, is_fragment: bool, is_tracked: bool = True) -> DeclarationList:
    """The declarations in the lined `text` of a file with that `content`. A fragment is inside one of its includer.

    Of a file that is not tracked, only those are read that have an #include inside.
    """
    try:
        masked = MaskedText(text.decode("latin-1"), is_preprocessed=True)
        listed = _VisitReader(masked, content).read(is_fragment, is_tracked)
    except NotUnderstoodError as problem:
        listed = DeclarationList()
        listed.fact = place = digest_fields(digest(text), digest(content))
        whole = Declaration(role=roles.OPAQUE, uses=" ".join(words(text)), digest=digest(text), place=place)
        listed.declarations, listed.includes = [whole], [(0, "", 0, 0)] * len(INCLUDE_LINE.findall(b"\n" + text))
        listed.obstacle, listed.holds_line = str(problem), True
        listed.is_balanced = text.count(b"{") == text.count(b"}")
    listed.uses = " ".join(set(" ".join(each.uses for each in listed.declarations).split()))
    listed.has_hidden_pragmas = any(b"ragma" in each and _HIDDEN_PRAGMA.search(each) for each in (text, content))
    listed.may_hide_bodies = any(word in text and pattern.search(text) for word, pattern in _HIDES_BODIES.items())
    listed.has_assembly = b"asm" in text and not words(text).isdisjoint(("asm", "__asm", "__asm__"))
    listed.friends = " ".join(friend_names(text.decode("latin-1")))
    listed.pragma_names = " ".join(words(b" ".join(_PRAGMA_ARGUMENTS.findall(text))))
    listed.directives = "" if is_generated(content) else directives_digest(content)
    return listed


class _VisitReader:
    """Reads the masked text of one visit to a file with that content."""

    def __init__(self, masked: MaskedText, content: bytes) -> None:
        self._masked = masked
        self._content = content
        written = content.decode("latin-1")
        self._lines = written.split("\n")
        self._macro_calls = MacroCalls(self._lines, masked)
        self._title = title_of(content)
        self._subjects = Subjects(written) if is_generated(content) else None
        self._finder = TriggerFinder(is_generated=self._subjects is not None)
        # Then no line of the text says where in the file it is from.
        self._is_renumbered = _has_line_directive(written) or written.count("\r") > written.count("\r\n")
        # Neither that nor a pragma that silences the file shows in the tokens, so then all of it counts for each.
        self._salt = digest(content) if self._is_renumbered or b"system_header" in content else ""
        self._may_fall_through = b"fall" in content.lower()
        # It matters which part of a declaration is above an #include.
        self._code = masked.code
        if includes := [start for start, _ in masked.directives if masked.text.startswith("#i", start)]:
            bounds = zip([-1, *includes], [*includes, None], strict=True)
            self._code = "#".join(masked.code[start + 1 : end] for start, end in bounds)
        self._found: list[tuple[int, Declaration]] = []
        # Those whose order among the others does not count, by digest.
        self._unordered: dict[str, Declaration] = {}
        self._hidden: set[str] = set()
        # By where it starts, each declaration that an #include may be inside. The unread rest is at -1.
        self._enclosing: dict[int, Declaration] = {}

    def read(self, is_fragment: bool, is_tracked: bool) -> DeclarationList:
        masked, listed = self._masked, DeclarationList()
        is_one = is_fragment or holds_definitions(self._title)
        outline = Outline(masked, 0, 0 if is_one else len(masked.code), ("_Pragma",))
        # Any other qualifier may be a type's name.
        self._namespaces = {"std", "llvm", "mlir", *(name_of(each) for _, scope, _ in outline.scopes for each in scope)}
        self._has_lasting_pragma = _has_lasting_pragma(masked.text)
        around_directives = {outline.entry_at(start) for start, _ in masked.directives}
        for entry in outline.entries:
            if is_tracked or entry in around_directives:
                self._add(entry)
        rest = 0 if is_one else outline.stopped_at
        if rest is not None:
            self._add_rest(rest, is_fragment)
            if not is_one:
                listed.obstacle = f"the declaration on line {masked.line_at(rest)} has no clear end"
        listed.is_balanced = masked.code.count("{") == masked.code.count("}")
        for position, scope, _ in outline.scopes:
            self._add_namespaces(scope, position)
        places = self._add_directives(outline, rest)
        listed.declarations = [each for _, each in sorted(self._found, key=lambda pair: pair[0])]
        listed.declarations += [each for _, each in sorted(self._unordered.items())]
        numbers = {id(each): number for number, each in enumerate(listed.declarations)}
        listed.includes = [(line, space, depth, numbers.get(id(inside), -1)) for line, space, depth, inside in places]
        listed.fact = self._fact(listed.declarations)
        listed.holds_line = self._subjects is None or self._holds_line()
        return listed

    def _add(self, entry: DeclarationSpan) -> None:
        code, namespace = self._masked.code, namespace_of(entry.scope)
        shape = DeclarationShape(entry, code)
        need = self._finder.need_of(shape, namespace)
        parts = [] if self._subjects else members_of(shape, self._masked)
        members = [(part, access) for part, access in parts if need.triggers and _stands_apart(part, shape)]
        apart = {member for member, _ in members}
        inner = [part for part, _ in parts if part not in apart]
        each = self._describe(shape, namespace, [member for member, _ in members], inner)
        each.flags |= roles.IS_CONVERTIBLE * (not self._subjects and shapes.is_convertible(shape, inner))
        each.triggers, each.role = need.triggers, _role_of(shape, self._has_lasting_pragma)
        _note_calls(each, "".join(f";{code[span.start : span.end]}" for span in templates_in(entry, code)))
        if self._subjects:
            each.subject = self._subjects.of(each.first_line, namespace, shape.name, need.owner, self._finder.types)
        if shape.kind == shapes.INERT and shape.head.flat.startswith("template"):
            each.uses += f" {roles.ALL_MEMBERS}"
        elif shape.owner and shape.kind == shapes.FUNCTION and not shape.is_template:
            # Clang warns of an unused field in the file that sees all of a class's members.
            each.uses += f" {roles.ALL_MEMBERS}{shape.owner}"
        self._enclosing[shape.start] = each
        if self._subjects and (each.role == roles.FORWARD or (shape.is_template and shape.kind == shapes.PROTOTYPE)):
            self._unordered.setdefault(each.digest, each)  # Each enum repeats these.
        else:
            self._found.append((shape.start, each))
        if shape.name == shapes.OPERATOR and need.owner:
            self._add_hiding(shape, f"{namespace}::operator{each.symbol}".removeprefix("::"))
        for member, access in members:
            part = self._describe(member, namespace, None, [])
            part.role, part.triggers, part.owner = roles.MEMBER, [member.name], shape.name
            part.subject, part.flags = f"{each.subject}::{member.name}", part.flags | (each.flags & roles.IS_TEMPLATE)
            part.digest, part.interface = (
                digest_fields(each.subject, each.signature, access, seen)[:_SHORT]
                for seen in (part.digest, part.digest if shape.is_template else part.interface)
            )
            part.flags = part.flags & ~roles.MAY_BE_EMITTED | roles.IS_TRANSPARENT * shape.is_template
            self._found.append((member.start, part))

    def _add_hiding(self, operator: DeclarationShape, subject: str) -> None:
        """The first operator of a kind in a namespace hides the outer ones, even where nobody names its enum."""
        if subject not in self._hidden:
            self._hidden.add(subject)
            hiding = Declaration(subject, role=roles.NAMESPACE, digest=subject)
            # A generated enum uses no operator but its own, so there it does not matter which comes first.
            if self._subjects:
                self._unordered[subject] = hiding
            else:
                self._found.append((operator.start, hiding))

    def _describe(
        self,
        shape: DeclarationShape,
        namespace: str,
        members: list[DeclarationShape] | None,
        inner: list[DeclarationShape],
    ) -> Declaration:
        """All but its triggers and its role. It has the `inner` parts, but not the `members`. With None, it is one."""
        spans, start = [], shape.start
        for member in members or ():
            spans.append((start, member.signature_end if shape.is_template else member.start))
            start = member.end
        unnamed = [shape, *inner] if members is None or shape.has_sure_parameters else inner
        each = self._measure([*spans, (start, shape.end)], shape.scope, unnamed, members is None)
        if members and shape.is_template:
            # To declare a member is not to use it.
            outside = [self._masked.code[start:end] for start, end in (*spans, (start, shape.end))]
            for at, member in enumerate(members):
                outside[at] = outside[at][: -len(member.signature)] + " ".join(words(member.signature) - {member.name})
            each.set_uses(used_names(" ".join(outside)), set(each.bound.split()))
        each.namespace, each.name = namespace, shape.name
        each.subject = "::".join(filter(None, (namespace, shape.owner, shape.name))) or f"line {each.first_line}"
        is_function = shape.kind in (shapes.FUNCTION, shapes.PROTOTYPE)
        each.signature = (
            " ".join(sorted(used_names(shape.signature))) if is_function or shape.kind == shapes.TYPE else ""
        )
        each.operands = " ".join(sorted(operands_of(shape))) if each.signature else ""
        if each.operands and is_function and members is not None:
            parameters = (part for part in outside_brackets(shape.parameters).split(",") if "*" not in part)
            each.taken = " ".join(words(QUALIFIER.sub("", " ".join(parameters))).intersection(each.operands.split()))
        each.symbol, each.form = shape.symbol, form_of(shape) if is_function and members is not None else ""
        each.qualifiers = " ".join(QUALIFIER.findall(shape.head.flat.replace("<>", ""))) if shape.owner else ""
        each.completions = " ".join(sorted(completions_of(shape))) if members is not None else ""
        is_transparent = not is_function or shape.is_template or shape.deduces_result or "auto" in shape.parameters
        is_transparent |= not shape.specifiers.isdisjoint(("constexpr", "consteval"))
        each.interface = each.digest
        if not is_transparent and shape.kind == shapes.FUNCTION:
            head, _ = self._without_locations([(shape.start, shape.signature_end)])
            each.interface = self._digest(head, shape.scope, [])
        each.flags = (
            roles.IS_TEMPLATE * shape.is_template
            | roles.IS_SPECIALISATION * shape.is_specialisation
            | roles.IS_TRANSPARENT * is_transparent
            | roles.IS_PROTOTYPE * _is_prototype(shape)
            | roles.IS_IDLE * (shape.kind == shapes.PROTOTYPE and self._is_idle(shape))
            | roles.IS_PROBING * (not is_function and _may_probe(shape))
            | roles.IS_PLAIN_ALIAS * (shape.kind == shapes.ALIAS and not _COMPUTES.search(shape.code))
            | roles.IS_BODILESS * (shape.kind == shapes.PROTOTYPE)
            | roles.IS_ENUM * ("enum" in shape.specifiers)
            | roles.IS_ANONYMOUS * (ANONYMOUS in shape.scope)
            | roles.IS_UNMANGLED * ("\x02" in shape.head.flat or any(opener[0] == "e" for opener in shape.scope))
            | roles.IS_CLASS * ("class" in shape.specifiers)
            | roles.MAY_BE_EMITTED * _may_be_emitted(shape)
            | roles.IS_LITERAL * (_LITERAL_VARIABLE.fullmatch(shape.code) is not None)
            | roles.PROMISES_INLINE * (_ONLY_DECLARED_INLINE.search(shape.code) is not None)
        )
        return each

    def _is_idle(self, prototype: DeclarationShape) -> bool:
        code = prototype.code
        return not _EXPRESSION.search(code) and self._namespaces.issuperset(QUALIFIER.findall(code))

    def _measure(
        self, spans: list[tuple[int, int]], scope: Scope, held: list[DeclarationShape], is_member: bool = False
    ) -> Declaration:
        """The names, the digest and the place of those stretches. The `held` shapes' parameter names do not count."""
        masked = self._masked
        kept, assertions = self._without_locations(spans)
        uses = used_names(code := " ".join(masked.code[start:end] for start, end in kept))
        uses -= {ENUM_OVERLOAD} if self._title == ENUMS else set()
        # A member's own name is no free function's, while a free function's is.
        bound = uses - words(free_code(";" * is_member + ";".join(masked.code[start:end] for start, end in spans)))
        if acts_unnamed(code):
            # A pragma, an alias and assembly have their names in strings.
            uses |= used_names(" ".join(literal for span in kept for literal in masked.literals(*span)))
        first, last = masked.line_at(spans[0][0]), masked.line_at(spans[-1][1])
        # A macro's arguments may go on below the line that it expands to.
        below = last
        while below < min(len(self._lines), last + 200) and not self._lines[below - 1].rstrip().endswith((";", "}")):
            below += 1
        lines = self._salt if self._is_renumbered else "\n".join(self._lines[first - 1 : below])
        tokens = self._digest(kept, scope, held)
        if self._may_fall_through and "switch" in uses and FALL_THROUGH.search(lines):
            tokens = digest_fields(tokens, lines)[:_SHORT]
        place = digest_fields(str(first), lines)[:_SHORT]
        each = Declaration(
            digest=tokens, first_line=first, last_line=last, place=place, assertions=" ".join(assertions)
        )
        each.set_uses(uses, bound)
        each.macros = self._macro_calls.digest_of(spans)[:_SHORT] if "{" in code else ""
        return each

    def _without_locations(self, spans: list[tuple[int, int]]) -> tuple[list[tuple[int, int]], list[str]]:
        """Those stretches less the locations in their assertions, and those locations."""
        masked, kept, assertions = self._masked, [], []
        for start, end in spans:
            for found in assertions_in(masked.code, start, end):
                assertions.append(f"{masked.line_at(found.start())}:{masked.text[found.start(1) : found.end()]}")
                kept.append((start, found.start(1)))
                start = found.end()
            kept.append((start, end))
        return kept, assertions

    def _digest(self, spans: list[tuple[int, int]], scope: Scope, held: list[DeclarationShape]) -> str:
        """That of the tokens in those stretches. In hand-written code, spacing and a prototype's names do not count."""
        masked = self._masked
        left_out = () if self._subjects else map(_parameter_names, held)
        bounds = sorted(at for span in chain(spans, *left_out) for at in span)
        pieces = (self._code[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
        tokens = " ".join(" ".join(pieces).split())
        tokens = tokens if self._subjects else _NEEDED_SPACE.sub("\0", tokens).replace(" ", "")
        literals = (literal for span in spans for literal in masked.literals(*span))
        return digest_fields(*scope, self._salt, tokens, *literals)[:_SHORT]

    def _add_rest(self, start: int, is_fragment: bool) -> None:
        """Take the text from there on as one declaration."""
        code = self._masked.code
        if code[start:].strip():
            start = len(code) - len(code[start:].lstrip())
            each = self._measure([(start, len(code.rstrip()))], (), [])
            each.subject = self._subjects.section_at(each.first_line) if self._subjects else f"line {each.first_line}"
            each.interface, each.flags = each.digest, roles.IS_TRANSPARENT
            # A fragment goes with the declaration that it is in, unless it acts outside that.
            if is_fragment and not acts_unnamed(code) and words(code).isdisjoint(("friend", "inline")):
                each.triggers = []
            else:
                each.role = roles.OPAQUE
            if not holds_definitions(self._title):
                _note_calls(each, f";{code[start:]}")
            if not (is_fragment or holds_definitions(self._title)):
                # It may declare any free function, and define or instantiate the members of any class.
                owners = {"", *QUALIFIER.findall(code, start)}
                each.uses, each.bound = " ".join([each.uses, *(roles.ALL_MEMBERS + name for name in owners)]), ""
            self._found.append((start, each))
            self._enclosing[-1] = each

    def _add_namespaces(self, scope: Scope, position: int) -> None:
        for depth, opener in enumerate(scope, 1):
            key = digest_fields(*scope[:depth])[:_SHORT]
            if key not in self._unordered:
                name, outer = name_of(opener), namespace_of(scope[: depth - 1])
                subject = f"{outer}::{name}".removeprefix("::")
                each = Declaration(subject, outer, name, roles.NAMESPACE, triggers=[name], digest=key, interface=key)
                each.uses = name  # It clashes with anything else of that name.
                if opener.startswith("inline") or "[[" in opener or "__attribute" in opener:
                    # That holds wherever else the namespace is opened.
                    each.triggers, each.role = None, roles.OPENING if "inline" in opener and name else each.role
                each.first_line = each.last_line = line = self._masked.line_at(position)
                # Its name may be on a line above its brace.
                top = self._masked.line_at(self._masked.code.rfind("namespace", 0, position)) if name else line
                each.place = digest_fields(str(top), *self._lines[top - 1 : line])[:_SHORT]
                self._unordered[key] = each

    def _add_directives(self, outline: Outline, rest: int | None) -> list[tuple[int, str, int, Declaration | None]]:
        """Each #include keeps its place among the declarations. Returns where they are."""
        masked, places = self._masked, []
        for start, end in masked.directives:
            text, line, scope = masked.text[start:end], masked.line_at(start), outline.scope_at(start)
            is_include = text.startswith(("#include", "#import"))
            if is_include or _LIBRARY_SETTING.match(text):
                role, seen = roles.INCLUDE if is_include else roles.OPAQUE, digest_fields(*scope, text)[:_SHORT]
                self._found.append((start, Declaration(f"line {line}", role=role, digest=seen, first_line=line)))
            if is_include:
                entry = outline.entry_at(start)
                is_in_rest = rest is not None and start >= rest
                inside = self._enclosing.get(-1) if is_in_rest else self._enclosing[entry.start] if entry else None
                places.append((line, namespace_of(scope), outline.depth_at(start), inside))
        return places

    def _fact(self, found: list[Declaration]) -> str:
        if not self._subjects:
            return digest_fields(self._masked.text, digest(self._content)) if self._masked.text else ""
        # A description, or another section, leaves it alone.
        spans = sorted((each.first_line - 1, each.last_line) for each in found if each.interface)
        lines = (line for start, end in spans for line in self._lines[start:end])
        code = [line for line in lines if not line.lstrip().startswith("//") or FALL_THROUGH.search(line)]
        return digest_fields(*(each.digest for each in found), "\n".join(code)) if found else ""

    def _holds_line(self) -> bool:
        """Whether a number in it is that of its own line, or of a later one in the same call of a macro."""
        masked = self._masked
        lines = masked.text.split("\n")
        asserted = {masked.line_at(found.end()) for found in assertions_in(masked.code, 0, len(masked.code))}
        filled = [number for number, line in enumerate(lines, 1) if line and not line.isspace()]
        # A number can only be that of the last line with text at or above its value.
        for index in {bisect_right(filled, int(each)) for each in numbers(masked.text) if len(each) < 9} - {0}:
            number = filled[index - 1]
            following = filled[index] if index < len(filled) else number + 100
            near = [each for each in _NUMBER.findall(lines[number - 1]) if len(each) < 9]
            if sum(number <= int(each) < following for each in near) > (number in asserted):
                return True
        return False


def _note_calls(each: Declaration, templates: str) -> None:
    if "(" in templates:
        each.open_calls, each.early_calls = " ".join(late_calls(templates)), " ".join(early_calls(templates))


def _has_line_directive(written: str) -> bool:
    before = (written[written.rfind("\n", 0, at.start()) + 1 : at.start()] for at in _RENUMBERING.finditer(written))
    return any(not text.rpartition("*/")[2].strip(" \t\xef\xbb\xbf") for text in before)


def _has_lasting_pragma(text: str) -> bool:
    """Whether a pragma may act on another file: it is of no harmless kind, or not undone before an #include."""
    depth = 0
    for found in _PRAGMA_OR_INCLUDE.finditer(text) if "_Pragma" in text else ():
        said = words(found[1] or "")
        depth += ("push" in said) - ("pop" in said)
        is_undone = ("diagnostic" in said and depth > 0) or said >= {"diagnostic", "pop"}
        if depth < 0 or (depth if found[1] is None else not is_undone and said.isdisjoint(_PASSING_PRAGMAS)):
            return True
    return depth > 0


def _role_of(shape: DeclarationShape, has_lasting_pragma: bool) -> str:
    if "_Pragma" in shape.code and has_lasting_pragma:
        return roles.OPAQUE
    if shape.kind == shapes.TYPE:
        return roles.TYPE if shape.head.mark == "{" or shape.is_specialisation else roles.FORWARD
    if shape.kind in (shapes.FUNCTION, shapes.PROTOTYPE) and not shape.owner:
        return roles.FUNCTION
    if shape.kind == shapes.OPENING or shape.head.flat.startswith("namespace "):
        return roles.OPENING
    is_unknown = shape.kind == shapes.UNKNOWN and shape.name != "_Pragma" and not is_deduction_guide(shape)
    return roles.OPAQUE if is_unknown else roles.OTHER


def _stands_apart(part: DeclarationShape, owner: DeclarationShape) -> bool:
    """Whether it is a member function that only its name reaches."""
    # A template's prototypes are instantiated with it, so only bodies can be told apart.
    kinds = (shapes.FUNCTION,) if owner.is_template else (shapes.FUNCTION, shapes.PROTOTYPE)
    is_plain = part.kind in kinds and _OF_THE_CLASS.isdisjoint(words(part.head.flat))
    is_named = part.name.isascii() and part.name != owner.name and part.name not in IMPLICIT_NAMES
    is_alone = not (part.owner or first_declared_in(part))
    return is_plain and is_named and is_alone and not {"override", "final"} & words(part.signature)


def _is_prototype(shape: DeclarationShape) -> bool:
    """Whether it only declares a function or a class, with no expression and no member of a template."""
    if shape.kind != shapes.PROTOTYPE and not (shape.kind == shapes.TYPE and shape.head.mark == ";"):
        return False
    heads, opening = shape.template_heads, shape.head.position - shape.start
    result = shape.code[len(heads) : opening].partition(shapes.OPERATOR)[0]
    tail = shape.code[opening + len(shape.parameters) + 2 :]
    if _INSTANTIATES.search(result) or _INSTANTIATES.search(shape.parameters):
        return False
    return not _COMPUTES_VALUE.search(_NO_VALUE.sub(" ", ";".join([heads, result, shape.parameters, tail])))


def _may_probe(shape: DeclarationShape) -> bool:
    is_partial = shape.is_template and shape.is_specialisation
    has_condition = is_partial and _INSTANTIATES.search(BASES.sub("", shape.signature)) is not None
    return has_condition or any(word in shape.code for word in _PROBES)


def _may_be_emitted(shape: DeclarationShape) -> bool:
    if shape.kind == shapes.FUNCTION:
        return not shape.is_template and shape.specifiers.isdisjoint(("inline", "constexpr", "consteval"))
    return shape.kind == shapes.VARIABLE or (shape.kind == shapes.TYPE and has_variable(shape.code))


def _parameter_names(shape: DeclarationShape) -> list[tuple[int, int]]:
    """Where a prototype names its parameters. Nothing for any other declaration."""
    is_constructor = shape.kind == shapes.UNKNOWN and shape.parameters[:1].isalpha() and shape.code.endswith(");")
    if not (shape.kind == shapes.PROTOTYPE or is_constructor) or not set(shape.parameters).isdisjoint("({["):
        return []
    named, opening, spans = re.findall(r"\w++", shape.code), shape.head.position + 1, []
    for found in PARAMETER_NAME.finditer(shape.parameters) if len(named) < 200 else ():
        before = shape.parameters[: found.start(2)]
        # In template arguments or a default value, `a * b` may be a product.
        is_outermost = before.count("<") == before.count(">") and "=" not in before
        is_name = is_outermost and found[1] not in _NOT_WHOLE_TYPES and found[2] not in KEYWORDS
        if is_name and not found[2].startswith("_") and named.count(found[2]) == 1:
            spans.append((opening + found.start(2), opening + found.end(2)))
    return spans
