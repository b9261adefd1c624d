"""Reads the row of one of LLVM's, MLIR's or the standard headers from its preprocessed text."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

from odsbuild.cxx.slicing.library import ANY_NAME, UNDEDUCED, LibraryRow, with_types
from odsbuild.cxx.slicing.names import (
    BASES,
    called_names,
    completions_of,
    early_calls,
    friend_names,
    late_calls,
    opened_names,
    operands_of,
    used_names,
)
from odsbuild.cxx.slicing.triggers import ANY_CONVERSION, ATTRIBUTES, is_deduction_guide
from odsbuild.cxx.text import shapes
from odsbuild.cxx.text.deferred import templates_in
from odsbuild.cxx.text.directives import tested_names
from odsbuild.cxx.text.lexer import MaskedText, NotUnderstoodError
from odsbuild.cxx.text.outline import (
    ANONYMOUS,
    Outline,
    UnbalancedError,
    closing,
    namespace_of,
    span_at,
)
from odsbuild.cxx.text.preprocessed import FileVisit
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.scopes import ScopeTracker
from odsbuild.cxx.text.shapes import DeclarationShape
from odsbuild.cxx.text.words import words

_EVERYTHING = f"::{ANY_NAME}"
_PROBE = regex(r"decltype\s*+\(|requires\s*+(?:\([^()]*+\)\s*+)?\{")
_FIRST_TYPE_PARAMETER = regex(r"template\s*+<\s*+(?:typename|class)\s++(\w++)\s*+[,>]")
_INLINE_FRIEND = regex(r"friend\b(?:(?<=inline friend)|\s++inline\b)[^;{(]*?(operator\b|\w++(?=\())[^;{]*+;")
# What may stand ahead of a constructor that is not explicit.
_MEMBER_START = regex(
    r"(?:[;{}>)\]]|(?:public|protected|private)\s*+:)\s*+(?>(?:(?:constexpr|inline)\s++)*)(?=[A-Za-z])"
)


def read_row(visit: FileVisit, content: bytes) -> LibraryRow:
    """That of a visit to a file with that `content`."""
    text = visit.lined_text()
    tested = {name for name in tested_names(content) if name[0].isalpha()}
    try:
        masked = MaskedText(text.decode("latin-1"), is_preprocessed=True)
    except NotUnderstoodError:
        names = " ".join(words(text))
        return LibraryRow(names, names, names, meanings=_EVERYTHING, tested=" ".join(tested))
    code = masked.code
    outline = Outline(masked, 0, len(code), ("_Pragma",))
    # Nothing looks into a reserved namespace but the standard library itself.
    entries = (each for each in outline.entries if "::__" not in f"::{namespace_of(each.scope)}")
    everything = [DeclarationShape(entry, code) for entry in entries]
    # No other library adds to its inner namespaces either.
    found = [each for each in everything if not namespace_of(each.scope).startswith("std::")]
    public = [each for each in found if not each.name.startswith("__")]
    types = [each for each in everything if each.kind == shapes.TYPE]
    # A template may have no definition but those of its specialisations.
    classes = {each.name for each in types if each.head.mark == "{" and each.name}
    classes.intersection_update(each.name for each in types if not each.is_specialisation)
    templates = [span for entry in outline.entries for span in templates_in(entry, code)]
    # Plain code and templates take turns. What the outline has not read may be a template.
    unread = len(code) if outline.stopped_at is None else outline.stopped_at
    bounds = [0, *(at for span in templates for at in (span.start, span.end)), unread, len(code)]
    stretches = [code[start:end] for start, end in pairwise(bounds)]
    open_code = ";".join(["", *stretches[1::2]])
    open_calls = late_calls(open_code)
    friends = [DeclarationShape(span, code) for span in templates if "friend" in span.head.flat]
    sources: dict[str, list[set[str]]] = {}
    for each in public:
        if each.kind == shapes.TYPE and each.head.mark == "{":
            sources.setdefault(each.name, []).extend(_sources_of(each, code))
    fields = {
        "names": used_names(code) - {ANY_CONVERSION},
        "called": open_calls | called_names(";".join(stretches[::2])),
        "open_calls": open_calls,
        "probes": _probes(open_code),
        "declared": _declared(outline, found, code),
        "meanings": _meanings(everything, visit.text()),
        "overloads": _overloads(public, classes),
        "conversions": _by_conversion(public, sources),
        "classes": classes,
        "convertible": {name for name, ways in sources.items() if ways},
        "openings": _openings(everything),
        "promised": _promised([*public, *friends]),
        "early_calls": early_calls(open_code),
        "specialisations": _subjects(public, _specialised_by, classes),
        "additions": _subjects(public, _added_to_by, classes),
        "completions": _completions(public, classes),
        "redeclared": _redeclared(public, classes, code),
        "friends": friend_names(code) - {shapes.OPERATOR},
        "starters": {each.name or ANY_NAME for each in found if _may_run_at_start(each)},
        "tested": tested,
    }
    return LibraryRow(**{field: " ".join(content) for field, content in fields.items()})


def _probes(code: str) -> set[str]:
    tests = []
    for found in _PROBE.finditer(code):
        with suppress(UnbalancedError):
            tests.append(code[found.end() : closing(code, found.end() - 1, len(code))])
    return called_names(";=".join(["", *tests]))


def _declared(outline: Outline, found: list[DeclarationShape], code: str) -> set[str]:
    spaces = {namespace_of(scope[:depth]) for _, scope, _ in outline.scopes for depth in range(len(scope) + 1)}
    declared = {name if "::" in name else f"::{name}" for name in spaces if name}
    for each in found:
        if not (each.owner or each.is_specialisation):
            declared.update(f"{namespace_of(each.scope)}::{name}" for name in each.names)
    if outline.stopped_at is not None:
        # It is most likely a fragment of a list, inside a declaration of its includer.
        declared.update(f"{namespace_of(outline.scope_at(outline.stopped_at))}::{name}" for name in words(code))
    return declared


def _meanings(found: list[DeclarationShape], text: bytes) -> set[str]:
    (tracker := ScopeTracker()).read_pragmas(text)
    return {
        f"{namespace_of(each.scope)}::{name}"
        for each in filter(_adds_meaning, found)
        for name in ([ANY_NAME] if each.kind == shapes.OPENING else each.names)
    }.union([_EVERYTHING] * tracker.has_pragmas)


def _openings(found: list[DeclarationShape]) -> set[str]:
    return {
        with_types(f"{namespace_of(each.scope)}::{each.name}".strip(":"), opened_names(each.code))
        for each in found
        if each.kind == shapes.OPENING or each.head.flat.startswith("namespace ")
    }


def _adds_meaning(each: DeclarationShape) -> bool:
    """A type or an alias says the same wherever it stands, unless it has an attribute or is in an unnamed namespace."""
    if each.name.startswith("__"):
        return False
    if each.kind == shapes.TYPE or (each.kind == shapes.ALIAS and "extern" not in each.specifiers):
        return ANONYMOUS in each.scope or not ATTRIBUTES.isdisjoint(words(each.signature))
    is_type = each.kind == shapes.IMPORT and all(name[:1].isupper() for name in each.names)
    return not (is_type or each.owner or each.is_specialisation or each.symbol)


def _overloads(found: list[DeclarationShape], classes: set[str]) -> set[str]:
    overloads = set[str]()
    for each in found:
        namespace = namespace_of(each.scope)
        is_function = each.kind in (shapes.FUNCTION, shapes.PROTOTYPE) and not each.owner
        if is_function or (each.kind == shapes.IMPORT and not namespace):
            # Code that is above the header has no object of its classes to pass.
            is_constrained = each.is_template and ("enable_if" in each.signature or "requires" in each.signature)
            if classes.isdisjoint(words(each.signature if is_constrained else each.parameters.partition("=")[0])):
                names = [each.symbol] if each.symbol else each.names
                first = _FIRST_TYPE_PARAMETER.match(each.code)
                types = operands_of(each).union([UNDEDUCED] if first and first[1] not in words(each.parameters) else [])
                overloads.update(with_types(f"{namespace}::{name}", types) for name in names)
    return overloads


def _by_conversion(found: list[DeclarationShape], sources: dict[str, list[set[str]]]) -> set[str]:
    # Nothing converts to a type that must be deduced.
    free = (each for each in found if each.parameters and not (each.owner or each.is_template))
    functions = [(each, operands_of(each)) for each in free if not sources.keys().isdisjoint(words(each.parameters))]
    return {
        with_types(_full_name(each), operands - sources.keys() | source)
        for each, operands in functions
        for target in operands & sources.keys()
        for source in sources[target]
        # C++ looks for an operator only if some operand is of a class or an enum.
        if "nullptr_t" not in source or operands - sources.keys()
    }


def _sources_of(kind: DeclarationShape, code: str) -> list[set[str]]:
    """For each way to convert to that class, the types that it takes. To find those is quicker than to read it all."""
    starts = (found.end() for found in _MEMBER_START.finditer(code, kind.head.position, kind.end))
    try:
        spans = [span_at(code, at, kind.end, ()) for at in starts if code.startswith((f"{kind.name}(", "using "), at)]
    except UnbalancedError:
        return [set()]
    parts = (DeclarationShape(span, code) for span in spans)
    # A pointer can be made of other values, and a template's parameters are not in sight here.
    return [
        set() if "*" in part.parameters or ">" in code[max(part.start - 40, 0) : part.start] else operands_of(part)
        for part in parts
        if shapes.is_convertible(kind, [part])
    ]


def _may_run_at_start(each: DeclarationShape) -> bool:
    if each.kind != shapes.VARIABLE or each.is_template or each.specifiers & {"constexpr", "template", "typedef"}:
        return False
    return "(" in each.code or not ("=" in each.code or each.is_specialisation)


def _promised(found: list[DeclarationShape]) -> set[str]:
    templates = [each for each in found if each.is_template and not each.code.endswith("delete;")]
    prototypes = [each for each in templates if each.kind == shapes.PROTOTYPE]
    names = {each.name for each in prototypes}
    definitions = {_identity(each) for each in templates if each.kind == shapes.FUNCTION and each.name in names}
    return {_call_of(each) for each in prototypes if _identity(each) not in definitions}


def _identity(function: DeclarationShape) -> tuple[str, int, frozenset[str]]:
    """What tells it from its overloads, whatever its parameters are called."""
    return _call_of(function), function.parameters.count(","), frozenset(operands_of(function))


def _call_of(function: DeclarationShape) -> str:
    return f"{_full_name(function)}()"


def _full_name(each: DeclarationShape) -> str:
    scope = f"{namespace_of(each.scope)}::{each.owner}".strip(":")
    return f"{scope}::{each.symbol or each.name}"


def _subjects(
    found: list[DeclarationShape], subjects_of: Callable[[DeclarationShape], set[str]], classes: set[str]
) -> set[str]:
    """Those of each declaration, `with_types`, but for the header's own `classes`."""
    typed = set[str]()
    for each in found:
        if each.owner not in classes and (subjects := subjects_of(each) - classes):
            operands = operands_of(each)
            if each.is_specialisation and not operands:
                operands = used_names(BASES.sub("", each.signature)) - words(each.template_heads)
            typed.update(with_types(subject, operands - {each.name}) for subject in subjects)
    return typed


