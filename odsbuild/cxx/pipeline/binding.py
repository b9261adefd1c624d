"""Finds the roots that an object is bound to: where one differs, the compiler might make other bytes."""

from __future__ import annotations

import os
import re

from odsbuild.cxx.objects.contents import may_hold
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.slicing.unit import LostError, TranslationUnit
from odsbuild.cxx.store.history import StoredCompile
from odsbuild.cxx.text.preprocessed import OWN_NAME

# Code can work something out from these, such as a length, and then the object need not hold the path itself.
_PATH_NAMES = (OWN_NAME.decode(), "__builtin_FILE", "source_location")
# A flag with one of these may put a hash of a path in the object, or look a file up by its path.
_MINDS_PATHS = ("profil", "sanitize", "unique-internal", "-targets", "offload", "-fembed-", "plugin", "-mllvm")
# With one of these, the messages of another place differ by more than its roots.
_RESHAPES = ("-fmessage-length", "-fdiagnostics-absolute-paths")


def bound_roots(view: CompileView, stored: StoredCompile, outputs: list[str]) -> list[str]:
    """In doubt, all."""
    request, place = view.request, view.request.place
    flags = [*request.toolchain.wrapper_flags, *request.command.flags]
    options = " ".join(flag.partition("=")[0] for flag in flags if flag.startswith(("-f", "-m", "--")))
    if request.command.option_files or any(word in options for word in _MINDS_PATHS):
        return place.roots
    if stored.stderr and (any(word in options for word in _RESHAPES) or _has_beside_places(stored.stderr, place.roots)):
        return place.roots
    unit, earlier = view.unit(), view.earlier if view.uses_the_same else None
    try:
        if unit:
            texts = [unit.store.text(visit.text) for visit in unit.visits[: 1 if earlier else None] if visit.is_listed]
            bound = {root for path in _located_files(unit, texts[0], bool(earlier)) for root in place.holding(path)}
        else:
            preprocessed = view.preprocessed()
            texts, bound = [b"".join(run for _, run in preprocessed.runs) if preprocessed else b""], set()
            if not texts[0] or any(name.encode() in texts[0] for name in _PATH_NAMES):
                return place.roots
    except LostError:
        return place.roots
    if any(map(_may_name_lambda, texts)):
        return place.roots
    # A name that is written out in full does not move with the rest.
    bound.update(
        root for directory in stored.lookups.searched if directory[:1] == "/" for root in place.holding(directory)
    )
    for root in set(place.roots):
        name = os.fsencode(root)
        if any(may_hold(path, name) for path in outputs) or any(_has_in_code(text, name) for text in texts):
            bound.add(root)
    return sorted(bound.union(earlier.bound if earlier else ()))


def _located_files(unit: TranslationUnit, source_text: bytes, is_only_source: bool) -> list[str]:
    """The files whose paths the used code may see, other than in a header's assertion. Raises LostError."""
    from odsbuild.cxx.slicing.reach import reach_of

    found = [(0, name) for name in _PATH_NAMES if name.encode() in source_text]
    if not is_only_source:
        found += [(number, _PATH_NAMES[0]) for number, row in unit.library_rows() if _PATH_NAMES[0] in row.names]
        found += [
            (number, name)
            for number in unit.tracked()[1:]
            for name in _PATH_NAMES
            if name in unit.listed(number).uses
            for each in unit.listed(number).declarations
            if name in each.uses and reach_of(unit).has(number, each)
        ]
    # As a default argument, the other two give the path of the caller.
    is_any = any(name != _PATH_NAMES[0] for _, name in found)
    return [unit.visits[number].path for number in (unit.tracked() if is_any else dict(found))]


def _has_beside_places(printed: str, roots: list[str]) -> bool:
    """Whether the messages have a root other than in the name of a place, as in a line that they quote."""
    names = [re.escape(os.fsencode(root).decode("latin-1")) for root in roots]
    return re.search(rf"(?:{'|'.join(names)})(?!/[^\s:]*+:)", printed) is not None


def _may_name_lambda(text: bytes) -> bool:
    """Whether a template asks for its own name, other than in an assertion. Clang names a lambda by its path."""
    asks = text.count(b"__PRETTY_FUNCTION__") > text.count(b"__extension__ __PRETTY_FUNCTION__")
    return asks and (b"template" in text or b"auto" in text)


def _has_in_code(text: bytes, name: bytes) -> bool:
    return name in text and any(name in line and not line.startswith(b"#define") for line in text.split(b"\n"))
