"""Makes a base: first a draft, which is only preprocessed and can be tested, and then the precompiled file."""

from __future__ import annotations

import os
from collections.abc import Iterable
from itertools import chain

from odsbuild.cxx.compiler.diagnostics import COMMAND_LINE, Messages, first_error_line
from odsbuild.cxx.compiler.driver import FIND_UNUSED_FIELDS, PREPROCESS
from odsbuild.cxx.pch.applicant import Applicant
from odsbuild.cxx.pch.copies import copies_for, renaming_options
from odsbuild.cxx.pch.fit import END_OF_MACROS
from odsbuild.cxx.pch.late_overloads import open_calls
from odsbuild.cxx.pch.lost_warnings import LostWarnings
from odsbuild.cxx.pch.order import order_of
from odsbuild.cxx.pch.tally import MakingLock
from odsbuild.cxx.reasons import MisfitError
from odsbuild.cxx.slicing.unit import LIBRARY
from odsbuild.cxx.store.bases import BASE_KIND, HEADER, MACROS, PRECOMPILED, STANDARD_TEXT, StoredBase
from odsbuild.cxx.text.directives import is_guarded, is_read_once
from odsbuild.cxx.text.preprocessed import Preprocessed, macro_lines, macros_changed_in
from odsbuild.cxx.text.regex import regex
from odsbuild.cxx.text.scopes import ScopeTracker, enclosed_headers
from odsbuild.support.depfile import parse_depfile
from odsbuild.support.files import read_bytes, write_atomically
from odsbuild.support.finished import Finished
from odsbuild.support.hashing import DIGEST_LENGTH, digest_fields, digest_file
from odsbuild.support.sandbox import lasting_path, named_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.store.bases import BaseDocument

# One that defines a symbol by means of another, names a section, or gives a function several versions.
_FORGOTTEN_ATTRIBUTE = regex(rb'(?:alias|ifunc|section)_*+\s*+\(\s*+"|cpu_dispatch|target_*+\s*+\(\s*+"default"')
_NO_BASE: BaseDocument = {
    "includes": [],
    "inputs": {},
    "weight": 0,
    "fingerprints": {},
    "standard_lines": {},
    "enclosed": [],
    "order": "",
    "open_calls": "",
    "sought": [],
    "attachments": {},
}