def _specialised_by(each: DeclarationShape) -> set[str]:
    if each.is_specialisation or (each.is_template and each.kind == shapes.VARIABLE):
        return {each.name if each.kind == shapes.TYPE else _full_name(each)}
    return {each.name} if is_deduction_guide(each) else set()


def _added_to_by(each: DeclarationShape) -> set[str]:
    # The qualifier of a definition may be a class or a namespace.
    is_part = each.is_template or each.is_specialisation or each.kind == shapes.TYPE
    subjects = {each.owner} if each.owner and is_part else set()
    if each.is_template and each.kind == shapes.FUNCTION and not each.is_specialisation:
        subjects.add(_call_of(each))
    return subjects


def _completions(found: list[DeclarationShape], classes: set[str]) -> set[str]:
    foreign = (each for each in found if each.owner not in classes)
    return {f"{namespace_of(each.scope)}::{word}" for each in foreign for word in completions_of(each)}


def _redeclared(found: list[DeclarationShape], classes: set[str], code: str) -> set[str]:
    plain = [each for each in found if not (each.is_template or each.is_specialisation or each.owner in classes)]
    defined = [each for each in plain if each.kind == shapes.FUNCTION]
    declared = (each for each in plain if each.kind in (shapes.PROTOTYPE, shapes.ALIAS))
    inline = {name for each in declared if each.is_inline for name in each.names}
    inline.update(_INLINE_FRIEND.findall(code))
    members = {with_types(each.name, {each.owner}) for each in defined if each.owner}
    return members | inline - {each.name for each in defined}
