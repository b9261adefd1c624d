"""The stored proofs that a generated header compiles whole, and the rule for which files each one speaks for."""

from __future__ import annotations

import os

from odsbuild.cache.store import Cache
from odsbuild.cxx.request import CompileRequest
from odsbuild.cxx.slicing.contexts import HeaderEntry, InclusionContexts
from odsbuild.cxx.slicing.header import VERSION, SplitHeader
from odsbuild.cxx.slicing.slices import UsedNames, active_sections
from odsbuild.support.disk import Disk
from odsbuild.support.hashing import digest_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class WitnessDocument(TypedDict):
        """A context in which the front end accepted a header. A cache entry of the kind `witness` lists some."""

        sections: list[int]  # those that were active
        opening: str
        facts: list[str]
        macros: list[str]  # those that the header's code uses
        generated: dict[
            str, list[str]
        ]  # each earlier generated header's code, and a digest of what this one names there


_KIND = "witness"
# Of one header, and of those with the same sections. A header of passes is included with many different guards.
_MOST_WITNESSES, _MOST_ALIKE = 256, 16
_PRIVATE_CACHE_SIZE = 32 << 20
# These have no say in what the front end accepts.
_IDLE_FLAGS = ("-O", "-g", "-fPI", "-fpi", "-ffunction-sections", "-fdata-sections", "-fdiagnostics-", "-fcolor-")


class WitnessStore:
    """The witnesses that hold for one request's compiler and flags."""

    def __init__(self, request: CompileRequest, disk: Disk) -> None:
        self._request = request
        self._disk = disk
        # Without a place to store them, every file would pay for a check.
        private = os.path.join(request.state.directory, "checks")
        self._cache = request.cache if request.cache.mode == "on" else Cache(private, "on", _PRIVATE_CACHE_SIZE)
        command = request.command
        flags = [flag for flag in command.toolchain_arguments if not flag.startswith(_IDLE_FLAGS)]
        self._flags = [VERSION, request.toolchain.release, *flags, *command.warning_flags]
        # A base may supply a header that was never included.
        self._flags += [str(command.defines_ndebug), str(request.precompiles)]

    def unvouched(self, contexts: InclusionContexts, entries: list[HeaderEntry], usage: UsedNames) -> list[HeaderEntry]:
        """Those of the entries that no witness speaks for."""
        return [entry for entry in entries if not self._is_vouched(contexts, entry, usage)]

    def make(self, contexts: InclusionContexts, entry: HeaderEntry, usage: UsedNames) -> WitnessDocument:
        header = self._header(entry.path)
        active = active_sections(header, entry.guards)
        vocabulary = set(header.vocabulary.split())
        earlier = {other.path for other in contexts.entries[: contexts.entries.index(entry)]} - {entry.path}
        return {
            "sections": [number for number, section in enumerate(header.sections) if section in active],
            "opening": entry.opening,
            "facts": list(contexts.facts_at(entry)),
            "macros": list(vocabulary & usage.macros),
            "generated": {
                contexts.generated[path][0]: [contexts.generated[path][1], self._named_part(path, entry.path)]
                for path in earlier
            },
        }

    def speaks_for(
        self, witness: WitnessDocument, contexts: InclusionContexts, entry: HeaderEntry, usage: UsedNames
    ) -> bool:
        """Whether all that the witness had is here too. Updates its record of generated headers that have changed."""
        if not (
            witness["opening"] == entry.opening
            and set(witness["sections"]).issuperset(entry.unseen_sections)
            and contexts.facts_at(entry).issuperset(witness["facts"])
            and usage.macros.issuperset(witness["macros"])
        ):
            return False
        for path, (spelling, code) in contexts.generated.items():
            seen = witness["generated"].get(spelling)
            if seen and seen[0] != code:
                if seen[1] != self._named_part(path, entry.path):
                    return False
                seen[0] = code
        return True

    def add(self, contexts: InclusionContexts, entry: HeaderEntry, witness: WitnessDocument) -> None:
        key = self._key(contexts, entry)
        earlier = self._get(key)
        if not any(_covers(other, witness) for other in earlier):
            surplus = [other for other in earlier if other["sections"] == witness["sections"]][_MOST_ALIKE - 1 :]
            self._put(key, [witness, *(other for other in earlier if other not in surplus)])

    def stands_alone(self, includer: str) -> bool:
        """False if this text of a header has been seen to need others included before it."""
        return self._cache.get(_KIND, digest_fields(*self._flags, includer)) is None

    def note_dependent(self, includer: str) -> None:
        self._put(digest_fields(*self._flags, includer), [])

    def _is_vouched(self, contexts: InclusionContexts, entry: HeaderEntry, usage: UsedNames) -> bool:
        key = self._key(contexts, entry)
        witnesses = self._get(key)
        for witness in witnesses:
            codes = str(witness["generated"])
            if self.speaks_for(witness, contexts, entry, usage):
                if codes != str(witness["generated"]):
                    self._put(key, witnesses)
                return True
        return False

    def _key(self, contexts: InclusionContexts, entry: HeaderEntry) -> str:
        text = self._disk.digest(entry.path) if self._request.reads_comments else contexts.generated[entry.path][1]
        return digest_fields(*self._flags, text, str(entry.is_system))

    def _get(self, key: str) -> list[WitnessDocument]:
        return list((self._cache.get(_KIND, key) or {}).get("witnesses", []))

    def _put(self, key: str, witnesses: list[WitnessDocument]) -> None:
        self._cache.put(_KIND, key, {"witnesses": witnesses[:_MOST_WITNESSES]})
        if self._cache is not self._request.cache:
            self._cache.flush()

    def _header(self, path: str) -> SplitHeader:
        header = self._request.headers.get(self._disk.read(path) or b"")
        return SplitHeader([], "", [], "") if isinstance(header, str) else header

    def _named_part(self, path: str, user: str) -> str:
        """A digest of the declarations in one generated header that another one names."""
        header, names = self._header(path), set(self._header(user).vocabulary.split())
        names.difference_update(header.own_overloads)
        pieces = (piece for section in header.sections for piece in section.pieces)
        named = [p for p in pieces if not names.isdisjoint(p.triggers or [p.subject.rpartition("::")[2]])]
        return digest_fields(*(f"{piece.namespace} {piece.text}" for piece in named))[:12]


def _covers(general: WitnessDocument, special: WitnessDocument) -> bool:
    """Whether the first speaks for every file that the second does."""
    return (
        general["opening"] == special["opening"]
        and set(general["sections"]).issuperset(special["sections"])
        and set(general["facts"]).issubset(special["facts"])
        and set(general["macros"]).issubset(special["macros"])
        and all(special["generated"].get(name) == seen for name, seen in general["generated"].items())
    )