class BaseMaker:
    """Makes one base of the applicant's `headers`, as a layer on the `parent` if there is one.

    The draft lasts until the end of a `with`.
    """

    def __init__(self, applicant: Applicant, headers: set[str], parent: StoredBase | None, lock: MakingLock) -> None:
        self._applicant = applicant
        self._compiler = applicant.request.compiler
        self._flags = flags = applicant.flags
        self._disk = disk = applicant.disk
        self._cache = cache = applicant.request.cache
        self._headers = headers
        self._parent = parent
        self._below = parent.document if parent else _NO_BASE
        self._loading = self._compiler.flags_to_load(*parent.files) if parent else []
        self._parents_macros = ["-include", parent.stem + MACROS] if parent else []
        self._lock = lock
        # Whether it may hold the whole of a class with an unused private field.
        self._has_finished_class = False
        own = set(filter(applicant.is_own, headers))
        self._is_of_project = bool(own)
        # The headers to do without, if the base fails and nothing says why.
        self._suspects = (own or headers).difference(parent.inputs if parent else ())
        by_path = applicant.plain.by_path
        self._available = {path for path in list(by_path)[1:] if self._is_of_project or not applicant.is_own(path)}
        self._macros = flags.macros_in([disk.read(path) or b"" for path in own])
        lock.note_unfinished(name := os.urandom(DIGEST_LENGTH // 2).hex())
        self._stem = cache.path(BASE_KIND, name)

    def __enter__(self) -> BaseMaker:
        return self

    def __exit__(self, *exception: object) -> None:
        self._lock.remove_unfinished()

    def draft(self, text: bytes, tally_names: dict[str, str]) -> StoredBase:
        """The base that has that text for its header. Raises MisfitError."""
        applicant, flags, parent = self._applicant, self._flags, self._parent
        # Before the compiler reads them, so that an edit in between is noticed.
        digests = {path: self._disk.digest(path) for path in self._available}
        write_atomically(self._stem + HEADER, text)
        output = self._run(self._stem, [*self._parents_macros, *PREPROCESS, "-MD", "-MF", f"{self._stem}.d"]).stdout
        # All that a layer adds. The first line names the base's header.
        added = Preprocessed(output[: output.find(b"\n")] + output.partition(END_OF_MACROS)[2] if parent else output)
        below, entered = self._below, list(added.by_path)[1:]
        paths = list(dict.fromkeys([*below["inputs"], *entered]))
        self._check(added)
        lost = LostWarnings(applicant, added, parent)
        if lost.marking:
            raise MisfitError("not_precompilable", lost.marking[0], lost.marking)
        self._has_finished_class = lost.has_finished_class
        write_atomically(self._stem + MACROS, self._macro_file(added, b"pop_macro" in output))
        fingerprints = {path: [*below["fingerprints"].get(path, ())] for path in paths}
        for visit in added.visits[1:]:
            fingerprints[visit.path] += filter(None, [visit.fingerprint()])
        unit, is_early = applicant.unit, self._compiler.instantiates_precompiled_templates
        document: BaseDocument = {
            "includes": [os.fsdecode(name) for name in text.split(b'"')[1::2]],
            "inputs": {path: digests[path] for path in paths},
            "weight": below["weight"] + sum(applicant.weight_of(added, path) for path in entered),
            "fingerprints": fingerprints,
            "standard_lines": self._write_standard_text(added, paths),
            "enclosed": below["enclosed"] + enclosed_headers(added, lambda path: not applicant.is_standard(path)),
            "order": " ".join([*below["order"].split(), *order_of(added, applicant)]),
            "open_calls": open_calls(unit, set(paths)) if unit and is_early else "",
            "sought": list(dict.fromkeys([*below["sought"], *self._sought(paths)])),
            "attachments": {},
            "ancestors": [parent.key, *parent.ancestors] if parent else [],
            "unfinished_classes": lost.unfinished_classes,
        }
        if self._is_of_project:
            document["project"] = {
                "directory": lasting_path(),
                "macros": self._macros,
                "tally_names": [tally_names.get(path, path) for path in paths],
                "copies": copies_for(applicant, paths),
            }
        recipe = [
            *flags.outside_directories,
            *document["includes"],
            *document["inputs"].values(),
            *document["ancestors"],
        ]
        recipe += [lasting_path(), *paths, *self._macros] if self._is_of_project else []
        recipe += [each for visits in fingerprints.values() for each in visits]
        return StoredBase(digest_fields(flags.group, *recipe), self._stem, document)

    def precompile(self, draft: StoredBase) -> StoredBase:
        """Put the draft in the cache, with its precompiled file. Raises MisfitError."""
        cache = self._cache
        base = StoredBase(draft.key, cache.path(BASE_KIND, draft.key), draft.document)
        base.remove(cache)
        suffixes = (HEADER, MACROS, STANDARD_TEXT, PRECOMPILED)
        self._lock.note_unfinished(base.key)
        # Clang records the header's path, so that must be the final one.
        write_atomically(base.stem + HEADER, draft.read(HEADER))
        if self._has_finished_class:
            self._run(base.stem, [*self._loading, *FIND_UNUSED_FIELDS])
        renaming = renaming_options(base, self._applicant)
        self._run(base.stem, [*self._loading, *renaming, *self._compiler.precompiling_flags(draft.stem + PRECOMPILED)])
        if not self._disk.is_current(base.inputs):
            raise MisfitError("input_changed", "", base.inputs)
        for suffix in suffixes[1:]:
            os.replace(draft.stem + suffix, base.stem + suffix)
        base.document["attachments"] = {suffix: digest_file(base.stem + suffix) for suffix in suffixes}
        cache.count_bytes(sum(os.path.getsize(base.stem + suffix) for suffix in suffixes))
        cache.put(BASE_KIND, base.key, base.document)
        return base

    def _run(self, stem: str, action: list[str]) -> Finished:
        """Run the compiler on the base's header. Any message is a failure: the base's users would never see it."""
        flags = self._flags
        directories = flags.all_directories if self._is_of_project else flags.outside_directories
        options = [*flags.shared, *directories, *flags.shared_macros, *self._macros, *action]
        finished = self._compiler.run_on_header(stem + HEADER, options)
        messages = Messages(finished.stderr)
        places = [each.path for each in messages.diagnostics if each.line]
        places += [""] if not messages.is_understood and b"warning" in finished.stderr else []
        # The base's own header draws a warning if it has an #import.
        places = [path for path in places if path != stem + HEADER]
        if named := [path for path in places if path in self._available]:
            raise MisfitError("not_precompilable", named[0], named)
        if finished.status or set(places) - ({COMMAND_LINE} if flags.redefines_macro else set()):
            raise MisfitError("compiler_refused", first_error_line(finished.stderr), self._suspects)
        return finished

    def _sought(self, entered: list[str]) -> list[str]:
        """The files that the preprocessor has listed, though it did not read them."""
        identity = self._disk.identity
        read = set(map(identity, [*entered, self._stem + HEADER, *self._parents_macros[1:]]))
        return [path for path in parse_depfile(read_bytes(f"{self._stem}.d") or b"") if identity(path) not in read]

    def _check(self, preprocessed: Preprocessed) -> None:
        """The base must hold no header that the file lacks, leave no pragma in force, and lose no attribute."""
        tracker = ScopeTracker()
        for visit in preprocessed.visits[1:]:
            if visit.path not in self._available:
                parent = visit.parent.path if visit.parent else ""
                raise MisfitError("header_differs", visit.path, {parent} & self._headers or self._suspects)
        since = ""
        for visit, text in preprocessed.directive_runs:
            tracker.read_pragmas(text)
            since = (since or visit.path) if tracker.has_pragmas else ""
        if since:
            raise MisfitError("not_precompilable", since, [since])
        if self._compiler.forgets_precompiled_attributes:
            visits = self._applicant.unit.visits if self._applicant.unit else ()
            of_llvm = {each.path for each in visits if each.kind == LIBRARY}
            others = (each for each in preprocessed.visits if each.path not in of_llvm)
            if paths := [each.path for each in others if _FORGOTTEN_ATTRIBUTE.search(each.text())]:
                raise MisfitError("not_precompilable", paths[0], paths)

    def _macro_file(self, added: Preprocessed, may_restore: bool) -> bytes:
        """A header that leaves the preprocessor as the base leaves it. A macro's value `may_restore` another macro."""
        changed = last = _last_changes(chain.from_iterable(added.macros_by_run))
        texts = {path: self._disk.read(path) or b"" for path in added.by_path}
        if may_restore or any(b"pop_macro" in text for text in texts.values()):
            # The output has no trace of that, so the preprocessor is asked for the final state.
            state = self._run(self._stem, [*self._parents_macros, "-E", "-dM"]).stdout
            last = _last_changes(macro_lines(b"\n" + state))
        definitions = {name: line[1:] + b"\n" for name, line in last.items() if line.startswith(b"\n#define")}
        macros = b"".join(b"#undef %s\n%s" % (name, definitions.get(name, b"")) for name in changed)
        # No macro can tell the preprocessor that it has seen a header with `#pragma once`.
        once = [("include", path) for path, text in texts.items() if is_read_once(text)]
        roots = (visit.path for visit in added.visits[0].children if self._applicant.is_own(visit.path))
        once[:0] = [("import", path) for path in roots if not is_guarded(texts[path])]
        seen = os.fsencode("".join(f'#{verb} "{named_path(path)}"\n' for verb, path in once))
        text = (macros + seen if once else b"") + macros
        if self._compiler.forgets_precompiled_undefs:
            # Such a macro comes back after the base, if the compiler or the command line defined it.
            undefined = [name for name in changed if name not in definitions]
            saving = b"".join(b'#pragma push_macro("%s")\n' % name for name in undefined)
            text = saving + text + saving.replace(b"pragma push_", b"pragma pop_")
        below = self._parent.read(MACROS).rpartition(END_OF_MACROS)[0] if self._parent else b""
        return (below or b"#pragma GCC system_header\n") + text + END_OF_MACROS + b"\n"

    def _write_standard_text(self, added: Preprocessed, paths: list[str]) -> dict[str, list[int]]:
        text, places = bytearray(), {}
        held = self._parent.read(STANDARD_TEXT) if self._parent else b""
        for path in paths:
            if self._applicant.is_standard(path):
                start = len(text)
                text += held[slice(*self._below["standard_lines"].get(path, (0, 0)))]
                text += b"".join(visit.text() for visit in added.by_path.get(path, ()))
                places[path] = [start, len(text)]
        write_atomically(self._stem + STANDARD_TEXT, bytes(text))
        return places


def _last_changes(lines: Iterable[bytes]) -> dict[bytes, bytes]:
    """By macro, its last #define or #undef line."""
    return {name: line for line in lines for name in macros_changed_in(line)}
