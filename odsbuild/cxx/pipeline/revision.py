"""Finds the unit of an edited source file without reading its headers again.

A file that has the directives of an earlier compile has its headers too, if those are unchanged. So the preprocessor is
given only the file's own text, with each #include line replaced by the macros that it brought. A cache entry of the
kind `directives` names the latest such compile. It may be that of another file, as with the shards of a split one.
"""

from __future__ import annotations

import os
from itertools import takewhile

from odsbuild.cxx.inputs.unrepeatable import unrepeatable_in
from odsbuild.cxx.pipeline.view import CompileView
from odsbuild.cxx.slicing.declarations import CALLER_LOCATIONS, VERSION
from odsbuild.cxx.slicing.unit import LostError, TranslationUnit
from odsbuild.cxx.store.history import StoredCompile
from odsbuild.cxx.store.parts import write_in_place
from odsbuild.cxx.text.lexer import NotUnderstoodError, directive_spans
from odsbuild.cxx.text.macros import MacroTable
from odsbuild.cxx.text.preprocessed import INCLUDE_LINE, Preprocessed, macro_lines, quoted_path
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.shapes import without_member_names
from odsbuild.cxx.text.words import KEYWORDS, words
from odsbuild.support.hashing import digest_fields

_STEM = "odsbuild-revised"
_INCLUDE = regex(rb"#\s*include\b")
_MOST_NAMES = 8
# What these expand to depends on more than the macros that are defined.
_STATEFUL = ("__COUNTER__", "__BASE_FILE__")


def revise(view: CompileView) -> None:
    """Tell the view the key of its source file's directives and, if an earlier compile had those, its unit."""
    request, command = view.request, view.request.command
    content = (view.disk.read(command.source) or b"").removeprefix(b"\xef\xbb\xbf")
    try:
        spans = directive_spans(content.decode("latin-1"))
    except NotUnderstoodError:
        return
    lines = [content[start:end].decode("latin-1") for start, end in spans]
    setting = [str(value) for part, value in request.key_parts.items() if part != "command"]
    setting += [*request.toolchain.wrapper_flags, *command.flags, os.path.dirname(command.source)]
    view.directives = digest_fields(VERSION, *setting, *lines)
    includes = [each for each in spans if _INCLUDE.match(content, each[0])]
    try:
        if not view.earlier and (last := request.last_compile()) and last.directives == view.directives:
            _revise(view, last, content, includes)
        if not view.earlier and (other := StoredCompile.with_directives(request.cache, view.directives)):
            _revise(view, other, content, includes)
    except LostError:
        return


def _revise(view: CompileView, earlier: StoredCompile, content: bytes, includes: list[tuple[int, int]]) -> None:
    """`includes` are the places of the #include lines in the `content`. Raises LostError."""
    store = view.store()
    old = TranslationUnit.from_bytes(store, store.text(earlier.unit))
    changed = set(map(os.path.abspath, earlier.changed_inputs(view.disk)))
    # A header may include the source file again, and then only the preprocessor can tell what it is there.
    name = "/" + os.path.basename(old.visits[0].path)
    if not any(f"/{visit.path}".endswith(name) for visit in old.visits[1:]):
        changed.discard(os.path.abspath(old.visits[0].path))
    if changed or any(earlier.other_changes(view.disk)) or not (text := _expansion(view, old, content, includes)):
        return
    new, before = old.with_text(0, view.request.command.source, store.add_text(text)), store.text(old.visits[0].text)
    # Each header must stay inside a declaration, or outside, as it was.
    if text.rpartition(b"#include")[0] != before.rpartition(b"#include")[0]:
        places = [at for at, visit in enumerate(old.visits) if at and not visit.parent and visit.is_listed]
        if any(old.visits[at].is_fragment != (new.include_of(at)[3] >= 0) for at in places):
            return
    has_pragmas = b"ragma" in content or b"ragma" in text
    if not (has_pragmas and new.listed(0).has_hidden_pragmas):
        # A name that was only a member's may now be a free function's.
        old_free, new_free = (words(without_member_names(each.decode("latin-1"))) for each in (before, text))
        names = (words(before) ^ words(text)) | (old_free ^ new_free)
        view.adopt(earlier, new, uses_the_same=not (has_pragmas or _may_reach(view, earlier, names)))
        view.sound_line = _common_lines(before, text)


def _common_lines(first: bytes, second: bytes) -> int:
    """How many lines the two have alike before their first difference."""
    pairs = zip(first.split(b"\n"), second.split(b"\n"), strict=False)
    return sum(takewhile(bool, (one == other for one, other in pairs)))


def _may_reach(view: CompileView, earlier: StoredCompile, names: set[str]) -> bool:
    """Whether it can matter to the declarations that a file uses if it has these names or not."""
    names = {name for name in names - KEYWORDS if not name[0].isdigit()}
    if len(names) > _MOST_NAMES or not names.isdisjoint(CALLER_LOCATIONS):
        return True
    text = b" ".join(view.disk.read(path) or b"" for path in (earlier.tracked if names else ()))
    return any(name.encode() in text for name in names)


def _expansion(
    view: CompileView, old: TranslationUnit, content: bytes, includes: list[tuple[int, int]]
) -> bytes | None:
    """The lined text of the source file, or None in doubt. Raises LostError."""
    source, store = view.request.command.source, old.store
    # The preprocessor printed only those that it obeyed.
    printed = [found[0] for found in INCLUDE_LINE.finditer(b"\n" + store.text(old.visits[0].text))]
    macros = store.text(old.macros)
    if len(printed) != len(includes) or _keeps_state(content, macros):
        return None
    lines, workspace = macro_lines(macros), view.request.workspace
    parts, done = [b"#line 1 %s\n" % quoted_path(source)], 0
    for ordinal, (start, end) in enumerate(includes):
        first, last = old.included_macros.get(str(ordinal), (0, 0))
        write_in_place(workspace.temporary(f"{_STEM}-{ordinal}"), b"".join([*lines[first:last], b"\n"]))
        stand_in = b'#include "%s-%d"' % (_STEM.encode(), ordinal)
        parts += [content[done:start], stand_in, b"\n" * content.count(b"\n", start, end)]
        done = end
    write_in_place(path := workspace.temporary(f"{_STEM}.cpp"), b"".join([*parts, content[done:]]))
    beside = ["-iquote", os.path.dirname(source) or "."]
    finished = view.request.compiler.preprocess([*beside, *view.request.command.flags, "-w", path])
    if finished.status or unrepeatable_in(finished.stdout) or not (visits := Preprocessed(finished.stdout).visits):
        return None
    visits[0].path = source
    stretches = INCLUDE_LINE.split(b"\n" + visits[0].lined_text())[::2]
    if len(stretches) != len(printed) + 1:
        return None
    text = b"".join(stretch + line for stretch, line in zip(stretches, [*printed, b""], strict=True))
    return text[1:]


def _keeps_state(content: bytes, macros: bytes) -> bool:
    if not any(name.encode() in text for name in _STATEFUL for text in (content, macros)):
        return False
    return not MacroTable(macros).reach_of(words(content)).isdisjoint(_STATEFUL)
