"""Makes the locations in a base's generated headers name a copy, as those in a slice do.

The copy is a part, so it is named by its content. An object's lines then stay true when an edit moves the header's.
"""

from __future__ import annotations

import os

from odsbuild.cxx.pch.applicant import Applicant
from odsbuild.cxx.slicing.declarations import CALLER_LOCATIONS
from odsbuild.cxx.slicing.unit import GENERATED
from odsbuild.cxx.store.bases import StoredBase
from odsbuild.cxx.store.parts import part_path
from odsbuild.cxx.text.preprocessed import OWN_NAME
from odsbuild.support.sandbox import named_directory, named_path

_LOCATIONS = [name.encode() for name in ("__builtin_FILE", "source_location", *CALLER_LOCATIONS)]


def copies_for(applicant: Applicant, paths: list[str]) -> dict[str, str]:
    """The part for each generated header of the project among those, unless it records its own location."""
    unit, copies, fixed = applicant.unit, {}, set()
    for number, visit in enumerate(unit.visits if unit else ()):
        if unit and visit.kind == GENERATED and visit.path in paths and applicant.is_own(visit.path):
            listed, text = unit.listed(number), unit.store.text(visit.text)
            asserted = " ".join(each.assertions for each in listed.declarations).encode("latin-1")
            names = (OWN_NAME, b'%s"' % os.fsencode(os.path.basename(visit.path)), *_LOCATIONS)
            if listed.holds_line or "=" in visit.path or any(text.count(name) > asserted.count(name) for name in names):
                fixed.add(visit.path)
            copies[visit.path] = part_path(
                os.path.basename(visit.path), "whole", applicant.disk.read(visit.path) or b""
            )
    return {path: part for path, part in copies.items() if path not in fixed}


def renaming_options(base: StoredBase, applicant: Applicant) -> list[str]:
    """They must come after the user's own. A precompiled file may hold a header under its absolute path."""
    request = applicant.request
    options = [
        f"-ffile-prefix-map={spelled}={request.state.parts.directory}/{part}"
        for path, part in base.copies.items()
        for spelled in dict.fromkeys([path, *_absolute_names(path)])
    ]
    relative = (path for path in base.inputs if not (os.path.isabs(path) or path in base.copies or "=" in path))
    own = filter(applicant.is_own, relative) if request.compiler.resolves_precompiled_paths else ()
    return options + [f"-fmacro-prefix-map={spelled}={path}" for path in own for spelled in _absolute_names(path)]


def _absolute_names(path: str) -> list[str]:
    return list(dict.fromkeys([named_path(path), os.path.join(named_directory(), path)]))
