"""The file for which a base is sought, and what earlier compiles with the same headers have found out.

A cache entry of the kind `fit` keeps those findings, so that an edit below the #include lines needs no preprocessor.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from odsbuild.cxx.compiler.chain import CXX_SUFFIXES
from odsbuild.cxx.inputs.origins import OWN, STANDARD
from odsbuild.cxx.pch.flags import BaseFlags
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.slicing.unit import GENERATED, WRITTEN, TranslationUnit
from odsbuild.cxx.text.directives import FRAGMENT_SUFFIXES
from odsbuild.cxx.text.preprocessed import INCLUDE_LINE, Preprocessed, has_code
from odsbuild.support.disk import Disk
from odsbuild.support.hashing import digest, digest_fields
from odsbuild.support.sandbox import lasting_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    from odsbuild.cxx.pch.fit import Fit
    from odsbuild.cxx.pch.graph import IncludeGraph
    from odsbuild.cxx.reasons import MisfitError
    from odsbuild.cxx.store.bases import StoredBase

    class FindingsDocument(TypedDict):
        """A cache entry of the kind `fit`."""

        weights: dict[str, int]  # of the headers
        densities: dict[str, float]  # by generated header, the share of its cost that is left with slices
        unusable: list[str]  # those that a shared base for such a file cannot hold, as far as is known
        fits: dict[str, Fit]  # by the key of a base
        unfit: list[str]
        order: str  # a digest of the file's own order, if a base was unfit for having those headers in another
        reason: list[str]
        compiles: dict[str, int]  # how often each source file has been compiled with these headers
        pragmas: dict[str, dict[str, str]]  # by a place in a header, what the pragmas make of each warning there


_KIND = "fit"
_NOT_HEADERS = (*FRAGMENT_SUFFIXES, *CXX_SUFFIXES)
# Byte for byte, the standard library takes about this share of the time that LLVM's and MLIR's hand-written headers do.
# So does a generated header, if most of it is sliced away.
_LIGHT = 1 / 3
# However many ops a generated header has, its slices cost a file no more than this many do in a base.
_MOST_SUBJECTS = 80


class NotPreprocessedError(Exception):
    """The preprocessor fails on the file, so it will not compile either."""


class Applicant:
    """One source file. `directives` is the key of those, if any. Raises NotPreprocessedError and LostError."""

    def __init__(
        self,
        request: CompileRequest,
        disk: Disk,
        preprocessed: Callable[[], Preprocessed | None],
        unit: TranslationUnit | None,
        directives: str,
        *,
        is_preprocessed: bool,
        is_edited: bool,
    ) -> None:
        self.request = request
        self.disk = disk
        self.unit = unit
        # Otherwise its unit was worked out from an earlier one, and so it does not read the clock.
        self.is_preprocessed = is_preprocessed
        self.flags = BaseFlags(request)
        self.name = name_of_source(request.command.source)
        self._preprocessed = preprocessed
        self._key = ""
        if unit and directives:
            # An unedited header may expand to something else, as with __has_include or __DATE__.
            headers = (each for visit in unit.visits[1:] for each in (visit.path, visit.text, disk.digest(visit.path)))
            self._key = digest_fields(directives, digest(self.head), *headers)
        stored: FindingsDocument | None = request.cache.get(_KIND, self._key)
        self.findings: FindingsDocument = stored or {
            "weights": {},
            "densities": self._densities(),
            "unusable": [],
            "fits": {},
            "unfit": [],
            "order": "",
            "reason": ["not_worth_it", ""],
            "compiles": {},
            "pragmas": {},
        }
        self.weights = self.findings["weights"] = stored["weights"] if stored else self._weigh()
        self.usable = set(self.weights).difference(self.findings["unusable"])
        # Why it has no base, if it has none: the last word of a counter's name, and what that is about.
        self.reason = (self.findings["reason"][0], self.findings["reason"][1])
        # Whether it has been compiled with these very headers before. And how often, this time included.
        # If only its own text `is_edited`, its last object had them too, though that may have come from a skip.
        self.is_repeat = self.name in self.findings["compiles"]
        self.compiles = self.findings["compiles"].get(self.name, int(is_edited)) + 1

    @property
    def plain(self) -> Preprocessed:
        """What it expands to without a base."""
        if (preprocessed := self._preprocessed()) is None:
            raise NotPreprocessedError
        return preprocessed

    @cached_property
    def head(self) -> bytes:
        """Its own lined text, up to the last #include line that may lead to a header of a base."""
        assert self.unit
        visits = self.unit.visits
        last = max((at for at, visit in enumerate(visits) if at and _is_header(visit.path, visit.parent)), default=0)
        ordinal = visits[self.unit.ancestors(last)[-2]].ordinal if last else -1
        text = b"\n" + self.unit.store.text(visits[0].text)
        return text[: [0, *(found.end() for found in INCLUDE_LINE.finditer(text))][ordinal + 1]]

    @property
    def starts_with_its_headers(self) -> bool:
        return not (has_code(self.head) or self.request.command.forced_includes)

    @cached_property
    def graph(self) -> IncludeGraph:
        from odsbuild.cxx.pch.graph import IncludeGraph

        return IncludeGraph(self.plain, self.flags, self.disk)

    @cached_property
    def _directory(self) -> str:
        return lasting_path()

    def is_own(self, path: str) -> bool:
        return self.flags.origins.of(path) == OWN

    def is_standard(self, path: str) -> bool:
        return self.flags.origins.of(path) == STANDARD

    def tally_name(self, path: str, order: str = "") -> str:
        """A header's name in the tally. One of the project's has a new one for each edit, tree and `order`."""
        if not self.is_own(path):
            return path
        return digest_fields(self._directory, path, self.disk.digest(path), order)[:16]

    def density_of(self, path: str) -> float:
        """The weight of each byte that a header expands to."""
        if path.endswith(".h.inc") or self.is_standard(path):
            return self.findings["densities"].get(path, _LIGHT)
        return 1

    def weight_of(self, preprocessed: Preprocessed, path: str) -> int:
        """How long a header takes to compile, in bytes of a library's preprocessed text."""
        return int(preprocessed.size_of(path) * self.density_of(path))

    def weight_beyond(self, base: StoredBase | None) -> int:
        held = base.inputs if base else {}
        return sum(weight for path, weight in self.weights.items() if path not in held)

    def give_up(self, misfit: MisfitError) -> None:
        self.reason = (misfit.reason, misfit.subject)
        self.leave_out(misfit.culprits)

    def leave_out(self, headers: Iterable[str]) -> None:
        """Rule out these headers, and all that include them."""
        if unwanted := set(headers):
            self.usable = self.graph.without(self.usable, unwanted)

    def leave_out_unreachable(self) -> None:
        """Rule out what no line of a base can bring in."""
        self.usable = self.graph.roots(self.usable)[1]

    def save(self) -> None:
        findings = self.findings
        findings["unusable"], findings["reason"] = sorted(self.weights.keys() - self.usable), list(self.reason)
        findings["compiles"][self.name] = self.compiles
        self.store_findings()

    def store_findings(self) -> None:
        if self._key:
            self.request.cache.put(_KIND, self._key, self.findings)

    def _densities(self) -> dict[str, float]:
        """What a header names stays in the slices of all its includers, as with a visitor of every op."""
        if not (unit := self.unit):
            return {}
        kinds = {at: unit.visits[at].kind for at in unit.tracked_but_llvms()}
        named = set(" ".join(unit.listed(at).uses for at, kind in kinds.items() if kind == WRITTEN).split())
        shares: dict[str, float] = {}
        for at in (at for at, kind in kinds.items() if kind == GENERATED):
            if declared := unit.listed(at).declarations:
                kept = {each.subject for each in declared if not named.isdisjoint(each.triggers or ())}
                path, count = unit.visits[at].path, len({each.subject for each in declared})
                shares[path] = max(shares.get(path, 0), len(kept) / count, min(_LIGHT, _MOST_SUBJECTS / count))
        return shares

    def _weigh(self) -> dict[str, int]:
        plain = self.plain
        paths = (
            visit.path for visit in plain.visits[1:] if _is_header(visit.path, visit.parent is not plain.visits[0])
        )
        # Without a unit, nothing tells whether the project's headers may change places.
        wanted = (path for path in dict.fromkeys(paths) if self.unit or not self.is_own(path))
        return {path: self.weight_of(plain, path) for path in wanted if path != plain.visits[0].path}


def name_of_source(path: str) -> str:
    """A source file's name in the tally."""
    return digest_fields(lasting_path(path))[:12]


def _is_header(path: str, is_nested: object) -> bool:
    return bool(is_nested) or not path.endswith(_NOT_HEADERS)
