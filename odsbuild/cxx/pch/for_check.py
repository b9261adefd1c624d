"""Finds the base for the check of a header. No base is made for a check."""

from __future__ import annotations

from odsbuild.cxx.pch.flags import BaseFlags
from odsbuild.cxx.pch.lost_warnings import headers_finished_by
from odsbuild.cxx.pch.tally import HeaderTally
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.slicing.unit import TranslationUnit
from odsbuild.cxx.store.bases import StoredBase
from odsbuild.cxx.text.preprocessed import Preprocessed, has_code
from odsbuild.cxx.text.scopes import enclosed_headers


def base_ahead_of(
    request: CompileRequest, unit: TranslationUnit, preprocessed: Preprocessed, numbers: list[int]
) -> StoredBase | None:
    """The heaviest stored one whose text all comes ahead of the code of those visits. Raises LostError.

    So that code sees the declarations that it sees without a base, and no more.
    """
    visits = set(map(preprocessed.visits.__getitem__, numbers))
    runs = preprocessed.runs
    start = next((at for at, (visit, run) in enumerate(runs) if visit in visits and has_code(run)), len(runs))
    unfinished = {visit for visit, run in runs[start:] if has_code(run)}
    tracked = {unit.visits[number].path for number in unit.tracked()}
    # In a base, such a header would not be in its namespace or under its pragma.
    enclosed = {path for path, _ in enclosed_headers(preprocessed, tracked.__contains__)}
    ahead: dict[str, set[str]] = {}
    for visit in preprocessed.visits:
        if visit.position <= start and visit not in unfinished and visit.path not in enclosed:
            ahead.setdefault(visit.path, set()).add(visit.fingerprint())

    def is_ahead(base: StoredBase) -> bool:
        # The standard headers move declarations among themselves with the order of inclusion.
        return all(
            path in ahead and (path in base.document["standard_lines"] or ahead[path].issuperset(fingerprints))
            for path, fingerprints in base.document["fingerprints"].items()
        )

    flags = BaseFlags(request)
    for base in filter(is_ahead, HeaderTally(request.cache, flags.group).stored_bases()):
        if flags.suit(base) and not (headers_finished_by(unit, base) or base.flaw(request.cache, unit.store.disk)):
            return base
    return None
